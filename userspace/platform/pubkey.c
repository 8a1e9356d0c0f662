// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * pubkey.h over OpenSSL 3.
 */
#include "pubkey.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/obj_mac.h>

#define SCALAR_BYTES SEALED_PRIVATE_KEY_BYTES
#define MAX_DER_SIGNATURE_BYTES 72

EVP_PKEY *sealed_key_import(const u8 public_key[SEALED_PUBLIC_KEY_BYTES],
			    const u8 *private_key)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
	u8 scalar[SCALAR_BYTES];
	OSSL_PARAM parameters[] = {
		OSSL_PARAM_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME,
				       SN_X9_62_prime256v1,
				       sizeof(SN_X9_62_prime256v1) - 1),
		OSSL_PARAM_octet_string(OSSL_PKEY_PARAM_PUB_KEY,
					(u8 *)public_key,
					SEALED_PUBLIC_KEY_BYTES),
		OSSL_PARAM_END,
		OSSL_PARAM_END,
	};
	EVP_PKEY *key = NULL;

	if (private_key) {
		/* Integer parameters are in the machine's byte order. */
		bool swap = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

		for (int i = 0; i < SCALAR_BYTES; i++)
			scalar[i] =
				private_key[swap ? SCALAR_BYTES - 1 - i : i];
		parameters[2] = OSSL_PARAM_construct_BN(
			OSSL_PKEY_PARAM_PRIV_KEY, scalar, sizeof(scalar));
	}
	if (context && public_key[0] == POINT_CONVERSION_UNCOMPRESSED &&
	    EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parameters);
	sealed_wipe(scalar, sizeof(scalar));
	EVP_PKEY_CTX_free(context);
	return key;
}

int sealed_keypair_complete(struct sealed_keypair *pair)
{
	EC_GROUP *group = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
	BIGNUM *scalar = BN_bin2bn(pair->private_key, SCALAR_BYTES, NULL);
	EC_POINT *point = group ? EC_POINT_new(group) : NULL;
	int error = 0;

	if (!scalar || !point)
		error = -ENOMEM;
	else if (BN_is_zero(scalar) ||
		 BN_cmp(scalar, EC_GROUP_get0_order(group)) >= 0)
		error = -EINVAL;
	else if (!EC_POINT_mul(group, point, scalar, NULL, NULL, NULL) ||
		 !EC_POINT_point2oct(
			 group, point, POINT_CONVERSION_UNCOMPRESSED,
			 pair->public_key, SEALED_PUBLIC_KEY_BYTES, NULL))
		error = -EIO;
	EC_POINT_free(point);
	BN_clear_free(scalar);
	EC_GROUP_free(group);
	return error;
}

__attribute__((nonnull)) int sealed_ecdh(const struct sealed_keypair *pair,
					 const u8 peer[SEALED_PUBLIC_KEY_BYTES],
					 u8 secret[SEALED_KEY_BYTES])
{
	EVP_PKEY *ours = sealed_key_import(pair->public_key, pair->private_key);
	EVP_PKEY_CTX *context = ours ? EVP_PKEY_CTX_new(ours, NULL) : NULL;
	EVP_PKEY *theirs = sealed_key_import(peer, NULL);
	size_t size = SEALED_KEY_BYTES;
	int error = 0;

	if (!context || EVP_PKEY_derive_init(context) <= 0)
		error = -ENOMEM;
	else if (!theirs || EVP_PKEY_derive_set_peer(context, theirs) <= 0)
		error = -EBADMSG;
	else if (EVP_PKEY_derive(context, secret, &size) <= 0)
		error = -EIO;
	EVP_PKEY_free(theirs);
	EVP_PKEY_CTX_free(context);
	EVP_PKEY_free(ours);
	return error;
}

static int signature_from_der(const u8 *der, size_t size, u8 *signature)
{
	ECDSA_SIG *parsed = d2i_ECDSA_SIG(NULL, &der, size);

	if (!parsed)
		return -ENOMEM;
	BN_bn2binpad(ECDSA_SIG_get0_r(parsed), signature, SCALAR_BYTES);
	BN_bn2binpad(ECDSA_SIG_get0_s(parsed), signature + SCALAR_BYTES,
		     SCALAR_BYTES);
	ECDSA_SIG_free(parsed);
	return 0;
}

/* Returns the size, which is not positive on failure. */
static int signature_to_der(const u8 *signature, u8 *der)
{
	BIGNUM *r = BN_bin2bn(signature, SCALAR_BYTES, NULL);
	BIGNUM *s = BN_bin2bn(signature + SCALAR_BYTES, SCALAR_BYTES, NULL);
	ECDSA_SIG *parsed = ECDSA_SIG_new();
	int size = 0;

	if (parsed && ECDSA_SIG_set0(parsed, r, s)) {
		size = i2d_ECDSA_SIG(parsed, &der);
	} else {
		BN_free(r);
		BN_free(s);
	}
	ECDSA_SIG_free(parsed);
	return size;
}

__attribute__((nonnull)) int sealed_sign(const struct sealed_keypair *pair,
					 const void *data, size_t size,
					 u8 signature[SEALED_SIGNATURE_BYTES])
{
	EVP_PKEY *key = sealed_key_import(pair->public_key, pair->private_key);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	u8 der[MAX_DER_SIGNATURE_BYTES];
	size_t der_size = sizeof(der);
	int error = -EIO;

	if (key && context &&
	    EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) > 0 &&
	    EVP_DigestSign(context, der, &der_size, data, size) > 0)
		error = signature_from_der(der, der_size, signature);
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	return error;
}

int sealed_verify(const u8 public_key[SEALED_PUBLIC_KEY_BYTES],
		  const void *data, size_t size,
		  const u8 signature[SEALED_SIGNATURE_BYTES])
{
	EVP_PKEY *key = sealed_key_import(public_key, NULL);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	u8 der[MAX_DER_SIGNATURE_BYTES];
	int der_size = signature_to_der(signature, der);
	int error = -EBADMSG;

	if (!context || der_size <= 0)
		error = -ENOMEM;
	else if (key &&
		 EVP_DigestVerifyInit(context, NULL, EVP_sha256(), NULL, key) >
			 0 &&
		 EVP_DigestVerify(context, der, der_size, data, size) == 1)
		error = 0;
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	return error;
}
