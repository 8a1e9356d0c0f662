// SPDX-License-Identifier: GPL-2.0-or-later
#include "dice.h"

/* Odds from @low to @high in one draw out of @rarity, and otherwise never. */
static u32 sometimes(u32 rarity, u32 low, u32 high)
{
	return sim_chance(rarity) ? sim_between(low, high) : 0;
}

struct sim_schedule sim_draw_schedule(u64 seed)
{
	static const u32 switch_odds[] = { 1, 2, 4, 16, 0 };
	static const u32 stall_odds[] = { 0, 30, 300 };

	return (struct sim_schedule){ switch_odds[seed % 5],
				      stall_odds[seed % 3], seed % 7 ? 0 : 8 };
}

void sim_draw_sizing(struct sealed_sizing *sizing)
{
	sizing->policy = sim_chance(2) ? SEALED_POLICY_FAIL : sim_below(3);
	sizing->features = sim_chance(3) ? 0 : SEALED_DEFAULT_FEATURES;
	sizing->spare_rule = sim_chance(2) ? SEALED_SPARE_BLOCKS : sim_below(3);
	switch (sizing->spare_rule) {
	case SEALED_SPARE_BLOCKS:
		sizing->spare_value = sim_between(1, 24);
		break;
	case SEALED_SPARE_PERCENT:
		sizing->spare_value = sim_between(5, 100);
		break;
	default:
		sizing->spare_value = 0;
	}
}

static void draw_real_plan(struct sim_plan *plan)
{
	plan->disk_blocks = sim_between(2500, 5000);
	sealed_geometry_default(plan->disk_blocks, &plan->geometry);
	sim_draw_sizing(&plan->sizing);
}

static void draw_tiny_plan(struct sim_plan *plan)
{
	struct sealed_geometry *geometry = &plan->geometry;
	struct sealed_shape shape;
	u64 least_size;

	do {
		geometry->ring_shift = sim_between(3, sim_chance(3) ? 6 : 4);
		geometry->group_shift = sim_between(6, 8);
		geometry->fanout_shift = sim_chance(4) ? sim_between(2, 7) :
							 3U - sim_chance(3);
		geometry->request_shift = sim_below(5);
		geometry->key_shift = sometimes(8, 7, 10) ?: 40;
		sim_draw_sizing(&plan->sizing);
		least_size = sim_chance(4) ? 100 : 16;
		plan->disk_blocks = sim_between(100, 20 * least_size + 400);
	} while (!sealed_geometry_valid(geometry) ||
		 sealed_shape_plan(geometry, plan->disk_blocks, &plan->sizing,
				   &shape) ||
		 shape.size_blocks < least_size ||
		 shape.size_blocks > 6 * least_size);
}

void sim_draw_plan(struct sim_plan *plan, bool real)
{
	if (real)
		draw_real_plan(plan);
	else
		draw_tiny_plan(plan);
	plan->max_disk_blocks = plan->disk_blocks + sometimes(3, 1, 300);
}

void sim_draw_options(struct sealed_options *options)
{
	options->allow_discards = sim_chance(2);
	options->anchor_timeout_ms = sometimes(8, 100, 10000);
	options->disk_timeout_ms = sim_chance(4) ? 0 : sim_between(1, 3000);
	options->cleans = !sim_chance(4);
	options->cleaner_rate = sometimes(8, 1 << 16, 1 << 20);
	options->anchor_heartbeat_ms = sometimes(2, 200, 5000);
}

static void draw_limits(struct sealed_limits *limits)
{
	limits->readers = sim_between(1, 3);
	limits->staging_blocks = sometimes(2, 1, 128) ?: 1;
	if (sim_chance(6)) {
		limits->cache_blocks = 0;
		limits->queue_entries = 0;
		limits->discard_ranges = 0;
	} else {
		limits->cache_blocks = sometimes(3, 1, 100) ?: 1;
		limits->max_cache_blocks = sometimes(2, 17, 200);
		limits->queue_entries = sometimes(2, 1, 256) ?: 1;
		limits->discard_ranges = sometimes(2, 1, 32) ?: 1;
	}
}

void sim_draw_mount(struct sim_mount *mount, bool may_lie)
{
	struct sim_disk_faults *disk = &mount->config.disk->faults;
	struct sim_network_faults *network = &mount->link.faults;

	draw_limits(&mount->config.limits);
	sim_draw_options(&mount->config.options);
	mount->has_holder = sim_chance(2);
	mount->writes_in_part = sim_chance(2);
	if (sim_chance(4))
		mount->config.header = NULL;
	mount->guest.failing_allocation = sometimes(16, 1, 200);
	mount->guest.failing_cipher = sometimes(32, 1, 1000);

	disk->latency_us = sometimes(2, 1, 2000);
	disk->slow_read_odds = sometimes(4, 4, 40);
	disk->read_error_odds = sometimes(24, 10, 200);
	disk->write_error_odds = sometimes(24, 10, 200);
	disk->flush_error_odds = sometimes(24, 2, 20);
	disk->outage_odds = sometimes(8, 20, 400);
	disk->lie_odds = may_lie ? sometimes(3, 1, 8) : 0;
	mount->host->dishonest |= disk->lie_odds;

	network->latency_us = sometimes(2, 1, 20000);
	network->parcel_us = sometimes(6, 1, 1000);
	network->loss_odds = sometimes(6, 3, 20);
	network->repeat_odds = sometimes(3, 1, 8);
	network->forgery_odds = sometimes(6, 3, 20);
	network->outage_odds = sometimes(12, 8, 40);
}
