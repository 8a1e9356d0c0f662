// SPDX-License-Identifier: GPL-2.0-or-later
/* Replays a block trace on a device. README.md is the manual. */

#include <err.h>
#include <popt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "blocks.h"
#include "player.h"

#define PIECE_BYTES (128 << 10)

enum mode {
	REPLAY = 1,
	PREFILL,
	CHECK,
	DESCRIBE
};

static struct {
	int mode, depth, compact, verify, no_final_flush, progress;
	long long flush_every, requests, seed;
} options = { .mode = REPLAY, .depth = 32, .requests = MAX_REQUESTS };

/* clang-format off */
static const struct poptOption option_table[] = {
	{ "depth", 0, POPT_ARG_INT, &options.depth, 0,
	  "requests in flight (default 32)", "N" },
	{ "flush-every", 0, POPT_ARG_LONGLONG, &options.flush_every, 0,
	  "flush after every N writes (default 0: only at the end)", "N" },
	{ "no-final-flush", 0, POPT_ARG_NONE, &options.no_final_flush, 0,
	  "leave the last writes unflushed", NULL },
	{ "requests", 0, POPT_ARG_LONGLONG, &options.requests, 0,
	  "stop after the first N requests", "N" },
	{ "compact", 0, POPT_ARG_NONE, &options.compact, 0,
	  "close the gaps in the trace, to fit a small device", NULL },
	{ "seed", 0, POPT_ARG_LONGLONG, &options.seed, 0,
	  "chooses the contents (default 0)", "N" },
	{ "verify", 0, POPT_ARG_NONE, &options.verify, 0,
	  "compare each read with what this run wrote", NULL },
	{ "progress", 0, POPT_ARG_NONE, &options.progress, 0,
	  "print \"flushed N\" when the first N requests are durable", NULL },
	{ "prefill", 0, POPT_ARG_VAL, &options.mode, PREFILL,
	  "only write the blocks that the trace reads before it writes them", NULL },
	{ "check", 0, POPT_ARG_VAL, &options.mode, CHECK,
	  "only read: find after how many requests the device was left", NULL },
	{ "describe", 0, POPT_ARG_VAL, &options.mode, DESCRIBE,
	  "only print what the trace holds; takes no device", NULL },
	POPT_AUTOHELP POPT_TABLEEND
};
/* clang-format on */

struct replay {
	struct trace trace;
	struct player *player;
	struct block_index index;
	uint32_t *versions; /* by rank in @index */
	size_t flushes;
	uint64_t expected[BLOCK_BYTES / sizeof(uint64_t)];
};

static uint32_t *versions_of(struct replay *replay, struct request request)
{
	return replay->versions + index_rank(&replay->index, request.offset);
}

static bool holds(struct replay *replay, const char *block, uint64_t offset,
		  uint32_t version)
{
	block_fill(replay->expected, options.seed, offset, version);
	return !memcmp(block, replay->expected, BLOCK_BYTES);
}

static void verify_read(void *context, struct request request, const char *data)
{
	const uint32_t *version = versions_of(context, request);

	for (size_t at = 0; at < request.size; at += BLOCK_BYTES, version++)
		if (*version != VERSION_NONE &&
		    !holds(context, data + at, request.offset + at, *version))
			errx(EXIT_MISMATCH,
			     "the block at %ju is not what request %u wrote",
			     (uintmax_t)(request.offset + at), *version);
}

static void issue(struct replay *replay, struct request request,
		  uint32_t version)
{
	char *buffer = player_prepare(replay->player, request);
	uint32_t *versions = versions_of(replay, request);

	for (size_t at = 0; request.write && at < request.size;
	     at += BLOCK_BYTES) {
		block_fill(buffer + at, options.seed, request.offset + at,
			   version);
		*versions++ = version;
	}
	player_submit(replay->player);
}

static void flush(struct replay *replay, size_t requests_done)
{
	player_flush(replay->player);
	replay->flushes++;
	if (options.progress)
		fprintf(stderr, "flushed %zu\n", requests_done);
}

static void play(struct replay *replay)
{
	long long writes = 0;

	for (size_t i = 0; i < replay->trace.count; i++) {
		struct request request = replay->trace.requests[i];

		issue(replay, request, i + 1);
		if (request.write && ++writes == options.flush_every) {
			flush(replay, i + 1);
			writes = 0;
		}
	}
	if (writes && !options.no_final_flush)
		flush(replay, replay->trace.count);
	player_drain(replay->player);
}

/* Reads every touched block, or writes those that are marked for prefill. */
static void sweep(struct replay *replay, bool write)
{
	const uint32_t *version = replay->versions;

	for (size_t i = 0; i < replay->index.run_count; i++) {
		const struct run *run = &replay->index.runs[i];
		struct request piece = { .write = write };

		for (uint64_t block = run->start; block < run->end; block++) {
			bool wanted = !write || *version++ == VERSION_PREFILL;

			if (wanted && !piece.size)
				piece.offset = block * BLOCK_BYTES;
			piece.size += wanted * BLOCK_BYTES;
			if (piece.size && (!wanted || block + 1 == run->end ||
					   piece.size == PIECE_BYTES)) {
				issue(replay, piece, VERSION_PREFILL);
				piece.size = 0;
			}
		}
	}
	player_drain(replay->player);
}

static void prefill(struct replay *replay)
{
	for (size_t i = 0; i < replay->trace.count; i++) {
		struct request request = replay->trace.requests[i];
		uint32_t *version = versions_of(replay, request);

		for (size_t n = request.size / BLOCK_BYTES; n--; version++)
			if (*version == VERSION_NONE)
				*version = request.write ? i + 1 :
							   VERSION_PREFILL;
	}
	sweep(replay, true);
	flush(replay, 0);
}

static void note_versions(void *context, struct request request,
			  const char *data)
{
	uint32_t *version = versions_of(context, request);

	for (size_t at = 0; at < request.size; at += BLOCK_BYTES, version++) {
		uint32_t claimed = block_claimed_version(data + at);

		if (claimed != VERSION_PREFILL &&
		    holds(context, data + at, request.offset + at, claimed))
			*version = claimed;
	}
}

/* The newest write on the device says how far the replay must have come. */
static uint32_t check(struct replay *replay)
{
	uint32_t *model = allocate(replay->index.units, sizeof(*model));
	uint64_t wrong = 0;
	uint32_t newest = 0;

	sweep(replay, false);
	for (uint64_t i = 0; i < replay->index.units; i++)
		if (replay->versions[i] > newest)
			newest = replay->versions[i];
	for (size_t i = 0; i < newest && i < replay->trace.count; i++) {
		struct request request = replay->trace.requests[i];
		uint64_t rank = index_rank(&replay->index, request.offset);

		for (size_t n = request.size / BLOCK_BYTES;
		     request.write && n--;)
			model[rank++] = i + 1;
	}
	for (uint64_t i = 0; i < replay->index.units; i++)
		wrong += model[i] != replay->versions[i];
	free(model);
	if (wrong)
		errx(EXIT_MISMATCH,
		     "the device has request %u, but %ju blocks are not as they were at that point",
		     newest, (uintmax_t)wrong);
	return newest;
}

static void describe(const struct trace *trace)
{
	uintmax_t count[2] = { 0 }, bytes[2] = { 0 };

	for (size_t i = 0; i < trace->count; i++) {
		count[trace->requests[i].write]++;
		bytes[trace->requests[i].write] += trace->requests[i].size;
	}
	printf("{\"format\": \"%s\", \"reads\": %ju, \"read_bytes\": %ju, "
	       "\"writes\": %ju, \"write_bytes\": %ju, \"ignored\": %zu, "
	       "\"span_bytes\": %ju, \"shift_sectors\": %u",
	       trace->format, count[0], bytes[0], count[1], bytes[1],
	       trace->ignored, (uintmax_t)trace_span(trace),
	       trace->shift_sectors);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void run(struct replay *replay, const char *device)
{
	bool checking = options.mode == CHECK;
	player_check *on_read = options.verify ? verify_read : NULL;
	uint64_t span = trace_span(&replay->trace);
	uint32_t newest = 0;
	double seconds;

	replay->player = player_open(device, !checking, options.depth,
				     checking ? note_versions : on_read,
				     replay);
	if (player_device_bytes(replay->player) < span)
		errx(EXIT_DEVICE,
		     "%s has %ju bytes, but the trace spans %ju: use a larger device%s",
		     device, (uintmax_t)player_device_bytes(replay->player),
		     (uintmax_t)span, options.compact ? "" : ", or --compact");
	index_build(&replay->index, &replay->trace, BLOCK_BYTES);
	replay->versions = allocate(replay->index.units, sizeof(uint32_t));

	seconds = now();
	if (checking)
		newest = check(replay);
	else if (options.mode == PREFILL)
		prefill(replay);
	else
		play(replay);
	seconds = now() - seconds;

	describe(&replay->trace);
	printf(", \"flushes\": %zu, \"seconds\": %.6f", replay->flushes,
	       seconds);
	if (checking)
		printf(", \"last_write\": %u", newest);
	player_close(replay->player);
	free(replay->versions);
	free(replay->index.runs);
}

int main(int argc, const char **argv)
{
	poptContext popt = poptGetContext(NULL, argc, argv, option_table, 0);
	struct replay replay = { 0 };
	const char *path, *device;
	int error;

	poptSetOtherOptionHelp(popt, "[OPTION...] TRACE DEVICE");
	error = poptGetNextOpt(popt);
	if (error < -1)
		errx(EXIT_INPUT, "%s: %s; see --help", poptBadOption(popt, 0),
		     poptStrerror(error));
	path = poptGetArg(popt);
	device = options.mode == DESCRIBE ? "" : poptGetArg(popt);
	if (!path || !device || poptPeekArg(popt))
		errx(EXIT_INPUT,
		     "name a trace and a device, or --describe and a trace; see --help");
	if (options.depth < 1 || options.depth > MAX_DEPTH)
		errx(EXIT_INPUT, "--depth must be from 1 to %d", MAX_DEPTH);
	if (options.requests < 1 || options.flush_every < 0)
		errx(EXIT_INPUT,
		     "--requests must be at least 1, and --flush-every at least 0");

	trace_load(&replay.trace, path);
	trace_align(&replay.trace);
	if (replay.trace.count > (size_t)options.requests)
		replay.trace.count = options.requests;
	if (options.compact)
		trace_compact(&replay.trace);
	if (options.mode == DESCRIBE)
		describe(&replay.trace);
	else
		run(&replay, device);
	puts("}");
	free(replay.trace.requests);
	poptFreeContext(popt);
	return 0;
}
