// SPDX-License-Identifier: GPL-2.0-or-later
#include "link.h"

static int load(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		struct sealed_record *record)
{
	*record = container_of(store, struct sealed_link, store)->record;
	return 0;
}

static int swap(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		const struct sealed_record *record)
{
	container_of(store, struct sealed_link, store)->record = *record;
	return 0;
}

int sealed_link_exchange(struct sealed_link *link, const void *request,
			 void *reply, size_t size)
{
	static const struct sealed_service service = {
		.route = SEALED_ROUTE_DIRECT,
	};

	sealed_service_handle(&service, &link->store, request, reply);
	return 0;
}

/* Its store carries nothing. */
int sealed_link_send(struct sealed_link *link, const void *bytes, size_t size)
{
	return -ENOTCONN;
}

int sealed_link_receive(struct sealed_link *link, void *bytes, size_t size)
{
	return -ENOTCONN;
}

void sealed_link_reset(struct sealed_link *link)
{
}

void link_enroll(struct sealed_link *link, const u8 key[SEALED_KEY_BYTES],
		 const u8 uuid[SEALED_UUID_BYTES],
		 const struct sealed_register *value)
{
	link->store = (struct sealed_store){ .load = load, .swap = swap };
	link->record = (struct sealed_record){ .number = 1,
					       .route = SEALED_ROUTE_DIRECT,
					       .call = SEALED_ANCHOR_ENROLL,
					       .value = *value };
	sealed_hkdf(key, uuid, SEALED_ANCHOR_KEY_INFO, link->record.key);
}
