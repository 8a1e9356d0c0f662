/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An operator's calls to the anchor, and the text forms of grants and evidence.
 * Nothing here prints. Key files are read by userspace/platform/keyfile.h.
 */
#ifndef SEALED_ADMIN_H
#define SEALED_ADMIN_H

#include "sealed/anchor_proof.h"

/* With the final NUL. Neither text has a space or a newline. */
#define SEALED_EVIDENCE_TEXT_BYTES 256
#define SEALED_GRANT_TEXT_BYTES 320

/* One volume at one service. */
struct sealed_admin {
	/* As in a table line, commas included; host names are resolved. */
	const char *address;
	u8 public_key[SEALED_PUBLIC_KEY_BYTES];
	u8 uuid[SEALED_UUID_BYTES];
	/* For each address. 0 means 15 seconds. */
	unsigned int timeout_ms;
};

/* The admin key itself, or a grant from it. Wipe it after use. */
struct sealed_authority {
	struct sealed_keypair pair;
	bool is_grant;
	struct sealed_grant_scope scope;
	u8 signature[SEALED_SIGNATURE_BYTES];
};

struct sealed_evidence {
	u8 uuid[SEALED_UUID_BYTES];
	struct sealed_register value;
	u8 mac[SEALED_DIGEST_BYTES];
};

/*
 * These calls return an enum sealed_anchor_status, or a negative errno if no
 * address answered (-EINVAL: an address is malformed). Every status but
 * UNAVAILABLE, DAMAGED, UNSUPPORTED and NOT_AUTHENTIC is signed by @public_key
 * (R20). OK, CONFLICT and RETIRED set @value.
 * @key is the volume's anchor subkey.
 */

/* Needs no key: OK, UNKNOWN, RETIRED or WRONG_ROUTE. */
int sealed_admin_ask(const struct sealed_admin *admin,
		     struct sealed_register *value);

/*
 * @token may be NULL. A repeat with the same key is OK and changes nothing, so
 * compare @value with @first. Another key gets WRONG_KEY, a bad token DENIED.
 */
int sealed_admin_enroll(const struct sealed_admin *admin,
			const u8 key[SEALED_KEY_BYTES], const u8 *token,
			const struct sealed_register *first,
			struct sealed_register *value);

/*
 * Replaces @expected, which is what ask gave, or NULL after UNKNOWN. The new
 * epoch exceeds both the old one and @next's: pass the highest on the disk.
 */
int sealed_admin_restore(const struct sealed_admin *admin,
			 const struct sealed_authority *authority,
			 const u8 key[SEALED_KEY_BYTES],
			 const struct sealed_register *expected,
			 const struct sealed_register *next,
			 struct sealed_register *value);

/*
 * The same for an open volume, which takes only the epoch that its @ticket
 * gives: at an anchor that does not know it, @next's plus 2^32 plus @ticket.
 */
int sealed_admin_restore_ticket(const struct sealed_admin *admin,
				const struct sealed_authority *authority,
				const u8 key[SEALED_KEY_BYTES],
				const struct sealed_register *expected,
				const struct sealed_register *next, u32 ticket,
				struct sealed_register *value);

/*
 * Changes nothing. OK if the anchor can rekey and has @key, WRONG_KEY if it can
 * and has another, UNSUPPORTED if it is too old.
 */
int sealed_admin_try_rekey(const struct sealed_admin *admin,
			   const u8 key[SEALED_KEY_BYTES],
			   struct sealed_register *value);

/*
 * If the register is @expected, adds 1 to its epoch and swaps the subkey. OK
 * means that the anchor has @new_key, by this call or an earlier one, so repeat
 * it until it is answered. @value is then the register now, which may have moved
 * on. CONFLICT means that it still has @key, and WRONG_KEY that it has neither.
 */
int sealed_admin_rekey(const struct sealed_admin *admin,
		       const u8 key[SEALED_KEY_BYTES],
		       const u8 new_key[SEALED_KEY_BYTES],
		       const struct sealed_register *expected,
		       struct sealed_register *value);

/* OK if this call retired the volume, RETIRED if an earlier one did. */
int sealed_admin_retire(const struct sealed_admin *admin,
			const struct sealed_authority *authority,
			const struct sealed_register *expected,
			struct sealed_register *value);

/* The cause and the cure of any result above, as a clause for a message. */
const char *sealed_admin_explain(int result);

/* Reads admin.key or a grant. -EINVAL if the file is neither. */
int sealed_authority_read(const char *path, struct sealed_authority *authority);
/* Issues a grant, as text. @admin must not be a grant itself. */
int sealed_authority_grant(const struct sealed_authority *admin,
			   const struct sealed_grant_scope *scope,
			   char text[SEALED_GRANT_TEXT_BYTES]);

/* Make one by filling in @mac with sealed_evidence_mac(). */
void sealed_evidence_format(const struct sealed_evidence *evidence,
			    char text[SEALED_EVIDENCE_TEXT_BYTES]);
/*
 * Ignores case, a byte order mark and white space at either end.
 * -EPROTONOSUPPORT for a later version, -EINVAL for anything else.
 */
int sealed_evidence_parse(const char *text, struct sealed_evidence *evidence);
/* -EXDEV if it is for another volume, -EBADMSG if it is not authentic. */
int sealed_evidence_verify(const struct sealed_evidence *evidence,
			   const u8 key[SEALED_KEY_BYTES],
			   const u8 uuid[SEALED_UUID_BYTES]);

#endif
