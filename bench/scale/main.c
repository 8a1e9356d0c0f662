// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * scale-bench ANCHOR ANCHOR.PUB: counts what uniform reads and writes cost on a
 * sparse 1 TiB volume in memory, and prints a line of JSON for each row. It needs
 * about 8 GiB.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "bench/engine/format.h"
#include "bench/engine/ramdisk.h"

#define MIB_BLOCKS 256
#define TIB_BLOCKS BIT_ULL(28)
/* One leaf in 16 is in use, so all the inner nodes are, and 512 MiB of leaves. */
#define STRIDE_BLOCKS (16ULL * 128)
#define PLACES (TIB_BLOCKS / STRIDE_BLOCKS)
#define READS 100000
#define WRITES_PER_FLUSH 1000
#define CHECKPOINTS 2
/* So that the tree, and not the scheduler, is what a writer waits for. */
#define WRITE_US_PER_BLOCK 20

static struct sealed_config config;
static struct sealed_volume *volume;
static struct ramdisk_traffic disk;

static void copy_nothing(struct sealed_request *request, u32 index, void *data)
{
}

static void read_done(struct sealed_request *request, int error)
{
	check(error, "read");
}

static void submit(bool writes, u64 place)
{
	struct sealed_request request = { .block = place * STRIDE_BLOCKS,
					  .count = 1,
					  .copy = copy_nothing,
					  .done = read_done };

	if (writes)
		check(sealed_volume_write(volume, &request), "write");
	else
		sealed_volume_read(volume, &request);
}

static void flush(void)
{
	check(sealed_volume_commit(volume, SEALED_REASON_FLUSH, 0), "commit");
}

static void open_with(struct sealed_limits limits)
{
	config.limits = limits;
	check(sealed_volume_open(&config, &volume), "open");
}

static u64 counted(enum sealed_counter counter)
{
	struct sealed_status status;

	sealed_volume_status(volume, &status);
	return status.counters[counter];
}

/* With a small queue, so that the next open has next to nothing to replay. */
static void populate(void)
{
	open_with((struct sealed_limits){ .queue_entries = 1 });
	for (u64 place = 0; place < PLACES; place++)
		submit(true, place);
	flush();
	sealed_volume_close(volume);
}

static void measure_reads(const char *row, struct sealed_limits limits)
{
	u64 before;

	open_with(limits);
	for (u64 i = 0; i < PLACES; i++)
		submit(false, i * 2654435761U % PLACES);
	before = disk.requests;
	for (u32 i = 0; i < READS; i++)
		submit(false, lrand48() % PLACES);
	printf("{\"row\": \"%s\", \"figure\": %.3f}\n", row,
	       (double)(disk.requests - before) / READS);
	sealed_volume_close(volume);
}

/* A wait is counted in the blocks that are written meanwhile. */
static void measure_waits(void)
{
	u64 longest = 0;

	open_with((struct sealed_limits){ .cache_blocks = 64 * MIB_BLOCKS });
	ramdisk_slow_writes(config.disk, WRITE_US_PER_BLOCK);
	while (counted(SEALED_COUNT_CHECKPOINTS) < CHECKPOINTS) {
		for (u32 i = 0; i < WRITES_PER_FLUSH; i++) {
			u64 before = disk.written_blocks, blocks;

			submit(true, lrand48() % PLACES);
			blocks = disk.written_blocks - before;
			longest = max_t(u64, longest, blocks);
		}
		flush();
	}
	printf("{\"row\": \"Blocks written during the longest write\", \"figure\": %llu}\n",
	       longest);
	printf("{\"row\": \"Flushes that waited for a checkpoint\", \"figure\": %llu}\n",
	       counted(SEALED_COUNT_COMMITS_BY_CHECKPOINT));
	sealed_volume_close(volume);
}

int main(int argc, char **argv)
{
	const struct sealed_sizing sizing = { .features =
						      SEALED_DEFAULT_FEATURES };

	if (argc != 3)
		errx(1, "usage: scale-bench ANCHOR ANCHOR.PUB");
	config = format_in_memory(TIB_BLOCKS + TIB_BLOCKS / 10, &sizing,
				  argv[1], argv[2]);
	config.options.cleans = false;
	ramdisk_count(config.disk, &disk);
	populate();

	measure_reads("Requests a read, with the leaves in free memory",
		      (struct sealed_limits){ 0 });
	measure_reads("Requests a read, with 16 MiB to borrow",
		      (struct sealed_limits){ .max_cache_blocks =
						      80 * MIB_BLOCKS });
	measure_reads("Requests a read, with nothing to borrow",
		      (struct sealed_limits){ .cache_blocks =
						      64 * MIB_BLOCKS });
	measure_waits();
	return 0;
}
