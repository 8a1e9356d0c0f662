/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The certificates that an operator has collected: roots (ARK), intermediates
 * (ASK, ASVK) and the keys that sign reports (VCEK, VLEK). Being among them
 * earns no trust: a root is AMD's only if its key is in sealed_snp_roots.
 */
#ifndef SEALED_SNP_CERTIFICATES_H
#define SEALED_SNP_CERTIFICATES_H

#include <limits.h>
#include <openssl/x509.h>

#include "policy.h"

#define SEALED_SNP_PROBLEM_BYTES (PATH_MAX + 128)

/* The SHA-256 of each ARK's SubjectPublicKeyInfo, in hexadecimal. */
extern const char *const sealed_snp_roots[SEALED_SNP_TEST];

struct sealed_snp_certificates {
	X509_STORE *roots;
	STACK_OF(X509) * intermediates, *signers;
	/* Of them all, in order. */
	u8 digest[SHA256_DIGEST_LENGTH];
};

/* These return 0 or a negative errno. Free @all after a failure too. */
int sealed_snp_certificates_init(struct sealed_snp_certificates *all);
/* One in DER, or any number in PEM. -EINVAL for anything else. */
int sealed_snp_certificates_add(struct sealed_snp_certificates *all,
				BIO *input);
/* Initialises @all with @folder's files *.pem, *.der, *.crt and *.cer. */
int sealed_snp_certificates_load(struct sealed_snp_certificates *all,
				 const char *folder,
				 char problem[SEALED_SNP_PROBLEM_BYTES]);
void sealed_snp_certificates_free(struct sealed_snp_certificates *all);

/* Returns an X509_V_ code. With X509_V_OK, it sets @family by the root. */
int sealed_snp_check_chain(const struct sealed_snp_certificates *all,
			   X509 *signer, time_t now,
			   enum sealed_snp_family *family);

/* Whether it is the kind of key that @report names, and for a VCEK its chip's. */
bool sealed_snp_certifies_chip(const X509 *signer,
			       const struct sealed_snp_report *report);
bool sealed_snp_certifies_tcb(const X509 *signer,
			      const struct sealed_snp_tcb *tcb);

#endif
