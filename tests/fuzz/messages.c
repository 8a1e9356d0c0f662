// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Feeds the request handler a run of messages for one volume. A fuzzer cannot
 * guess a proof, so each step may ask for true ones, and then for a flipped bit.
 * The same bytes go to the client's checks and to the parsers of stored and
 * typed text.
 */
#include "userspace/anchor/register/service.h"
#include "userspace/anchor/admin.h"

enum step_flags {
	FIX_FORM = 1,
	FIX_EXPECTED = 2,
	FIX_NEXT = 4,
	PROVE = 8,
	FLIP = 16,
	STORE_FAILS = 32,
	/* A carry names other parcels than came, and a rekey has no envelope. */
	BARE = 64,
	FORMER_KEY = 128,
};

struct step {
	u8 flags;
	u8 flipped_bit[2];
	struct sealed_anchor_message message;
};

#define MAX_STEPS 8

/* The key that the anchor must have: a rekey adds 1 to its first byte. */
static u8 volume_key[SEALED_KEY_BYTES];
static const struct sealed_parcel parcels[2];
static const u8 volume_id[SEALED_UUID_BYTES] = { 2 };
static struct sealed_keypair admin = { .private_key = { 3 } };
static struct sealed_service service = {
	.route = SEALED_ROUTE_DIRECT,
	.identity.private_key = { 4 },
	.needs_token = true,
	.token = { 5 },
};
static struct sealed_record stored;
static bool store_fails;

static int load(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		struct sealed_record *record)
{
	if (memcmp(uuid, volume_id, sizeof(volume_id)) != 0)
		memset(record, 0, sizeof(*record));
	else
		*record = stored;
	return 0;
}

static int swap(struct sealed_store *store, const u8 uuid[SEALED_UUID_BYTES],
		const struct sealed_record *record)
{
	u8 bytes[SEALED_RECORD_BYTES];

	if (store_fails)
		return -EIO;
	if (sealed_record_brings_cargo(record) &&
	    sealed_cargo_verify(&record->cargo, parcels, ARRAY_SIZE(parcels)))
		return -EBADMSG;
	sealed_assert(record->number == stored.number + 1);
	sealed_record_encode(record, bytes);
	sealed_assert(!sealed_record_decode(bytes, &stored));
	stored.cargo = record->cargo;
	return 0;
}

static void prove(struct sealed_anchor_message *request, u8 flags)
{
	struct sealed_grant_scope scope = {
		.call = request->call,
		.epoch = sealed_get64(request->value),
	};
	u8 key[SEALED_KEY_BYTES] = { volume_key[0] };
	u8 new_key[SEALED_KEY_BYTES] = { volume_key[0] + 1 };

	if (flags & FORMER_KEY && stored.number) {
		key[0]--;
		new_key[0]--;
	}
	memcpy(request->uuid, volume_id, sizeof(volume_id));
	memcpy(scope.uuid, volume_id, sizeof(volume_id));
	if (scope.call == SEALED_ANCHOR_ENROLL ||
	    scope.call == SEALED_ANCHOR_RESTORE)
		sealed_envelope_seal(request, service.identity.public_key, key);
	if (scope.call == SEALED_ANCHOR_REKEY && flags & BARE)
		memset(&request->envelope, 0, sizeof(request->envelope));
	else if (scope.call == SEALED_ANCHOR_REKEY)
		sealed_envelope_seal(request, service.identity.public_key,
				     new_key);
	if (scope.call == SEALED_ANCHOR_CARRY && !(flags & BARE))
		sealed_cargo_describe(&request->cargo, parcels,
				      ARRAY_SIZE(parcels));
	if (scope.call == SEALED_ANCHOR_ENROLL)
		sealed_token_add(request, service.token);
	if (scope.call == SEALED_ANCHOR_RESTORE ||
	    scope.call == SEALED_ANCHOR_RETIRE) {
		memcpy(request->grant.holder, admin.public_key,
		       sizeof(admin.public_key));
		sealed_grant_sign(&request->grant, &scope, &admin);
		sealed_request_sign(request, &admin);
	}
	sealed_anchor_add_mac(request, key);
}

/* Returns whether the request now has the right to change the register. */
static bool shape(const struct step *step,
		  struct sealed_anchor_message *request)
{
	size_t bit = sealed_get16(step->flipped_bit) % (8 * sizeof(*request));

	*request = step->message;
	if (step->flags & FIX_FORM) {
		request->call = request->call % SEALED_ANCHOR_LAST_CALL + 1;
		memcpy(request->magic, SEALED_ANCHOR_MAGIC,
		       sizeof(request->magic));
		sealed_put16(request->version, SEALED_ANCHOR_VERSION);
		request->direction = SEALED_ANCHOR_REQUEST;
		request->status = 0;
		memset(request->reserved, 0, sizeof(request->reserved));
		memset(request->padding, 0, sizeof(request->padding));
	}
	if (step->flags & FIX_EXPECTED)
		sealed_register_encode(&stored.value, request->value);
	if (step->flags & FIX_NEXT) {
		sealed_put64(request->next, stored.value.epoch);
		sealed_put64(request->next + 8, stored.value.sequence + 1);
	}
	if (step->flags & PROVE)
		prove(request, step->flags);
	if (!(step->flags & FLIP))
		return step->flags & PROVE &&
		       (!(step->flags & FORMER_KEY) || !stored.number ||
			request->call == SEALED_ANCHOR_RETIRE);
	((u8 *)request)[bit / 8] ^= 1 << bit % 8;
	/* Retire needs no volume key, so its HMAC is not looked at. */
	return step->flags & PROVE && request->call == SEALED_ANCHOR_RETIRE &&
	       bit / 8 >= offsetof(struct sealed_anchor_message, mac);
}

static void check_change(const struct sealed_anchor_message *request,
			 const struct sealed_record *before)
{
	const struct sealed_register *old = &before->value,
				     *new = &stored.value;
	struct sealed_cargo cargo = {};

	if (request->call == SEALED_ANCHOR_CARRY)
		sealed_cargo_describe(&cargo, parcels, ARRAY_SIZE(parcels));
	if (request->call == SEALED_ANCHOR_ACQUIRE ||
	    request->call == SEALED_ANCHOR_REKEY)
		cargo = before->cargo;
	sealed_assert(!memcmp(&stored.cargo, &cargo, sizeof(cargo)));
	volume_key[0] += request->call == SEALED_ANCHOR_REKEY;
	sealed_assert(before->call != SEALED_ANCHOR_RETIRE);
	sealed_assert(!memcmp(stored.key, volume_key, sizeof(volume_key)));
	sealed_assert(!before->number || new->epoch > old->epoch ||
		      (new->epoch == old->epoch &&new->sequence ==
		       old->sequence + 1));
}

static void run_step(const struct step *step)
{
	struct sealed_store store = { .load = load,
				      .swap = swap,
				      .carries = true };
	struct sealed_anchor_message request, reply;
	bool authentic = shape(step, &request);
	struct sealed_record before = stored;
	enum sealed_anchor_status status;
	struct sealed_register value;

	store_fails = step->flags & STORE_FAILS;
	status = sealed_service_handle(&service, &store, &request, &reply);
	if (stored.number != before.number) {
		sealed_assert(authentic && status == SEALED_ANCHOR_OK);
		check_change(&request, &before);
	}
	if (sealed_anchor_has_value(status)) {
		sealed_register_decode(reply.value, &value);
		sealed_assert(sealed_register_equal(&value, &stored.value));
	}
	sealed_assert(sealed_anchor_parcels_after(&reply) ==
		      (request.call == SEALED_ANCHOR_FETCH && !status ?
			       stored.cargo.count :
			       0));
	sealed_assert(sealed_anchor_parcels_after(&step->message) <=
		      SEALED_MAX_PARCELS);
	/* R20: the client believes the service, and never the fuzzer. */
	if (authentic && sealed_anchor_is_volume_call(request.call) &&
	    sealed_anchor_has_value(status))
		sealed_assert(sealed_anchor_check(&request, &reply, volume_key,
						  &value) == status);
	sealed_assert(!sealed_anchor_has_value(sealed_anchor_check(
		&request, &step->message, volume_key, &value)));
}

static void parse_as_text(const u8 *data, size_t size)
{
	char text[2 * SEALED_EVIDENCE_TEXT_BYTES] = "";
	struct sealed_evidence evidence;
	struct sealed_record record;

	memcpy(text, data, min_t(size_t, size, sizeof(text) - 1));
	if (!sealed_evidence_parse(text, &evidence))
		sealed_assert(sealed_evidence_verify(&evidence, volume_key,
						     evidence.uuid));
	if (!sealed_record_decode((const u8 *)text, &record))
		sealed_assert(record.number);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	if (!admin.public_key[0]) {
		sealed_keypair_complete(&admin);
		sealed_keypair_complete(&service.identity);
		memcpy(service.admin, admin.public_key, sizeof(service.admin));
	}
	memset(&stored, 0, sizeof(stored));
	volume_key[0] = 1;
	for (size_t i = 0; i < MAX_STEPS && i < size / sizeof(struct step); i++)
		run_step((const struct step *)data + i);
	parse_as_text(data, size);
	return 0;
}
