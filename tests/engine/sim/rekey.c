// SPDX-License-Identifier: GPL-2.0-or-later
#include "rekey.h"

#include "recovery.h"
#include "tally.h"
#include "userspace/anchor/register/register.h"

static void end_step(struct sim_host *host, const char *what)
{
	sim_trace("%s", what);
	if (sim_chance(host->crash_odds))
		sim_check_crash(host, sim_below(SIM_LOSSES));
}

void sim_add_new_key(struct sim_host *host)
{
	sealed_random(host->header_key, sizeof(host->header_key));
	sealed_header_set_old_key(&host->header, host->header_key, host->key);
	host->header.generation++;
	sim_write_header(host);
	end_step(host, "the header has a new key");
}

bool sim_anchor_has_new_key(const struct sim_host *host)
{
	return sealed_header_has_old_key(&host->header) &&
	       !memcmp(host->key, host->header_key, sizeof(host->key));
}

bool sim_swap_subkey(struct sim_mount *mount)
{
	static const struct sealed_register none;
	struct sim_host *host = mount->host;
	struct sealed_record *record = &host->anchor.record;

	if (!sealed_register_equal(&record->value, &mount->departed))
		return false;
	sealed_register_apply(record, SEALED_ANCHOR_REKEY, &mount->departed,
			      &none, 0);
	memcpy(host->key, host->header_key, sizeof(host->key));
	sealed_hkdf(host->key, host->header.uuid, SEALED_ANCHOR_KEY_INFO,
		    record->key);
	mount->opened.id.epoch = record->value.epoch;
	end_step(host, "the anchor has the new key");
	return true;
}

bool sim_finish_rekey(struct sim_mount *mount, u64 patience_us)
{
	u64 end_us = sim_now() + patience_us;
	struct sim_host *host = mount->host;

	while (sim_status(mount).rekey.active) {
		if (sim_now() >= end_us)
			return false;
		sim_sleep(patience_us / 100 + 1);
		sim_progress();
	}
	sealed_header_drop_old_key(&host->header);
	host->header.generation++;
	sim_write_header(host);
	sim_mark(SIM_MARK_REKEYS);
	end_step(host, "the header has lost its old key");
	return true;
}
