// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Passes discards down to the disk (R16). Each group remembers the stretch in
 * which discards freed blocks; once they are anchored, what is free there goes.
 */
#include "engine.h"

void sealed_trim_note(struct sealed_volume *volume, u64 address, u64 sequence)
{
	struct sealed_space *space = &volume->space;
	struct sealed_group *group =
		&space->groups[sealed_space_group(space, address)];
	u32 offset = sealed_space_offset(space, address);

	if (!volume->options.allow_discards)
		return;
	if (!group->trim.end || offset < group->trim.first)
		group->trim.first = offset;
	group->trim.end = max_t(u32, group->trim.end, offset + 1);
	group->trim_sequence = sequence;
	volume->apply.trim_sequence =
		min_t(u64, volume->apply.trim_sequence, sequence);
}

bool sealed_trim_due(const struct sealed_volume *volume)
{
	return volume->options.allow_discards &&
	       volume->apply.trim_sequence <= sealed_anchored_sequence(volume);
}

static void set_run(struct sealed_space *space, u64 first, u64 end,
		    enum sealed_block_state state)
{
	for (u64 address = first; address < end; address++)
		sealed_space_set(space, address, state);
}

static void trim_run(struct sealed_volume *volume, u64 first, u64 end)
{
	/* R13: a write must not overtake the discard. */
	set_run(&volume->space, first, end, SEALED_BLOCK_HELD);
	volume->apply.trimming = true;

	sealed_unlock(volume);
	sealed_disk_discard(volume->disk, first, end - first);
	sealed_lock(volume);

	volume->apply.trimming = false;
	set_run(&volume->space, first, end, SEALED_BLOCK_FREE);
	sealed_count(volume, SEALED_COUNT_DISK_DISCARDS, 1);
	sealed_cond_broadcast(volume->room);
}

/* One run at a time: an aged group has thousands, and writers need this task. */
static int trim_group(struct sealed_volume *volume, u32 index)
{
	struct sealed_space *space = &volume->space;
	u64 base = sealed_group_address(&volume->geometry, index);
	int error = sealed_gate_enter(volume);
	struct sealed_span *span;
	u32 first, end;

	if (error)
		return error;
	span = &space->groups[index].trim;
	for (first = span->first; first < span->end; first++)
		if (sealed_space_get(space, base + first) == SEALED_BLOCK_FREE)
			break;
	for (end = first; end < span->end; end++)
		if (sealed_space_get(space, base + end) != SEALED_BLOCK_FREE)
			break;
	span->first = end;
	if (end == span->end)
		span->end = 0;

	if (first < end)
		trim_run(volume, base + first, base + end);
	sealed_gate_leave(volume);
	return 0;
}

int sealed_trim_step(struct sealed_volume *volume)
{
	struct sealed_apply *apply = &volume->apply;
	u64 soonest = U64_MAX;

	for (u32 i = 0; i < volume->space.group_count; i++) {
		const struct sealed_group *group =
			&volume->space.groups[apply->trim_group];

		if (group->trim.end) {
			if (group->trim_sequence <=
			    sealed_anchored_sequence(volume))
				return trim_group(volume, apply->trim_group);
			soonest = min_t(u64, soonest, group->trim_sequence);
		}
		apply->trim_group =
			(apply->trim_group + 1) % volume->space.group_count;
	}
	apply->trim_sequence = soonest;
	return 0;
}
