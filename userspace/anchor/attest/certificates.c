// SPDX-License-Identifier: GPL-2.0-or-later
#include "certificates.h"

#include <dirent.h>
#include <fnmatch.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

/* The extensions of AMD's publication 57230. */
#define AMD_OID(tail) "1.3.6.1.4.1.3704.1." tail
#define CHIP_OID AMD_OID("4")
#define CLOUD_OID AMD_OID("5")
#define TURIN_CHIP_BYTES 8

static const char *const level_oids[SEALED_SNP_PARTS] = {
	[SEALED_SNP_FMC] = AMD_OID("3.9"),
	[SEALED_SNP_BOOTLOADER] = AMD_OID("3.1"),
	[SEALED_SNP_TEE] = AMD_OID("3.2"),
	[SEALED_SNP_FIRMWARE] = AMD_OID("3.3"),
	[SEALED_SNP_MICROCODE] = AMD_OID("3.8"),
};

int sealed_snp_certificates_init(struct sealed_snp_certificates *all)
{
	memset(all->digest, 0, sizeof(all->digest));
	all->roots = X509_STORE_new();
	all->intermediates = sk_X509_new_null();
	all->signers = sk_X509_new_null();
	return all->roots && all->intermediates && all->signers ? 0 : -ENOMEM;
}

void sealed_snp_certificates_free(struct sealed_snp_certificates *all)
{
	X509_STORE_free(all->roots);
	sk_X509_pop_free(all->intermediates, X509_free);
	sk_X509_pop_free(all->signers, X509_free);
	*all = (struct sealed_snp_certificates){};
}

static bool extend_digest(u8 *digest, const X509 *certificate)
{
	u8 both[2][SHA256_DIGEST_LENGTH];

	memcpy(both[0], digest, sizeof(both[0]));
	return X509_digest(certificate, EVP_sha256(), both[1], NULL) &&
	       SHA256((const u8 *)both, sizeof(both), digest);
}

/* Frees @certificate. */
static int keep(struct sealed_snp_certificates *all, X509 *certificate)
{
	int kept;

	if (X509_self_signed(certificate, false) == 1)
		kept = X509_STORE_add_cert(all->roots, certificate);
	else if (X509_check_ca(certificate))
		kept = X509_add_cert(all->intermediates, certificate,
				     X509_ADD_FLAG_UP_REF);
	else
		kept = X509_add_cert(all->signers, certificate,
				     X509_ADD_FLAG_UP_REF);
	kept = kept && extend_digest(all->digest, certificate);
	X509_free(certificate);
	return kept ? 0 : -ENOMEM;
}

int sealed_snp_certificates_add(struct sealed_snp_certificates *all, BIO *input)
{
	X509 *certificate;
	int error = 0;
	bool is_pem = false;

	/* The empty passphrase keeps OpenSSL from prompting for one. */
	while (!error &&
	       (certificate = PEM_read_bio_X509(input, NULL, NULL, ""))) {
		is_pem = true;
		error = keep(all, certificate);
	}
	if (!is_pem) {
		certificate = BIO_reset(input) < 0 ? NULL :
						     d2i_X509_bio(input, NULL);
		error = certificate ? keep(all, certificate) : -EINVAL;
	} else if (!error && ERR_GET_REASON(ERR_peek_last_error()) !=
				     PEM_R_NO_START_LINE) {
		error = -EINVAL;
	}
	ERR_clear_error();
	return error;
}

static int is_certificate_file(const struct dirent *entry)
{
	return !fnmatch("*.@(pem|der|crt|cer)", entry->d_name,
			FNM_EXTMATCH | FNM_CASEFOLD | FNM_PERIOD);
}

static int add_file(struct sealed_snp_certificates *all, const char *path)
{
	FILE *file = fopen(path, "re");
	BIO *input;
	int error;

	if (!file)
		return -errno;
	input = BIO_new_fp(file, BIO_NOCLOSE);
	error = input ? sealed_snp_certificates_add(all, input) : -ENOMEM;
	BIO_free(input);
	fclose(file);
	return error;
}

int sealed_snp_certificates_load(struct sealed_snp_certificates *all,
				 const char *folder,
				 char problem[SEALED_SNP_PROBLEM_BYTES])
{
	int error = sealed_snp_certificates_init(all), count;
	struct dirent **entries = NULL;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", folder);
	count = scandir(folder, &entries, is_certificate_file, alphasort);
	if (count < 0)
		error = -errno;
	for (int i = 0; i < count; i++) {
		if (!error && snprintf(path, sizeof(path), "%s/%s", folder,
				       entries[i]->d_name) >= PATH_MAX)
			error = -ENAMETOOLONG;
		if (!error)
			error = add_file(all, path);
		free(entries[i]);
	}
	free(entries);
	snprintf(problem, SEALED_SNP_PROBLEM_BYTES, "%s: %s", path,
		 error == -EINVAL ?
			 "expected whole certificates, in PEM or DER" :
			 strerror(-error));
	return error;
}

/* A failure makes it a test root, which is the side to err on. */
static enum sealed_snp_family family_of(const X509 *root)
{
	u8 *key = NULL, digest[SHA256_DIGEST_LENGTH], pinned[sizeof(digest)];
	int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(root), &key);
	bool has_digest = size > 0 && SHA256(key, size, digest);

	OPENSSL_free(key);
	for (int family = 0; has_digest && family < SEALED_SNP_TEST; family++)
		if (sealed_snp_parse_hex(sealed_snp_roots[family], pinned,
					 sizeof(pinned)) &&
		    !memcmp(digest, pinned, sizeof(pinned)))
			return family;
	return SEALED_SNP_TEST;
}

int sealed_snp_check_chain(const struct sealed_snp_certificates *all,
			   X509 *signer, time_t now,
			   enum sealed_snp_family *family)
{
	X509_STORE_CTX *context = X509_STORE_CTX_new();
	int result = X509_V_ERR_OUT_OF_MEM;

	if (context && X509_STORE_CTX_init(context, all->roots, signer,
					   all->intermediates)) {
		X509_STORE_CTX_set_time(context, 0, now);
		result = X509_verify_cert(context) == 1 ?
				 X509_V_OK :
			 X509_STORE_CTX_get_error(context) ?:
				 X509_V_ERR_UNSPECIFIED;
	}
	if (result == X509_V_OK) {
		STACK_OF(X509) *chain = X509_STORE_CTX_get0_chain(context);

		*family =
			family_of(sk_X509_value(chain, sk_X509_num(chain) - 1));
	}
	X509_STORE_CTX_free(context);
	return result;
}

static const ASN1_OCTET_STRING *extension(const X509 *signer, const char *oid)
{
	ASN1_OBJECT *name = OBJ_txt2obj(oid, true);
	int index = name ? X509_get_ext_by_OBJ(signer, name, -1) : -1;

	ASN1_OBJECT_free(name);
	return index < 0 ? NULL :
			   X509_EXTENSION_get_data(X509_get_ext(signer, index));
}

bool sealed_snp_certifies_chip(const X509 *signer,
			       const struct sealed_snp_report *report)
{
	const ASN1_OCTET_STRING *chip = extension(signer, CHIP_OID);
	u8 id[sizeof(report->chip_id)] = {};
	const u8 *bytes;
	size_t size;

	if (sealed_snp_signer(report) == SEALED_SNP_VLEK)
		return extension(signer, CLOUD_OID) != NULL;
	if (!chip)
		return false;
	bytes = ASN1_STRING_get0_data(chip);
	size = ASN1_STRING_length(chip);
	/* AMD has issued it both bare and as an OCTET STRING. */
	if (size > 2 && size != sizeof(id) && size != TURIN_CHIP_BYTES &&
	    bytes[0] == V_ASN1_OCTET_STRING && bytes[1] == size - 2) {
		bytes += 2;
		size -= 2;
	}
	if (size != sizeof(id) && size != TURIN_CHIP_BYTES)
		return false;
	memcpy(id, bytes, size);
	return !memcmp(id, report->chip_id, sizeof(id));
}

/* Negative if it has none. */
static long certified_level(const X509 *signer, enum sealed_snp_part part)
{
	const ASN1_OCTET_STRING *value = extension(signer, level_oids[part]);
	ASN1_INTEGER *number =
		value ? ASN1_item_unpack(value, ASN1_ITEM_rptr(ASN1_INTEGER)) :
			NULL;
	long level = number ? ASN1_INTEGER_get(number) : -1;

	ASN1_INTEGER_free(number);
	return level;
}

bool sealed_snp_certifies_tcb(const X509 *signer,
			      const struct sealed_snp_tcb *tcb)
{
	for (int part = 0; part < SEALED_SNP_PARTS; part++)
		if (sealed_snp_has_part(tcb->family, part) &&
		    certified_level(signer, part) != tcb->levels[part])
			return false;
	return true;
}
