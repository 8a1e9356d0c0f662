// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * ageing-bench ANCHOR ANCHOR.PUB MIB [TRACE]: ages a full volume with 5% spare in
 * memory, and prints a line of JSON for each workload with the disk's traffic. Those
 * counts do not depend on this machine's speed, since writers wait for the cleaner.
 */
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench/engine/format.h"
#include "bench/engine/ramdisk.h"
#include "bench/replay/trace.h"

#define WRITES_PER_FLUSH 1000
#define SEQUENTIAL_BLOCKS 32
/* A row that sustains a load writes the spare so many times. */
#define SPARES 4

static struct sealed_config config;
static struct sealed_volume *volume;
static struct sealed_shape shape;
static struct ramdisk_traffic disk;
/* What the same load asks of a disk under dm-crypt. */
static struct {
	u64 requests, blocks, writes;
} load;
static u64 moved, commits;

static struct sealed_status status_now(void)
{
	struct sealed_status status;

	sealed_volume_status(volume, &status);
	return status;
}

static void flush(void)
{
	check(sealed_volume_commit(volume, SEALED_REASON_FLUSH, 0), "commit");
}

static void copy_nothing(struct sealed_request *request, u32 index, void *data)
{
}

static void read_done(struct sealed_request *request, int error)
{
	check(error, "read");
}

static void submit(bool writes, u64 block, u64 count)
{
	struct sealed_request request = { .block = block,
					  .count = count,
					  .copy = copy_nothing,
					  .done = read_done };

	load.requests++;
	load.blocks += count;
	if (!writes) {
		sealed_volume_read(volume, &request);
		return;
	}
	check(sealed_volume_write(volume, &request), "write");
	if (++load.writes % WRITES_PER_FLUSH == 0)
		flush();
}

/* Without a @row, it only starts the counts again. */
static void report(const char *state, const char *row)
{
	struct sealed_status status;

	flush();
	status = status_now();
	if (row)
		printf("{\"state\": \"%s\", \"row\": \"%s\", \"requests\": %llu, \"blocks\": %llu, \"disk_requests\": %llu, \"disk_blocks\": %llu, \"moved\": %llu, \"commits\": %llu, \"scattered\": %llu, \"size\": %llu}\n",
		       state, row, load.requests, load.blocks,
		       (u64)disk.requests, (u64)disk.blocks,
		       status.counters[SEALED_COUNT_MOVED] - moved,
		       status.counters[SEALED_COUNT_COMMITS] - commits,
		       status.scattered_blocks, shape.size_blocks);
	fflush(stdout);
	moved = status.counters[SEALED_COUNT_MOVED];
	commits = status.counters[SEALED_COUNT_COMMITS];
	memset(&load, 0, sizeof(load));
	disk.requests = 0;
	disk.blocks = 0;
}

static void go_through(bool writes)
{
	for (u64 block = 0; block < shape.size_blocks;
	     block += SEQUENTIAL_BLOCKS)
		submit(writes, block, SEQUENTIAL_BLOCKS);
}

static void write_at_random(u64 blocks, u64 count, u64 alignment)
{
	u64 places = (shape.size_blocks - count) / alignment + 1;

	for (u64 done = 0; done < blocks; done += count)
		submit(true, lrand48() % places * alignment, count);
}

/* Zipf's law with an exponent of 1, and the hot blocks all over the volume. */
static void write_skewed(u64 blocks)
{
	while (blocks--) {
		u64 rank = (u64)pow((double)shape.size_blocks, drand48());

		submit(true, rank * 2654435761U % shape.size_blocks, 1);
	}
}

static void replay(const char *path)
{
	struct trace trace;

	trace_load(&trace, path);
	trace_align(&trace);
	trace_compact(&trace);
	for (size_t i = 0; i < trace.count; i++) {
		const struct request *request = &trace.requests[i];
		u64 count = min_t(u64, request->size / BLOCK_BYTES,
				  SEALED_MAX_REQUEST_BLOCKS);

		submit(request->write,
		       request->offset / BLOCK_BYTES %
			       (shape.size_blocks - SEALED_MAX_REQUEST_BLOCKS),
		       count);
	}
	free(trace.requests);
}

static void defrag(const char *state)
{
	check(sealed_volume_defrag(volume, 0), "defrag");
	while (status_now().defragging)
		usleep(10000);
	load.blocks = shape.size_blocks;
	report(state, "defrag");
}

static void read_through(const char *state)
{
	go_through(false);
	report(state, "Sequential read");
}

static void sustain(u64 count, u64 alignment)
{
	char row[64];

	write_at_random(shape.spare_blocks, count, alignment);
	report(NULL, NULL);
	write_at_random(SPARES * shape.spare_blocks, count, alignment);
	snprintf(row, sizeof(row), "%llu KiB random write%s", count * 4,
		 alignment < count ? ", not aligned" : "");
	report("Aged", row);
}

static void age(void)
{
	write_at_random(2 * shape.size_blocks, 1, 1);
	report(NULL, NULL);
}

static void measure_aged(const char *trace)
{
	age();
	read_through("Aged");
	sustain(1, 1);
	go_through(true);
	report("Aged", "Sequential write");
	sustain(1, 1);
	write_skewed(SPARES * shape.spare_blocks);
	report("Aged", "4 KiB skewed write");

	defrag("Aged");
	read_through("Cleaned");
	write_at_random(shape.spare_blocks / 2, 1, 1);
	report("Cleaned", "4 KiB random write, half the spare");
	defrag("After that burst");
	go_through(true);
	report("Cleaned", "Sequential write");

	for (u64 count = 2; count <= SEQUENTIAL_BLOCKS; count *= 2) {
		sustain(count, count);
		sustain(count, 1);
	}
	if (trace) {
		replay(trace);
		report("Aged", "Block trace");
	}
	read_through("After all those");
}

static void set_cleaning(bool cleans)
{
	config.options.cleans = cleans;
	sealed_volume_set_options(volume, &config.options);
}

int main(int argc, char **argv)
{
	const struct sealed_sizing sizing = { SEALED_SPARE_PERCENT, 5,
					      SEALED_POLICY_COMMIT,
					      SEALED_DEFAULT_FEATURES };
	long mib = argc == 4 || argc == 5 ? strtol(argv[3], NULL, 10) : 0;

	if (mib < 64)
		errx(1, "usage: ageing-bench ANCHOR ANCHOR.PUB MIB [TRACE]");
	config = format_in_memory(mib * 256 * 110 / 100, &sizing, argv[1],
				  argv[2]);
	ramdisk_count(config.disk, &disk);
	check(sealed_volume_open(&config, &volume), "open");
	shape = status_now().anchored.shape;
	go_through(true);
	measure_aged(argv[4]);

	set_cleaning(false);
	age();
	read_through("Aged with no cleaner");
	set_cleaning(true);
	defrag("Aged with no cleaner");
	read_through("That, cleaned");
	sealed_volume_close(volume);
	return 0;
}
