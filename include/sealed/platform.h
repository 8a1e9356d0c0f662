/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the engine asks of its surroundings. The linker picks the back end: the
 * kernel, POSIX threads or the simulator's fibres.
 *
 * The engine calls all of this from threads that may sleep. It needs new memory
 * only while it opens, grows or starts a walk, so nothing else here may stall
 * for lack of memory, and only the calls that try may fail for it.
 */
#ifndef SEALED_PLATFORM_H
#define SEALED_PLATFORM_H

#include "sealed/base.h"

#define SEALED_BLOCK_SHIFT 12
#define SEALED_BLOCK_BYTES (1U << SEALED_BLOCK_SHIFT)

/* Zeroed, of any size, not for I/O. The free calls accept NULL. */
void *sealed_alloc(size_t size);
void sealed_free(void *memory);
/* One aligned block for I/O and ciphers, with undefined contents. */
void *sealed_block_alloc(void);
void sealed_block_free(void *block);
/* The same two for memory that is only of use. They never wait. */
void *sealed_try_alloc(size_t size);
void *sealed_block_try_alloc(void);

/* Asks for such memory back when the machine runs short. */
struct sealed_shrinker;

/**
 * sealed_shrinker_create() - Offer to free blocks on demand.
 * @name: Of the volume.
 * @shrink: Frees up to so many blocks, and returns how many. Any thread may call
 *   it, even from inside an allocation, so it must not wait.
 * @context: For @shrink.
 *
 * Return: NULL for lack of memory.
 */
struct sealed_shrinker *sealed_shrinker_create(const char *name,
					       u32 (*shrink)(void *, u32),
					       void *context);

/* Waits for calls that have begun. Accepts NULL. */
void sealed_shrinker_destroy(struct sealed_shrinker *shrinker);
/* So many more blocks could be freed, or fewer. It begins with none. */
void sealed_shrinker_account(struct sealed_shrinker *shrinker, s32 blocks);

/*
 * A serial task: it never runs beside itself, and makes progress whatever the
 * other tasks wait for.
 */
struct sealed_task;

/**
 * sealed_task_create() - Make a task, which runs only when it is kicked.
 * @name: For its thread.
 * @run: One run.
 * @argument: For @run.
 * @host: NULL, or a task that outlives this one. When memory is short the two
 *   then take turns, so neither may wait for a run of the other to begin.
 *
 * Return: NULL for lack of memory.
 */
struct sealed_task *sealed_task_create(const char *name, void (*run)(void *),
				       void *argument,
				       struct sealed_task *host);

/* Cancels what is pending and waits for a run that has begun. */
void sealed_task_destroy(struct sealed_task *task);
/* Starts one more run as soon as possible, in place of a delayed one. */
void sealed_task_kick(struct sealed_task *task);
/* Starts one in @ms, unless one is pending already. */
void sealed_task_kick_after(struct sealed_task *task, u32 ms);

/* A number for the CPU that the caller was just on, to keep CPUs apart by. */
u32 sealed_cpu(void);

/* Monotonic. */
u64 sealed_clock_us(void);

enum sealed_log_level {
	SEALED_LOG_ERROR,
	SEALED_LOG_WARNING,
	SEALED_LOG_INFO
};

/* One line, without its newline. The back end limits the rate. */
__printf(3, 4) void sealed_log(enum sealed_log_level level, const char *name,
			       const char *format, ...);

/* One of our own invariants is false. Only in the kernel does this return. */
void sealed_report_bug(const char *file, int line);

enum sealed_trace_event {
	SEALED_TRACE_CUT, /* its amount is blocks; the others' is microseconds */
	SEALED_TRACE_DISK_FLUSH,
	SEALED_TRACE_ANCHOR,
	SEALED_TRACE_CHECKPOINT,
};

/* The end of a step of the commit @sequence. Called under the volume's mutex. */
void sealed_trace(enum sealed_trace_event event, const char *name, u64 sequence,
		  u64 amount, int error);

/* The untrusted disk, addressed in blocks. Each back end has its own opener. */
struct sealed_disk;

u64 sealed_disk_blocks(struct sealed_disk *disk);
/* Makes every completed write durable. */
int sealed_disk_flush(struct sealed_disk *disk);
/* A hint, so it cannot fail. Returns when the disk is done with the range. */
void sealed_disk_discard(struct sealed_disk *disk, u64 address, u64 count);

/*
 * A set of transfers that one thread starts and that end together. It can be
 * used again once sealed_io_wait() returns or the callback begins.
 */
struct sealed_io;

#define SEALED_IO_MAX_BLOCKS 256

struct sealed_io *sealed_io_create(struct sealed_disk *disk);
void sealed_io_destroy(struct sealed_io *io);

/**
 * sealed_io_read() - Start one transfer. sealed_io_write() is its like.
 * @io: The set that it joins.
 * @address: Of the first block.
 * @blocks: The array is free again on return, its blocks only when the set
 *   ends. A read may name a block twice, and shows the host what its blocks
 *   held before.
 * @count: Up to SEALED_IO_MAX_BLOCKS.
 */
void sealed_io_read(struct sealed_io *io, u64 address, void *const *blocks,
		    u32 count);

void sealed_io_write(struct sealed_io *io, u64 address, void *const *blocks,
		     u32 count);
/* 0, or -EIO if any transfer failed. Needs no worker in order to return. */
int sealed_io_wait(struct sealed_io *io);

/**
 * sealed_io_then() - Have a set call back, instead of waiting for it.
 * @io: The set.
 * @done: Called when it ends, perhaps before this returns. It may sleep and use
 *   @io, and must not need a thread that could be blocked in one of the calls
 *   of volume.h.
 * @argument: For @done.
 */
void sealed_io_then(struct sealed_io *io, void (*done)(void *, int error),
		    void *argument);

/* A connection to the anchor, used by one thread at a time. */
struct sealed_link;

/**
 * sealed_link_exchange() - Make one round trip, connecting first if need be.
 * @link: Each of its addresses gets one try of a few seconds, beginning with
 *   the last that worked.
 * @request: What to send.
 * @reply: Gets as many bytes.
 * @size: Of each.
 *
 * Return: 0, or any negative errno, which leaves no connection behind.
 */
int sealed_link_exchange(struct sealed_link *link, const void *request,
			 void *reply, size_t size);

/*
 * Parts of a round trip, on the connection that the last exchange has left. They
 * make none, take a few seconds at most, and leave none behind if they fail.
 */
int sealed_link_send(struct sealed_link *link, const void *bytes, size_t size);
int sealed_link_receive(struct sealed_link *link, void *bytes, size_t size);

/* After a useless reply: hang up, and begin with the next address. */
void sealed_link_reset(struct sealed_link *link);

#endif
