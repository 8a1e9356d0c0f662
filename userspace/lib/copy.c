// SPDX-License-Identifier: GPL-2.0-or-later
#include "copy.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#define MAX_WORKERS 16

/* What the workers of one copy share. */
struct crew {
	struct sealed_volume *volume;
	struct sealed_geometry geometry;
	struct sealed_sink *sink;
	struct sealed_source *source;

	pthread_mutex_t input_lock; /* for the next four, and @source */
	struct sealed_walk *walk;
	struct sealed_extent left_over; /* did not fit the last batch */
	u64 tickets;
	bool at_end;

	pthread_mutex_t lock; /* for the rest; taken inside @input_lock */
	pthread_cond_t turn_changed;
	u64 turn; /* the ticket that may report */
	int error;
};

/* One worker's share at a time: scattered data is batched like dense data. */
struct batch {
	u8 data[SEALED_BATCH_BYTES];
	struct crew *crew;
	pthread_t thread;
	u64 ticket;
	struct sealed_extent extents[SEALED_BATCH_BLOCKS];
	u32 extent_count;
	int block_errors[SEALED_BATCH_BLOCKS];

	struct sealed_request request;
	u32 filled; /* blocks of @data before this request's */
	int request_error;
};

/* Records @error unless there was one before, and returns the first. */
static int note_error(struct crew *crew, int error)
{
	pthread_mutex_lock(&crew->lock);
	if (error && !crew->error) {
		crew->error = error;
		pthread_cond_broadcast(&crew->turn_changed);
	}
	error = crew->error;
	pthread_mutex_unlock(&crew->lock);
	return error;
}

static int run_crew(struct crew *crew, void *(*work)(void *))
{
	/* Two for each core, so that one can wait for the disk. */
	int wanted = min_t(int, 2 * get_nprocs(), MAX_WORKERS), started = 0;
	struct batch *batches = calloc(wanted, sizeof(*batches));

	if (!batches)
		return -ENOMEM;
	pthread_mutex_init(&crew->input_lock, NULL);
	pthread_mutex_init(&crew->lock, NULL);
	pthread_cond_init(&crew->turn_changed, NULL);
	for (; started < wanted; started++) {
		struct batch *batch = &batches[started];

		batch->crew = crew;
		if (pthread_create(&batch->thread, NULL, work, batch))
			break;
	}
	for (int i = 0; i < started; i++)
		pthread_join(batches[i].thread, NULL);
	sealed_wipe(batches, wanted * sizeof(*batches));
	free(batches);
	return started ? crew->error : -ENOMEM;
}

static int take_extents(struct batch *batch)
{
	struct crew *crew = batch->crew;
	struct sealed_extent *next = &crew->left_over;
	u64 room = SEALED_BATCH_BLOCKS;
	int result = 0;

	pthread_mutex_lock(&crew->input_lock);
	batch->ticket = crew->tickets++;
	batch->extent_count = 0;
	while (!crew->at_end && batch->extent_count < SEALED_BATCH_BLOCKS) {
		result = next->count ? 1 : sealed_walk_next(crew->walk, next);
		crew->at_end = result <= 0;
		if (crew->at_end || (!next->error && next->count > room))
			break;
		room -= next->error ? 0 : next->count;
		batch->extents[batch->extent_count++] = *next;
		next->count = 0;
	}
	pthread_mutex_unlock(&crew->input_lock);
	return result < 0 ? result : 0;
}

static void keep_block(struct sealed_request *request, u32 index, void *data)
{
	struct batch *batch = container_of(request, struct batch, request);
	u8 *place = batch->data + (batch->filled + index) * SEALED_BLOCK_BYTES;

	batch->block_errors[batch->filled + index] = 0;
	if (!batch->crew->sink->write)
		return;
	if (data)
		memcpy(place, data, SEALED_BLOCK_BYTES);
	else
		memset(place, 0, SEALED_BLOCK_BYTES);
}

static void mark_block(struct sealed_request *request, u32 index, int error)
{
	struct batch *batch = container_of(request, struct batch, request);

	batch->block_errors[batch->filled + index] = error;
}

static void end_read(struct sealed_request *request, int error)
{
	container_of(request, struct batch, request)->request_error = error;
}

static int read_extents(struct batch *batch)
{
	batch->filled = 0;
	for (u32 i = 0; i < batch->extent_count; i++) {
		const struct sealed_extent *extent = &batch->extents[i];

		if (extent->error)
			continue;
		batch->request = (struct sealed_request){
			.block = extent->block,
			.count = extent->count,
			.copy = keep_block,
			.bad = mark_block,
			.done = end_read,
		};
		/* In userspace a read ends before the call returns. */
		sealed_volume_read(batch->crew->volume, &batch->request);
		if (batch->request_error)
			return batch->request_error;
		batch->filled += extent->count;
	}
	return 0;
}

enum {
	DELIVER_DATA = 1,
	DELIVER_BAD = 2
};

/* For an extent that was read to block @first of the batch. */
static int deliver_runs(struct batch *batch, const struct sealed_extent *extent,
			u32 first, int what)
{
	struct sealed_sink *sink = batch->crew->sink;
	const int *errors = batch->block_errors + first;
	const u8 *data = batch->data + first * SEALED_BLOCK_BYTES;
	int error = 0;

	for (u32 start = 0, end; !error && start < extent->count; start = end) {
		for (end = start + 1;
		     end < extent->count && errors[end] == errors[start];)
			end++;
		if (errors[start] && (what & DELIVER_BAD))
			error = sink->bad(sink, extent->block + start,
					  end - start, errors[start]);
		if (!errors[start] && (what & DELIVER_DATA) && sink->write)
			error = sink->write(sink, extent->block + start,
					    end - start,
					    data + start * SEALED_BLOCK_BYTES);
	}
	return error;
}

static int deliver(struct batch *batch, int what)
{
	struct sealed_sink *sink = batch->crew->sink;
	u32 first = 0;
	int error = 0;

	for (u32 i = 0; !error && i < batch->extent_count; i++) {
		const struct sealed_extent *extent = &batch->extents[i];

		if (!extent->error) {
			error = deliver_runs(batch, extent, first, what);
			first += extent->count;
		} else if (what & DELIVER_BAD) {
			error = sink->bad(sink, extent->block, extent->count,
					  extent->error);
		}
	}
	return error;
}

static int report_in_turn(struct batch *batch)
{
	struct crew *crew = batch->crew;
	struct sealed_sink *sink = crew->sink;
	struct sealed_extent *last = &batch->extents[batch->extent_count - 1];
	int error;

	pthread_mutex_lock(&crew->lock);
	while (!crew->error && crew->turn != batch->ticket)
		pthread_cond_wait(&crew->turn_changed, &crew->lock);
	error = crew->error;
	pthread_mutex_unlock(&crew->lock);

	if (!error)
		error = deliver(batch,
				DELIVER_BAD |
					(sink->in_order ? DELIVER_DATA : 0));
	if (error)
		return error;
	sink->advance(sink, last->block + last->count, batch->filled);

	pthread_mutex_lock(&crew->lock);
	crew->turn++;
	pthread_cond_broadcast(&crew->turn_changed);
	pthread_mutex_unlock(&crew->lock);
	return 0;
}

static void *copy_batches_out(void *argument)
{
	struct batch *batch = argument;
	int error;

	while (!(error = take_extents(batch)) && batch->extent_count) {
		error = read_extents(batch);
		if (!error && !batch->crew->sink->in_order)
			error = deliver(batch, DELIVER_DATA);
		if (!error)
			error = report_in_turn(batch);
		if (error)
			break;
	}
	note_error(batch->crew, error);
	return NULL;
}

int sealed_copy_out(struct sealed_volume *volume, struct sealed_sink *sink,
		    u64 *bad_metadata)
{
	struct crew crew = { .volume = volume, .sink = sink };
	int error = sealed_walk_start(volume, &crew.walk);

	if (error)
		return error;
	error = run_crew(&crew, copy_batches_out);
	if (!error && bad_metadata) {
		s64 count = sealed_walk_check_metadata(crew.walk);

		if (count < 0)
			error = count;
		else
			*bad_metadata = count;
	}
	sealed_walk_end(crew.walk);
	return error;
}

struct sparse_write {
	struct sealed_request request;
	const u8 *data;
};

static void give_block(struct sealed_request *request, u32 index, void *data)
{
	const struct sparse_write *write =
		container_of(request, struct sparse_write, request);

	memcpy(data, write->data + index * SEALED_BLOCK_BYTES,
	       SEALED_BLOCK_BYTES);
}

int sealed_write_sparse(struct sealed_volume *volume,
			const struct sealed_geometry *geometry, u64 block,
			u64 count, const u8 *data)
{
	int error = 0;

	for (u64 done = 0; !error && done < count;) {
		u64 most = min_t(u64, count - done,
				 BIT_ULL(geometry->request_shift));
		struct sparse_write write = {
			.request = { .block = block + done,
				     .copy = give_block },
			.data = data + done * SEALED_BLOCK_BYTES,
		};
		u64 run = 0;

		while (run < most &&
		       !sealed_is_zero(write.data + run * SEALED_BLOCK_BYTES,
				       SEALED_BLOCK_BYTES))
			run++;
		write.request.count = run;
		if (run)
			error = sealed_volume_write(volume, &write.request);
		done += run ?: 1;
	}
	return error;
}

static void *copy_batches_in(void *argument)
{
	struct batch *batch = argument;
	struct crew *crew = batch->crew;
	int result;

	do {
		u64 block = 0;

		pthread_mutex_lock(&crew->input_lock);
		result = crew->at_end ? 0 :
					crew->source->read(crew->source, &block,
							   batch->data);
		crew->at_end = result <= 0;
		pthread_mutex_unlock(&crew->input_lock);
		if (!result)
			break;
		if (result > 0)
			result = sealed_write_sparse(crew->volume,
						     &crew->geometry, block,
						     result, batch->data);
	} while (!note_error(crew, result));
	return NULL;
}

int sealed_copy_in(struct sealed_volume *volume, struct sealed_source *source)
{
	struct crew crew = { .volume = volume, .source = source };
	struct sealed_status status;

	sealed_volume_status(volume, &status);
	crew.geometry = status.geometry;
	return run_crew(&crew, copy_batches_in);
}
