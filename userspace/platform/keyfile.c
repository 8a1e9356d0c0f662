// SPDX-License-Identifier: GPL-2.0-or-later
#include "keyfile.h"

#include <ctype.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pubkey.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define HARDWARE_LINE "Platform: sev-snp"

char *sealed_text_trim(char *text)
{
	const char *start = text;
	size_t length;

	if (!strncmp(start, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		start += strlen(BYTE_ORDER_MARK);
	while (isspace((u8)*start))
		start++;
	length = strlen(start);
	while (length && isspace((u8)start[length - 1]))
		length--;
	memmove(text, start, length);
	text[length] = '\0';
	return text;
}

int sealed_text_read(const char *path, char text[SEALED_TEXT_FILE_BYTES])
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	size_t size = 0;
	ssize_t got;
	int error;

	*text = '\0';
	if (fd < 0)
		return -errno;
	while ((got = read(fd, text + size, SEALED_TEXT_FILE_BYTES - size)) > 0)
		size += got;
	error = got ? -errno : 0;
	if (!is_stdin)
		close(fd);
	if (error)
		return error;
	if (size == SEALED_TEXT_FILE_BYTES || memchr(text, '\0', size))
		return -EINVAL;
	text[size] = '\0';
	sealed_text_trim(text);
	return 0;
}

char *sealed_text_hex(const void *data, size_t size, char *text)
{
	*text = '\0';
	for (size_t i = 0; i < size; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const u8 *)data)[i]);
	return text;
}

static int sync_parent(char *path)
{
	int fd = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	int error;

	if (fd < 0)
		return -errno;
	error = fsync(fd) ? -errno : 0;
	close(fd);
	return error;
}

int sealed_file_write(const char *path, const void *data, size_t size,
		      mode_t mode)
{
	char draft[PATH_MAX];
	int fd, error = 0;

	if (snprintf(draft, sizeof(draft), "%s.XXXXXX", path) >= PATH_MAX)
		return -ENAMETOOLONG;
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return -errno;
	/* A short write sets no errno. */
	errno = ENOSPC;
	if (write(fd, data, size) != (ssize_t)size || fchmod(fd, mode) ||
	    fsync(fd) || rename(draft, path)) {
		error = -errno;
		unlink(draft);
	}
	close(fd);
	return error ?: sync_parent(draft);
}

static bool export_number(const EVP_PKEY *key, const char *name, u8 *bytes)
{
	BIGNUM *number = NULL;
	bool done = EVP_PKEY_get_bn_param(key, name, &number) &&
		    BN_bn2binpad(number, bytes, SEALED_PRIVATE_KEY_BYTES) > 0;

	BN_clear_free(number);
	return done;
}

/* @private_key is NULL when a public key is wanted. */
static int parse_pem(const char *text, u8 *public_key, u8 *private_key)
{
	BIO *input = BIO_new_mem_buf(text, -1);
	char group[32];
	EVP_PKEY *key;
	bool valid;

	if (!input)
		return -ENOMEM;
	/* The empty passphrase keeps OpenSSL from prompting for one. */
	key = private_key ? PEM_read_bio_PrivateKey(input, NULL, NULL, "") :
			    PEM_read_bio_PUBKEY(input, NULL, NULL, "");
	public_key[0] = POINT_CONVERSION_UNCOMPRESSED;
	valid = key &&
		EVP_PKEY_get_group_name(key, group, sizeof(group), NULL) &&
		!strcmp(group, SN_X9_62_prime256v1) &&
		export_number(key, OSSL_PKEY_PARAM_EC_PUB_X, public_key + 1) &&
		export_number(key, OSSL_PKEY_PARAM_EC_PUB_Y,
			      public_key + 1 + SEALED_PRIVATE_KEY_BYTES) &&
		(!private_key ||
		 export_number(key, OSSL_PKEY_PARAM_PRIV_KEY, private_key));
	EVP_PKEY_free(key);
	BIO_free(input);
	return valid ? 0 : -EINVAL;
}

static int read_pem(const char *path, u8 *public_key, u8 *private_key)
{
	char text[SEALED_TEXT_FILE_BYTES];
	int error = sealed_text_read(path, text) ?:
			    parse_pem(text, public_key, private_key);

	sealed_wipe(text, sizeof(text));
	return error;
}

static int write_pem(const char *path, const char *heading,
		     const u8 *public_key, const u8 *private_key)
{
	EVP_PKEY *key = sealed_key_import(public_key, private_key);
	BIO *output = BIO_new(BIO_s_secmem());
	int error = -ENOMEM;
	char *text;

	if (key && output && BIO_puts(output, heading) >= 0 &&
	    (private_key ? PEM_write_bio_PrivateKey(output, key, NULL, NULL, 0,
						    NULL, NULL) :
			   PEM_write_bio_PUBKEY(output, key))) {
		long size = BIO_get_mem_data(output, &text);

		error = sealed_file_write(path, text, size,
					  private_key ? 0600 : 0644);
	}
	BIO_free(output);
	EVP_PKEY_free(key);
	return error;
}

int sealed_public_key_read(const char *path, u8 key[SEALED_PUBLIC_KEY_BYTES])
{
	return read_pem(path, key, NULL);
}

int sealed_public_key_write(const char *path,
			    const u8 key[SEALED_PUBLIC_KEY_BYTES])
{
	return write_pem(path, "", key, NULL);
}

int sealed_enclave_key_read(const char *path, u8 key[SEALED_PUBLIC_KEY_BYTES],
			    bool *is_for_hardware)
{
	char text[SEALED_TEXT_FILE_BYTES];
	int error = sealed_text_read(path, text) ?: parse_pem(text, key, NULL);

	*is_for_hardware = !error &&
			   !strncmp(text, HARDWARE_LINE, strlen(HARDWARE_LINE));
	return error;
}

int sealed_enclave_key_write(const char *path,
			     const u8 key[SEALED_PUBLIC_KEY_BYTES],
			     bool is_for_hardware)
{
	return write_pem(path, is_for_hardware ? HARDWARE_LINE "\n" : "", key,
			 NULL);
}

__attribute__((nonnull)) int sealed_keypair_parse(const char *text,
						  struct sealed_keypair *pair)
{
	return parse_pem(text, pair->public_key, pair->private_key);
}

__attribute__((nonnull)) int sealed_keypair_read(const char *path,
						 struct sealed_keypair *pair)
{
	return read_pem(path, pair->public_key, pair->private_key);
}

int sealed_keypair_write(const char *path, const struct sealed_keypair *pair)
{
	return write_pem(path, "", pair->public_key, pair->private_key);
}

int sealed_token_read(const char *path, u8 token[SEALED_KEY_BYTES])
{
	char text[SEALED_TEXT_FILE_BYTES];
	int error = sealed_text_read(path, text);

	if (!error && strlen(text) < SEALED_MIN_TOKEN_BYTES)
		error = -EINVAL;
	if (!error)
		error = sealed_sha256(text, strlen(text), token);
	sealed_wipe(text, sizeof(text));
	return error;
}
