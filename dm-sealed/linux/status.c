// SPDX-License-Identifier: GPL-2.0-or-later
/* The status line, the table line and what IMA measures. */

#include "device.h"

/* Like DMEMIT(), these write to @result and advance @sz. */
#define EMIT_NUMBER(key, value) DMEMIT(" %s=%llu", key, (u64)(value))
#define EMIT_BYTES(key, blocks) EMIT_NUMBER(key, (blocks) << SEALED_BLOCK_SHIFT)

static const char *defrag_state(const struct sealed_device *device,
				const struct sealed_status *status)
{
	enum sealed_defrag_order order = READ_ONCE(device->defrag);

	if (status->defragging)
		return "running";
	if (order == SEALED_DEFRAG_NEVER_ASKED)
		return "idle";
	if (order == SEALED_DEFRAG_STOPPED)
		return "stopped";
	return status->state <= SEALED_STATE_WAITING ? "done" : "failed";
}

static const char *link_state(const struct sealed_table *table,
			      const struct sealed_status *status)
{
	if (table->ephemeral || table->has_expect)
		return "none";
	return status->detached ? "detached" : "attached";
}

static void emit_status(struct sealed_device *device, char *result,
			unsigned int maxlen)
{
	const struct sealed_table *table = &device->first_table;
	const struct sealed_commit_info *anchored;
	struct sealed_status status;
	unsigned int sz = 0;

	if (!sealed_device_volume(device)) {
		DMEMIT("state=inactive " SEALED_STATUS_LAST_KEY "=");
		return;
	}
	sealed_device_check_disk(device);
	sealed_volume_status(device->volume, &status);
	anchored = &status.anchored;

	DMEMIT("state=%s uuid=%pUb root=%*phN", sealed_state_name(status.state),
	       status.uuid, SEALED_DIGEST_BYTES, anchored->id.digest);
	DMEMIT(" recovery=%s on_spare_full=%s cipher_driver=%s",
	       sealed_recovery_name(status.recovery),
	       sealed_policy_name(anchored->sizing.policy),
	       status.cipher_driver);
	DMEMIT(" volume_features=%s anchor_link=%s",
	       sealed_features_text(anchored->sizing.features),
	       link_state(table, &status));
	EMIT_NUMBER("atomic_active", status.atomic_active);
	EMIT_NUMBER("held", status.held);
	EMIT_NUMBER("written", anchored->written);
	EMIT_NUMBER("read_only", device->read_only);
	EMIT_NUMBER("ephemeral", table->ephemeral);
	EMIT_NUMBER("sector_size", sealed_sector_bytes(table));
	EMIT_BYTES("size_bytes", anchored->shape.size_blocks);
	EMIT_BYTES("spare_bytes", anchored->shape.spare_blocks);
	EMIT_BYTES("free_bytes", status.free_blocks);
	EMIT_BYTES("uncommitted_bytes", status.uncommitted_blocks);
	EMIT_NUMBER("uncommitted_age_ms", status.uncommitted_age_ms);
	EMIT_NUMBER("memory_bytes", status.memory_bytes);
	EMIT_NUMBER("borrowed_bytes", status.borrowed_bytes);
	EMIT_NUMBER("committed_seq", status.committed_sequence);
	EMIT_NUMBER("anchored_seq", anchored->id.sequence);
	EMIT_NUMBER("writer_epoch", anchored->id.epoch);
	EMIT_NUMBER("key_id", anchored->key_id);
	EMIT_NUMBER("forced_commits", anchored->forced_commits);
	EMIT_NUMBER("queue_entries", status.queue_entries);
	EMIT_NUMBER("replayed_records", status.replayed_records);
	EMIT_NUMBER("commit_latency_us.p50", status.commit_latency.p50_us);
	EMIT_NUMBER("commit_latency_us.p99", status.commit_latency.p99_us);
	EMIT_NUMBER("anchor_latency_us.p50", status.anchor_latency.p50_us);
	EMIT_NUMBER("anchor_latency_us.p99", status.anchor_latency.p99_us);
	EMIT_BYTES("scattered_bytes", status.scattered_blocks);
	DMEMIT(" defrag=%s", defrag_state(device, &status));
	EMIT_BYTES("defrag_position_bytes", status.defrag_position);
	DMEMIT(" rekey=%s", status.rekey.active ? "running" : "idle");
	EMIT_BYTES("rekey_position_bytes", status.rekey.position);
	EMIT_NUMBER("rekey_rate", status.rekey.rate);
	for (int i = 0; i < SEALED_COUNTERS; i++)
		EMIT_NUMBER(sealed_counter_name(i), status.counters[i]);
	DMEMIT(" ");
	sz += sealed_scrub_emit(&device->scrub, false, result + sz,
				maxlen - sz);
	DMEMIT(" " SEALED_STATUS_LAST_KEY "=%s", status.state_reason);
}

static unsigned int emit_endpoint(const struct sealed_endpoint *endpoint,
				  char *result, unsigned int maxlen)
{
	unsigned int sz = 0;

	switch (endpoint->transport) {
	case SEALED_TRANSPORT_UNIX:
		DMEMIT("unix:%s", endpoint->name);
		break;
	case SEALED_TRANSPORT_TCP:
		DMEMIT(strchr(endpoint->name, ':') ? "tcp:[%s]:%u" :
						     "tcp:%s:%u",
		       endpoint->name, endpoint->port);
		break;
	case SEALED_TRANSPORT_VSOCK:
		DMEMIT("vsock:%u:%u", endpoint->cid, endpoint->port);
		break;
	}
	return sz;
}

static unsigned int emit_spare(const struct sealed_sizing *sizing, char *result,
			       unsigned int maxlen)
{
	unsigned int sz = 0;

	DMEMIT(" " SEALED_OPT_SPARE ":");
	if (sizing->spare_rule == SEALED_SPARE_PERCENT)
		DMEMIT("%llu%%", sizing->spare_value);
	else if (sizing->spare_rule == SEALED_SPARE_BLOCKS)
		DMEMIT("%llu", sizing->spare_value << SEALED_BLOCK_SHIFT);
	else
		DMEMIT("default");
	return sz;
}

static void emit_options(const struct sealed_table *table, char *result,
			 unsigned int maxlen)
{
	bool own_heartbeat = table->heartbeat_seconds !=
			     SEALED_DEFAULT_HEARTBEAT_SECONDS;
	bool own_disk_timeout = table->disk_timeout_seconds !=
				SEALED_DEFAULT_DISK_TIMEOUT_SECONDS;
	unsigned int count =
		table->allow_discards + !!table->on_corruption +
		!!table->cache_mb + !!table->queue_mb +
		!!table->timeout_seconds + own_heartbeat + own_disk_timeout +
		table->no_cleaner + !!table->cleaner_rate + table->has_expect +
		table->ephemeral + table->has_spare + table->small_sectors;
	unsigned int sz = 0;

	if (count)
		DMEMIT(" %u", count);
	if (table->ephemeral)
		DMEMIT(" " SEALED_OPT_EPHEMERAL);
	if (table->has_spare)
		sz += emit_spare(&table->sizing, result + sz, maxlen - sz);
	if (table->small_sectors)
		DMEMIT(" " SEALED_OPT_SECTOR_SIZE ":512");
	if (table->allow_discards)
		DMEMIT(" " SEALED_OPT_ALLOW_DISCARDS);
	if (table->on_corruption == SEALED_CORRUPTION_PANICS)
		DMEMIT(" " SEALED_OPT_PANIC);
	if (table->on_corruption == SEALED_CORRUPTION_RESTARTS)
		DMEMIT(" " SEALED_OPT_RESTART);
	if (table->cache_mb)
		DMEMIT(" " SEALED_OPT_CACHE_MB ":%u", table->cache_mb);
	if (table->queue_mb)
		DMEMIT(" " SEALED_OPT_QUEUE_MB ":%u", table->queue_mb);
	if (table->timeout_seconds)
		DMEMIT(" " SEALED_OPT_ANCHOR_TIMEOUT ":%u",
		       table->timeout_seconds);
	if (own_heartbeat)
		DMEMIT(" " SEALED_OPT_ANCHOR_HEARTBEAT ":%u",
		       table->heartbeat_seconds);
	if (own_disk_timeout)
		DMEMIT(" " SEALED_OPT_DISK_TIMEOUT ":%u",
		       table->disk_timeout_seconds);
	if (table->no_cleaner)
		DMEMIT(" " SEALED_OPT_NO_CLEANER);
	if (table->cleaner_rate)
		DMEMIT(" " SEALED_OPT_CLEANER_RATE ":%llu",
		       table->cleaner_rate);
	if (table->has_expect)
		DMEMIT(" " SEALED_OPT_EXPECT ":%*phN", SEALED_REGISTER_BYTES,
		       table->expect);
}

static void emit_table(const struct sealed_target *target, char *result,
		       unsigned int maxlen)
{
	const struct sealed_table *table = &target->table;
	unsigned int sz = 0;

	DMEMIT("%s ", target->dev->name);
	if (table->ephemeral)
		DMEMIT(SEALED_EPHEMERAL_FIELDS);
	else
		DMEMIT(":%u:%s:%s %pUb %s", SEALED_KEY_BYTES,
		       table->key.logon ? "logon" : "user",
		       table->key.description, table->uuid,
		       table->anchor_count ? "" : SEALED_NO_ANCHOR);
	for (u32 i = 0; i < table->anchor_count; i++) {
		if (i)
			DMEMIT(",");
		sz += emit_endpoint(&table->anchors[i], result + sz,
				    maxlen - sz);
	}
	emit_options(table, result + sz, maxlen - sz);
}

/* Only what bears on security. The anchor's address does not: it is untrusted. */
static void emit_measurement(const struct target_type *type,
			     const struct sealed_table *table, char *result,
			     unsigned int maxlen)
{
	static const char *const actions[] = {
		[SEALED_CORRUPTION_FAILS_READ] = "error",
		[SEALED_CORRUPTION_PANICS] = "panic",
		[SEALED_CORRUPTION_RESTARTS] = "restart",
	};
	unsigned int sz = 0;

	DMEMIT("target_name=%s,target_version=%u.%u.%u", type->name,
	       type->version[0], type->version[1], type->version[2]);
	DMEMIT(",uuid=%pUb,allow_discards=%c,on_corruption=%s", table->uuid,
	       table->allow_discards ? 'y' : 'n',
	       actions[table->on_corruption]);
	DMEMIT(",anchor_timeout=%u,anchor_heartbeat=%u", table->timeout_seconds,
	       table->heartbeat_seconds);
	if (table->has_expect)
		DMEMIT(",expect=%*phN", SEALED_REGISTER_BYTES, table->expect);
	if (table->ephemeral)
		DMEMIT(",ephemeral=y");
	DMEMIT(";");
}

void sealed_target_status(struct dm_target *ti, status_type_t type,
			  unsigned int flags, char *result, unsigned int maxlen)
{
	struct sealed_target *target = ti->private;

	switch (type) {
	case STATUSTYPE_INFO:
		emit_status(target->device, result, maxlen);
		break;
	case STATUSTYPE_TABLE:
		emit_table(target, result, maxlen);
		break;
	case STATUSTYPE_IMA:
		emit_measurement(ti->type, &target->table, result, maxlen);
		break;
	}
}
