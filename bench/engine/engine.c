// SPDX-License-Identifier: GPL-2.0-or-later
/* The engine with its default limits, over a RAM disk and a real anchor. */
#include "dm-sealed/core/tasks/volume.h"
#include "subject.h"

/* The default spare doubles the volume; metadata takes less than the rest. */
#define DISK_BLOCKS (VOLUME_BLOCKS * 9 / 4)

static struct sealed_config config;
static struct sealed_volume *volume;

struct request {
	struct sealed_request engine;
	struct buffers *buffers;
};

static u8 *user_block(struct sealed_request *request, u32 index)
{
	return container_of(request, struct request, engine)
		->buffers->user[index];
}

static void copy_in(struct sealed_request *request, u32 index, void *data)
{
	memcpy(data, user_block(request, index), SEALED_BLOCK_BYTES);
}

static void copy_out(struct sealed_request *request, u32 index, void *data)
{
	if (data)
		memcpy(user_block(request, index), data, SEALED_BLOCK_BYTES);
	else
		check(-ENODATA, "a hole would cost nothing to read");
}

static void read_done(struct sealed_request *request, int error)
{
	check(error, "read");
}

static void write_blocks(struct buffers *buffers, u64 block, u32 count)
{
	struct request request = {
		{ .block = block, .count = count, .copy = copy_in }, buffers
	};

	check(sealed_volume_write(volume, &request.engine), "write");
}

/* A RAM disk's reads are done when the call returns. */
static void read_blocks(struct buffers *buffers, u64 block, u32 count)
{
	struct request request = { { .block = block,
				     .count = count,
				     .copy = copy_out,
				     .done = read_done },
				   buffers };

	sealed_volume_read(volume, &request.engine);
}

static void pause_tasks(void)
{
	sealed_volume_pause(volume);
}

static void resume_tasks(void)
{
	sealed_volume_resume(volume);
}

/* Each time, so that its tasks keep to the CPUs that the run may use. */
static void begin(void)
{
	check(sealed_volume_open(&config, &volume), "open");
	pause_tasks();
}

static void flush(void)
{
	check(sealed_volume_commit(volume, SEALED_REASON_FLUSH, 0), "commit");
}

static void end(void)
{
	sealed_volume_close(volume);
}

const struct mutex *engine_mutex(void)
{
	return &volume->shared.mutex;
}

const struct subject *engine_subject(const char *anchor,
				     const char *public_key_path)
{
	static const struct subject subject = { begin,	     write_blocks,
						read_blocks, flush,
						pause_tasks, resume_tasks,
						end };
	const struct sealed_sizing sizing = { .features =
						      SEALED_DEFAULT_FEATURES };

	config =
		format_in_memory(DISK_BLOCKS, &sizing, anchor, public_key_path);
	config.min_size_blocks = VOLUME_BLOCKS;
	return &subject;
}
