// SPDX-License-Identifier: GPL-2.0-or-later
#include "store.h"

struct stored_record {
	u8 version[2];
	u8 route;
	u8 call;
	u8 reserved[4];
	u8 number[8];
	u8 value[SEALED_REGISTER_BYTES];
	u8 key[SEALED_KEY_BYTES];
	u8 seal[SEALED_RECORD_SEAL_BYTES];
};

_Static_assert(sizeof(struct stored_record) == SEALED_RECORD_BYTES &&
		       offsetof(struct stored_record, key) ==
			       SEALED_RECORD_PUBLIC_BYTES,
	       "store.h describes this layout");

void sealed_record_encode(const struct sealed_record *record,
			  u8 bytes[SEALED_RECORD_BYTES])
{
	struct stored_record *stored = (struct stored_record *)bytes;

	sealed_put16(stored->version, SEALED_RECORD_VERSION);
	stored->route = record->route;
	stored->call = record->call;
	memset(stored->reserved, 0, sizeof(stored->reserved));
	sealed_put64(stored->number, record->number);
	sealed_register_encode(&record->value, stored->value);
	memcpy(stored->key, record->key, sizeof(stored->key));
	memcpy(stored->seal, record->seal, sizeof(stored->seal));
}

int sealed_record_decode(const u8 bytes[SEALED_RECORD_BYTES],
			 struct sealed_record *record)
{
	const struct stored_record *stored = (const void *)bytes;

	if (sealed_get16(stored->version) != SEALED_RECORD_VERSION ||
	    (stored->route != SEALED_ROUTE_DIRECT &&
	     stored->route != SEALED_ROUTE_ENCLAVE) ||
	    !sealed_call_makes_record(stored->call) ||
	    sealed_get32(stored->reserved) || !sealed_get64(stored->number))
		return -EBADMSG;

	record->number = sealed_get64(stored->number);
	record->route = stored->route;
	record->call = stored->call;
	sealed_register_decode(stored->value, &record->value);
	memset(&record->cargo, 0, sizeof(record->cargo));
	memcpy(record->key, stored->key, sizeof(record->key));
	memcpy(record->seal, stored->seal, sizeof(record->seal));
	return 0;
}
