/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whom the broker believes, from the state folder.
 *
 * An anchor serves development platforms or real hardware, never both. Whoever
 * poses as a development platform learns the enroll token and can overwrite any
 * enclave's record, so separate keys would not be enough.
 */
#ifndef ANCHORD_BROKER_TRUST_H
#define ANCHORD_BROKER_TRUST_H

#include "protocol.h"
#include "userspace/anchor/attest/certificates.h"
#include "userspace/platform/trust.h"

#define ANCHORD_HARDWARE_TRUST_FILE "hardware.trust"
#define ANCHORD_HARDWARE_KEY_FILE "hardware.pub"

/* Zeroed, it believes nobody. */
struct anchord_trust {
	bool is_for_hardware;
	struct sealed_trust enclaves;
	struct sealed_snp_policy machines;
	struct sealed_snp_certificates certificates;
};

/* These log their failures. After one, @trust is as it was. */
int anchord_trust_load(const struct anchord_identity *identity,
		       struct anchord_trust *trust);
/* Before development platforms can get the enroll token: remembers it. */
int anchord_trust_note_token(const struct anchord_identity *identity);
/* An anchor for real hardware takes no token that was so remembered. */
int anchord_trust_check_tokens(const char *state_dir,
			       const struct sealed_service *service);
/* Writes the public key of the enclaves that @trust is for. */
int anchord_trust_publish(const struct anchord_identity *identity,
			  const struct anchord_trust *trust,
			  const u8 key[SEALED_PUBLIC_KEY_BYTES]);

#endif
