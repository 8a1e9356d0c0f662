// SPDX-License-Identifier: GPL-2.0-or-later
/* The volume key, from the keyrings of the process that loads the table. */

#include <keys/user-type.h>
#include <linux/key.h>

#include "device.h"

int sealed_key_fetch(const struct sealed_key_name *name, u8 *key,
		     char **problem)
{
	const struct user_key_payload *payload;
	struct key *found;
	int error = 0;

	*problem =
		"The key is not in the keyring, or no longer: run sealedctl table again";
	found = request_key(name->logon ? &key_type_logon : &key_type_user,
			    name->description, NULL);
	if (IS_ERR(found)) {
		error = PTR_ERR(found);
		goto out;
	}
	down_read(&found->sem);
	payload = user_key_payload_locked(found);
	if (!payload) {
		error = -ENOKEY;
	} else if (payload->datalen != SEALED_KEY_BYTES) {
		*problem = "The key in the keyring must have 32 bytes";
		error = -EINVAL;
	} else {
		memcpy(key, payload->data, SEALED_KEY_BYTES);
	}
	up_read(&found->sem);
	key_put(found);
out:
	/* To userspace, EKEYREVOKED means a retired volume. */
	return error == -EKEYREVOKED ? -ENOKEY : error;
}
