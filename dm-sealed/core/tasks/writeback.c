// SPDX-License-Identifier: GPL-2.0-or-later
#include "writeback.h"

struct sealed_writeback_task {
	struct sealed_volume *volume;
	struct sealed_transfer *transfer;
};

struct sealed_writeback_task *
sealed_writeback_create(struct sealed_volume *volume)
{
	u64 *account = &volume->shared.memory_bytes;
	struct sealed_writeback_task *task =
		sealed_alloc_counted(account, sizeof(*task));

	if (!task)
		return NULL;
	task->volume = volume;
	task->transfer = sealed_transfer_create(account, volume->shared.disk);
	if (task->transfer)
		return task;
	sealed_free(task);
	return NULL;
}

void sealed_writeback_destroy(struct sealed_writeback_task *task)
{
	if (task)
		sealed_transfer_destroy(task->transfer);
	sealed_free(task);
}

/* Writes what nobody else is writing, up to these positions. */
static void write_out(struct sealed_volume *volume,
		      struct sealed_transfer *transfer, u64 staged,
		      u64 position) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;
	int error = sealed_background_begin(shared);
	struct sealed_journal *journal = volume->journal;
	struct sealed_retry retry = {};
	struct sealed_issue issue;
	u64 first;

	if (error)
		return;
	issue = sealed_staging_issue(volume->staging, staged);
	first = sealed_journal_written(journal);
	if (sealed_journal_can_issue(journal, position))
		sealed_journal_issue(journal);
	else
		position = 0;
	/* For the other worker, if that has left it any. */
	sealed_wake_tasks(shared);

	do {
		int cipher_error = 0;

		sealed_unlock(shared);
		sealed_staging_write(volume->staging, transfer, issue);
		if (position)
			cipher_error = sealed_journal_seal(journal, position);
		if (!cipher_error)
			sealed_journal_write(journal, transfer, first,
					     position);
		error = sealed_transfer_wait(transfer);
		sealed_lock(shared);
		if (cipher_error)
			error = sealed_stop_writing(shared, cipher_error);
	} while (sealed_write_again(volume->unflushed, &retry, &error));

	sealed_background_end(shared);
	/* The blocks stay staged, so that reads still find them (R4). */
	if (error)
		return;

	sealed_staging_retire(volume->staging, issue);
	if (position)
		sealed_journal_retire(journal, position);
	sealed_wake(shared, &shared->room);
	sealed_wake(shared, &shared->progress);
	sealed_wake_tasks(shared);
}

static bool is_due(const void *context)
{
	const struct sealed_writeback_task *task = context;
	const struct sealed_volume *volume = task->volume;

	return !volume->shared.stop_error &&
	       (sealed_staging_due(volume->staging) ||
		sealed_journal_due(volume->journal));
}

static void step(void *context) __drops_mutex
{
	struct sealed_writeback_task *task = context;
	struct sealed_volume *volume = task->volume;

	write_out(volume, task->transfer, sealed_staging_due(volume->staging),
		  sealed_journal_due(volume->journal));
}

const struct sealed_task_type sealed_writeback_type = {
	.name = "write",
	/* With apply, which writes what it needs itself. */
	.shares_rescuer = true,
	.is_due = is_due,
	.step = step,
};

int sealed_writeback_drain(struct sealed_volume *volume,
			   struct sealed_transfer *transfer, u64 staged,
			   u64 position) __drops_mutex
{
	struct sealed_shared *shared = &volume->shared;

	sealed_staging_watch(volume->staging, staged);
	while (!shared->stop_error &&
	       (sealed_staging_written(volume->staging) < staged ||
		sealed_journal_written(volume->journal) < position)) {
		if (sealed_staging_can_issue(volume->staging, staged) ||
		    sealed_journal_can_issue(volume->journal, position))
			write_out(volume, transfer, staged, position);
		else
			sealed_wait(shared, &shared->progress);
	}
	return shared->stop_error;
}
