// SPDX-License-Identifier: GPL-2.0-or-later
/* Carried commits and changes of key, on the enclave's route. */
#include "rig.h"

#define COUNT 3

static struct sealed_parcel sent[SEALED_MAX_PARCELS];

/* Draws the cargo, and gives it to rig.relay. */
static void build_carry(struct sealed_anchor_message *request,
			unsigned int count)
{
	const struct client *volume = &rig.volume;
	struct sealed_register next = volume->value;

	next.sequence++;
	assert_int_equal(sealed_random(next.digest, sizeof(next.digest)), 0);
	for (unsigned int i = 0; i < count; i++) {
		sealed_parcel_init(&sent[i], i);
		memset(sent[i].block, next.digest[i], sizeof(sent[i].block));
	}
	assert_int_equal(sealed_anchor_build_carry(
				 request, volume->key, volume->admin.uuid,
				 &volume->value, &next, sent, count),
			 0);
	memcpy(rig.relay.parcels, sent, count * sizeof(*sent));
	rig.relay.parcel_count = count;
}

/* As a volume does it, through the honest service. */
static void assert_cargo(unsigned int count)
{
	static struct sealed_parcel fetched[SEALED_MAX_PARCELS];
	struct sealed_anchor_message request, reply;
	struct sealed_register value;

	client_build(&rig.volume, SEALED_ANCHOR_FETCH, &request);
	assert_int_equal(sealed_link_call(rig.honest, &request, sizeof(request),
					  &reply, sizeof(reply)),
			 0);
	assert_int_equal(sealed_anchor_check(&request, &reply, rig.volume.key,
					     &value),
			 SEALED_ANCHOR_OK);
	assert_true(sealed_register_equal(&value, &rig.volume.value));
	assert_true(reply.will_carry);
	assert_int_equal(sealed_anchor_parcels_after(&reply), count);
	assert_int_equal(sealed_link_receive(rig.honest, fetched,
					     count * sizeof(*fetched)),
			 0);
	assert_int_equal(sealed_cargo_verify(&reply.cargo, fetched, count), 0);
	assert_memory_equal(fetched, sent, count * sizeof(*sent));
}

static int rekey(void)
{
	struct client *volume = &rig.volume, old = *volume;

	assert_int_equal(sealed_random(volume->key, sizeof(volume->key)), 0);
	/* The second is as after a lost reply. */
	return sealed_admin_rekey(&old.admin, old.key, volume->key, &old.value, &volume->value) ?:
		       sealed_admin_rekey(&old.admin, old.key, volume->key,
					  &old.value, &volume->value);
}

static void whole_route(void **state)
{
	static struct {
		struct sealed_parcel parcels[SEALED_MAX_PARCELS];
		struct sealed_anchor_message request;
	} carry;
	struct client *volume = &rig.volume;
	struct sealed_anchor_message reply;

	assert_cargo(0);
	build_carry(&carry.request, SEALED_MAX_PARCELS);
	memcpy(carry.parcels, sent, sizeof(sent));
	assert_int_equal(sealed_link_call(rig.honest, &carry, sizeof(carry),
					  &reply, sizeof(reply)),
			 0);
	assert_int_equal(sealed_anchor_check(&carry.request, &reply,
					     volume->key, &volume->value),
			 SEALED_ANCHOR_OK);
	assert_cargo(SEALED_MAX_PARCELS);
	assert_int_equal(rekey(), SEALED_ANCHOR_OK);
	assert_cargo(SEALED_MAX_PARCELS);
	assert_int_equal(client_call(volume, rig.honest, SEALED_ANCHOR_ADVANCE),
			 SEALED_ANCHOR_OK);
	assert_cargo(0);
}

static void hide_cargo(struct sealed_counter_message *reply)
{
	memset(reply->cargo_digest, 0, sizeof(reply->cargo_digest));
}

static void other_parcels(void **state)
{
	struct sealed_anchor_message request;

	rig_start("v1");
	build_carry(&request, COUNT);
	rig.relay.parcels[1].block[7] ^= 1;
	assert_int_equal(rig_send(&request), SEALED_ANCHOR_UNAVAILABLE);
	rig.relay.parcel_count = 0;
	assert_int_equal(rig_send(&request), SEALED_ANCHOR_UNAVAILABLE);
	assert_cargo(0);

	build_carry(&request, COUNT);
	rig.exchanges = 0;
	assert_int_equal(rig_send(&request), SEALED_ANCHOR_OK);
	assert_int_equal(rig.exchanges, 1);
	assert_cargo(COUNT);

	client_build(&rig.volume, SEALED_ANCHOR_FETCH, &request);
	rig.alter = hide_cargo;
	rig_serve(&request, SEALER_COUNTER_FALSE);
	rig.alter = NULL;
}

static void former_key(void **state)
{
	u8 record[SEALED_COUNTER_RECORD_BYTES];
	struct sealed_anchor_message request;
	struct sealed_register value;
	struct client old;

	rig_start("v1");
	assert_int_equal(rig_call(SEALED_ANCHOR_READ), SEALED_ANCHOR_OK);
	memcpy(record, rig.reply.record, sizeof(record));
	old = rig.volume;
	assert_int_equal(sealed_admin_try_rekey(&old.admin, old.key, &value),
			 SEALED_ANCHOR_OK);
	assert_int_equal(rekey(), SEALED_ANCHOR_OK);
	assert_int_equal(rig.volume.value.epoch, old.value.epoch + 1);
	assert_int_equal(sealed_admin_try_rekey(&old.admin, old.key, &value),
			 SEALED_ANCHOR_WRONG_KEY);

	client_build(&old, SEALED_ANCHOR_ADVANCE, &request);
	rig_hint(record);
	assert_int_equal(rig_send(&request), SEALED_ANCHOR_WRONG_KEY);
}

static int answer_as_older(struct sealed_counter_message *reply)
{
	memset(reply, 0, sizeof(*reply));
	assert_true(rig.request.preamble.call > SEALED_COUNTER_SWAP);
	sealed_preamble_set(&reply->preamble, SEALED_COUNTER_MAGIC,
			    SEALED_ANCHOR_REPLY, rig.request.preamble.call,
			    SEALED_ANCHOR_UNSUPPORTED);
	return 0;
}

static void older_counter(void **state)
{
	rig_start("v1");
	rig.instead = answer_as_older;
	assert_int_equal(rig_call(SEALED_ANCHOR_FETCH),
			 SEALED_ANCHOR_UNSUPPORTED);
	assert_int_equal(rig_call(SEALED_ANCHOR_REKEY),
			 SEALED_ANCHOR_UNSUPPORTED);
	rig.instead = NULL;
}

int run_cargo_tests(void)
{
	const struct CMUnitTest cargo[] = {
		RIG_TEST(
			"cargo comes back through the enclave, also after a rekey",
			whole_route),
		RIG_TEST("R38: the guest can neither change cargo nor hide it",
			 other_parcels),
		RIG_TEST("R42: an old record does not bring the old key back",
			 former_key),
		RIG_TEST(
			"before an older counter, fetch and rekey are unsupported",
			older_counter),
	};

	return cmocka_run_group_tests(cargo, NULL, NULL);
}
