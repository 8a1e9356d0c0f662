// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * esgx-sign: lays an enclave out, measures it and signs it. With
 * --trust-platform it prints the key broker's trust file instead.
 */
#include <err.h>
#include <openssl/core_names.h>
#include <openssl/pem.h>
#include <popt.h>
#include <stdlib.h>

#include "layout.h"
#include "sealed/pubkey.h"

#define MAX_HEAP_MB 65536

static struct {
	char *key, *output, *user, *platform_key;
	int product, version, threads, heap_mb;
	int attributes;
} options = { .version = 1, .threads = 1, .attributes = ESGX_ATTR_MODE64BIT };

#define ATTRIBUTE(name, bit, help)                                          \
	{                                                                   \
		name, 0, POPT_BIT_SET, &options.attributes, bit, help, NULL \
	}

static const struct poptOption option_table[] = {
	{ "key", 0, POPT_ARG_STRING, &options.key, 0,
	  "RSA-3072 key with exponent 3", "PEM" },
	{ "output", 'o', POPT_ARG_STRING, &options.output, 0, "image to write",
	  "FILE" },
	{ "user", 0, POPT_ARG_STRING, &options.user, 0,
	  "program for the user range; implies --runtime", "ELF" },
	{ "product", 0, POPT_ARG_INT, &options.product, 0, "ISVPRODID", "N" },
	{ "version", 0, POPT_ARG_INT, &options.version, 0, "ISVSVN", "N" },
	{ "threads", 0, POPT_ARG_INT, &options.threads, 0, "TCS count", "N" },
	{ "heap-mb", 0, POPT_ARG_INT, &options.heap_mb, 0, "heap size", "N" },
	ATTRIBUTE("runtime", ESGX_ATTR_RUNTIME, "use runtime mode"),
	ATTRIBUTE("clone", ESGX_ATTR_RUNTIME | ESGX_ATTR_CLONE,
		  "allow esgx_fork(); implies --runtime"),
	ATTRIBUTE("provision", ESGX_ATTR_PROVISIONKEY, "allow ESMPROV"),
	ATTRIBUTE("debug", ESGX_ATTR_DEBUG, "let the kernel read the enclave"),
	{ "trust-platform", 0, POPT_ARG_STRING, &options.platform_key, 0,
	  "print a trust file for --key, --version and this platform key",
	  "FILE" },
	POPT_AUTOHELP POPT_TABLEEND
};

static void require(bool condition)
{
	if (!condition)
		errx(1, "OpenSSL failed");
}

static void check_range(const char *name, int value, int low, int high)
{
	if (value < low || value > high)
		errx(1, "--%s must be from %d to %d", name, low, high);
}

static EVP_PKEY *read_key(u8 modulus[ESGX_MODULUS_BYTES])
{
	FILE *file = fopen(options.key, "r");
	BIGNUM *n = NULL, *e = NULL;
	EVP_PKEY *key;

	if (!file)
		err(1, "%s", options.key);
	key = PEM_read_PrivateKey(file, NULL, NULL, NULL);
	fclose(file);
	if (!key || !EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_N, &n) ||
	    !EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_RSA_E, &e) ||
	    BN_num_bits(n) != 8 * ESGX_MODULUS_BYTES || !BN_is_word(e, 3))
		errx(1, "%s is not a key from `openssl genrsa -3 3072`",
		     options.key);
	BN_bn2lebinpad(n, modulus, ESGX_MODULUS_BYTES);
	BN_free(n);
	BN_free(e);
	return key;
}

static void measure_block(EVP_MD_CTX *hash, u64 leaf, u64 first, u64 second)
{
	u8 block[64] = {};

	sealed_put64(block, leaf);
	sealed_put64(block + 8, first);
	sealed_put64(block + 16, second);
	require(EVP_DigestUpdate(hash, block, sizeof(block)));
}

static void measure_segment(EVP_MD_CTX *hash,
			    const struct esgx_segment *segment,
			    const u8 *contents)
{
	u64 at;

	for (at = 0; at < segment->size; at += ESGX_EEXTEND_BYTES) {
		if (at % ESGX_PAGE_BYTES == 0)
			measure_block(hash, ESGX_MEASURE_EADD,
				      segment->offset + at, segment->secinfo);
		if (!contents)
			continue;
		measure_block(hash, ESGX_MEASURE_EEXTEND, segment->offset + at,
			      0);
		require(EVP_DigestUpdate(hash, contents + at,
					 ESGX_EEXTEND_BYTES));
	}
}

static void measure(const struct esgx_draft *draft, u8 *mrenclave)
{
	EVP_MD_CTX *hash = EVP_MD_CTX_new();
	u64 i;

	require(hash && EVP_DigestInit(hash, EVP_sha256()));
	/* A 32-bit count of pages in an SSA frame, then the 64-bit size. */
	measure_block(hash, ESGX_MEASURE_ECREATE, 1 | draft->total_size << 32,
		      draft->total_size >> 32);
	for (i = 0; i < draft->image.segment_count; i++)
		measure_segment(hash, &draft->image.segments[i],
				draft->contents[i]);
	require(EVP_DigestFinal(hash, mrenclave, NULL));
	EVP_MD_CTX_free(hash);
}

/* Full masks: the loader may change no attribute. No date: builds repeat. */
static void describe(struct esgx_sigstruct *sigstruct)
{
	*sigstruct = (struct esgx_sigstruct){
		.header.header1 = ESGX_SIGSTRUCT_HEADER1,
		.header.header2 = ESGX_SIGSTRUCT_HEADER2,
		.exponent = 3,
		.body = {
			.miscselect = ESGX_MISC_EXINFO,
			.miscselect_mask = U32_MAX,
			.attributes = options.attributes,
			.attributes_mask = ~ESGX_ATTR_INIT,
			.xfrm = ESGX_XFRM_LEGACY,
			.xfrm_mask = U64_MAX,
			.isv_prod_id = options.product,
			.isv_svn = options.version,
		},
	};
}

static void sign(struct esgx_sigstruct *sigstruct)
{
	EVP_PKEY *key = read_key(sigstruct->modulus);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	u8 signature[ESGX_MODULUS_BYTES];
	size_t i, size = sizeof(signature);

	require(context &&
		EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) &&
		EVP_DigestSignUpdate(context, &sigstruct->header,
				     sizeof(sigstruct->header)) &&
		EVP_DigestSignUpdate(context, &sigstruct->body,
				     sizeof(sigstruct->body)) &&
		EVP_DigestSignFinal(context, signature, &size));
	for (i = 0; i < size; i++)
		sigstruct->signature[i] = signature[size - 1 - i];
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
}

static void write_image(const struct esgx_draft *draft)
{
	const struct esgx_segment *segment = draft->image.segments;
	FILE *file = fopen(options.output, "wb");
	bool good = file &&
		    fwrite(&draft->image, sizeof(draft->image), 1, file);
	u64 i;

	for (i = 0; good && i < draft->image.segment_count; i++, segment++)
		if (draft->contents[i])
			good = !fseeko(file, segment->file_offset, SEEK_SET) &&
			       fwrite(draft->contents[i], segment->size, 1,
				      file);
	if (!good || fclose(file))
		err(1, "%s", options.output);
}

static void make_image(const char *program)
{
	static struct esgx_draft draft;
	const struct esgx_plan plan = {
		.program = program,
		.user_program = options.user,
		.runtime_mode = options.attributes & ESGX_ATTR_RUNTIME,
		.threads = options.threads,
		.heap_size = (u64)options.heap_mb << 20,
	};

	esgx_lay_out(&plan, &draft);
	describe(&draft.image.sigstruct);
	measure(&draft, draft.image.sigstruct.body.mrenclave);
	sign(&draft.image.sigstruct);
	write_image(&draft);
}

static void print_digest(const char *keyword, const void *data, size_t size)
{
	u8 digest[SEALED_DIGEST_BYTES];
	size_t i;

	require(!sealed_sha256(data, size, digest));
	printf("%s ", keyword);
	for (i = 0; i < sizeof(digest); i++)
		printf("%02x", digest[i]);
	putchar('\n');
}

static void print_trust(void)
{
	FILE *file = fopen(options.platform_key, "rb");
	u8 modulus[ESGX_MODULUS_BYTES];
	struct sealed_keypair platform;

	if (!file)
		err(1, "%s", options.platform_key);
	if (!fread(platform.private_key, sizeof(platform.private_key), 1,
		   file) ||
	    sealed_keypair_complete(&platform))
		errx(1, "%s is not 32 random bytes", options.platform_key);
	fclose(file);
	EVP_PKEY_free(read_key(modulus));

	print_digest("signer", modulus, sizeof(modulus));
	printf("min-version %d\n", options.version);
	print_digest("platform", platform.public_key,
		     sizeof(platform.public_key));
	if (fflush(stdout))
		err(1, "standard output");
}

int main(int argc, const char **argv)
{
	poptContext context = poptGetContext(NULL, argc, argv, option_table, 0);
	const char *program;
	int error;

	poptSetOtherOptionHelp(context, "--key PEM -o FILE [OPTION...] ELF");
	error = poptGetNextOpt(context);
	if (error < -1)
		errx(1, "%s: %s", poptBadOption(context, 0),
		     poptStrerror(error));
	check_range("product", options.product, 0, UINT16_MAX);
	check_range("version", options.version, 0, UINT16_MAX);
	check_range("threads", options.threads, 1, ESGX_IMAGE_MAX_THREADS);
	check_range("heap-mb", options.heap_mb, 0, MAX_HEAP_MB);
	if (options.user)
		options.attributes |= ESGX_ATTR_RUNTIME;

	program = poptGetArg(context);
	if (options.key && options.platform_key && !program)
		print_trust();
	else if (options.key && options.output && program &&
		 !poptPeekArg(context))
		make_image(program);
	else
		errx(1, "give --key, --output and one program; see --help");
	poptFreeContext(context);
	return 0;
}
