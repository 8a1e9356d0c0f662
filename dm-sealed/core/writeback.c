// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Takes staged data and closed journal blocks to the disk. The lanes do so once
 * there is enough for a large request; a task that needs them there sooner does
 * it itself, which saves it two context switches.
 */
#include "engine.h"

/* Counts whole requests, so that a steady stream is never cut short. */
static u64 data_due(const struct sealed_volume *volume)
{
	const struct sealed_staging *staging = &volume->staging;
	u32 unit = clamp_t(u32, staging->capacity / 4, 1, SEALED_IO_MAX_BLOCKS);

	return (staging->ready - staging->issued) & -(u64)unit;
}

static bool journal_due(const struct sealed_volume *volume)
{
	const struct sealed_journal *journal = &volume->journal;

	return !journal->writing &&
	       journal->head - journal->written >= journal->buffer_count / 4;
}

/* Waits. Writes what nobody else is writing, up to these positions. */
static int write_out(struct sealed_volume *volume,
		     struct sealed_transfer *transfer, u64 staged, u64 position)
{
	struct sealed_journal *journal = &volume->journal;
	int error = sealed_gate_enter(volume);
	bool with_journal;
	int disk_error;
	u64 first, end;

	if (error)
		return error;
	first = volume->staging.issued;
	end = sealed_staging_issue(&volume->staging, staged);
	with_journal = !journal->writing && journal->written < position;
	if (with_journal)
		journal->writing = true;

	sealed_unlock(volume);
	sealed_staging_write(&volume->staging, transfer, first, end);
	if (with_journal)
		error = sealed_journal_write(journal, transfer, position);
	disk_error = sealed_transfer_wait(transfer);
	sealed_lock(volume);

	sealed_gate_leave(volume);
	/* R4. The blocks stay staged, so that reads still find them. */
	if (error || disk_error)
		return sealed_stop_writing(volume, error ?: disk_error);

	sealed_staging_retire(&volume->staging, &volume->space, first, end);
	if (with_journal) {
		journal->written = position;
		journal->writing = false;
	}
	sealed_cond_broadcast(volume->room);
	sealed_cond_broadcast(volume->progress);
	sealed_writeback_poke(volume);
	return 0;
}

static bool is_due(const struct sealed_volume *volume)
{
	return !volume->stop_error && (data_due(volume) || journal_due(volume));
}

void sealed_writeback_run(void *argument)
{
	struct sealed_lane *lane = argument;
	struct sealed_volume *volume = lane->volume;

	sealed_lock(volume);
	while (is_due(volume)) {
		lane->state = SEALED_LANE_WRITING;
		write_out(volume, &lane->transfer,
			  volume->staging.issued + data_due(volume),
			  journal_due(volume) ? volume->journal.head : 0);
	}
	lane->state = SEALED_LANE_IDLE;
	sealed_unlock(volume);
}

void sealed_writeback_poke(struct sealed_volume *volume)
{
	struct sealed_lane *idle = NULL;

	if (!is_due(volume))
		return;
	for (int i = SEALED_WRITEBACK_LANES - 1; i >= 0; i--) {
		if (volume->lanes[i].state == SEALED_LANE_KICKED)
			return;
		if (volume->lanes[i].state == SEALED_LANE_IDLE)
			idle = &volume->lanes[i];
	}
	if (idle) {
		idle->state = SEALED_LANE_KICKED;
		sealed_task_kick(idle->task);
	}
}

int sealed_writeback_drain(struct sealed_volume *volume,
			   struct sealed_transfer *transfer, u64 staged,
			   u64 position)
{
	const struct sealed_staging *staging = &volume->staging;
	const struct sealed_journal *journal = &volume->journal;

	while (!volume->stop_error &&
	       (staging->tail < staged || journal->written < position)) {
		if (staging->issued < min_t(u64, staged, staging->ready) ||
		    (journal->written < position && !journal->writing))
			write_out(volume, transfer, staged, position);
		else
			sealed_wait(volume, volume->progress);
	}
	return volume->stop_error;
}
