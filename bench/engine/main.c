// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * engine-bench ANCHOR ANCHOR.PUB REPEATS: times the engine and the bare cipher
 * in turn, and prints one line of JSON for each run.
 *
 * A run on N threads is confined to N CPUs, with the engine's own tasks, so
 * that their work counts against it. A shared machine's speed drifts within a
 * second, so the turns are short, and those tasks pause during the cipher's.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "subject.h"

#define MAX_THREADS 2
#define TURN_BLOCKS (VOLUME_BLOCKS / 16)
#define SHARE_BLOCKS 256

struct workload {
	const char *name;
	bool writes, random;
	u32 request_blocks;
};

/* The first fills the volume for the rest. */
static const struct workload workloads[] = {
	{ "sequential write", true, false, LARGE_REQUEST_BLOCKS },
	{ "sequential read", false, false, LARGE_REQUEST_BLOCKS },
	{ "random read", false, true, 1 },
	{ "random write", true, true, 1 },
};

struct worker {
	_Alignas(64) struct buffers buffers;
	pthread_t thread;
	struct turn *turn;
};

/* Threads take its blocks in shares, so that none is idle while another works. */
struct turn {
	const struct subject *subject;
	const struct workload *workload;
	_Atomic u64 next;
	u64 end;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	const struct subject *subject = worker->turn->subject;
	const struct workload *workload = worker->turn->workload;
	u32 count = workload->request_blocks;
	unsigned int seed = random();
	u64 first;

	while ((first = atomic_fetch_add(&worker->turn->next, SHARE_BLOCKS)) <
	       worker->turn->end)
		for (u32 i = 0; i < SHARE_BLOCKS; i += count)
			(workload->writes ? subject->write : subject->read)(
				&worker->buffers,
				workload->random ?
					(u64)rand_r(&seed) % VOLUME_BLOCKS :
					first + i,
				count);
	return NULL;
}

static void confine(const cpu_set_t *allowed, int cpus)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	for (int cpu = 0; cpu < CPU_SETSIZE && CPU_COUNT(&set) < cpus; cpu++)
		if (CPU_ISSET(cpu, allowed))
			CPU_SET(cpu, &set);
	if (CPU_COUNT(&set) < cpus)
		errx(1, "this benchmark needs %d CPUs", cpus);
	check(sched_setaffinity(0, sizeof(set), &set) ? -errno : 0, "affinity");
}

/* Returns microseconds. The turn that ends the volume flushes. */
static u64 take_turn(const struct subject *subject,
		     const struct workload *workload, int threads, u64 first,
		     u64 blocks)
{
	static struct worker workers[MAX_THREADS];
	struct turn turn = { subject, workload, first, first + blocks };
	u64 start_us = sealed_clock_us();

	subject->resume();
	for (int i = 0; i < threads; i++) {
		workers[i].turn = &turn;
		check(-pthread_create(&workers[i].thread, NULL, work,
				      &workers[i]),
		      "thread");
	}
	for (int i = 0; i < threads; i++)
		pthread_join(workers[i].thread, NULL);
	if (turn.end == VOLUME_BLOCKS)
		subject->flush();
	subject->pause();
	return sealed_clock_us() - start_us;
}

static void compare(const struct subject *engine, const struct subject *cipher,
		    int threads)
{
	engine->begin();
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		const struct workload *workload = &workloads[i];
		u64 engine_us = 0, cipher_us = 0;

		for (u64 at = 0; at < VOLUME_BLOCKS; at += TURN_BLOCKS) {
			engine_us += take_turn(engine, workload, threads, at,
					       TURN_BLOCKS);
			cipher_us += take_turn(cipher, workload, threads, at,
					       TURN_BLOCKS);
		}
		printf("{\"workload\": \"%s\", \"request_bytes\": %u, \"threads\": %d, \"blocks\": %d, \"engine_us\": %llu, \"cipher_us\": %llu}\n",
		       workload->name,
		       workload->request_blocks * SEALED_BLOCK_BYTES, threads,
		       VOLUME_BLOCKS, engine_us, cipher_us);
	}
	engine->end();
}

/*
 * On all CPUs, so that with one thread a holder seldom loses its own. With more, what
 * the lock guards must also move from one CPU's cache to another's.
 */
static void time_locks(const struct subject *engine, int threads)
{
	engine->begin();
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		struct lock_times times;

		locks_start_timing(engine_mutex());
		take_turn(engine, &workloads[i], threads, 0, VOLUME_BLOCKS);
		times = locks_stop_timing();
		printf("{\"workload\": \"%s\", \"threads\": %d, \"blocks\": %d, \"mutex_ns\": %llu, \"locked_ns\": %llu}\n",
		       workloads[i].name, threads, VOLUME_BLOCKS,
		       times.mutex_ns, times.any_ns);
	}
	engine->end();
}

int main(int argc, char **argv)
{
	const struct subject *engine, *cipher;
	cpu_set_t allowed;
	long repeats = argc == 4 ? strtol(argv[3], NULL, 10) : 0;

	if (repeats < 1)
		errx(1, "usage: engine-bench ANCHOR ANCHOR.PUB REPEATS");
	check(sched_getaffinity(0, sizeof(allowed), &allowed) ? -errno : 0,
	      "affinity");
	engine = engine_subject(argv[1], argv[2]);
	cipher = cipher_subject();

	while (repeats--) {
		for (int threads = 1; threads <= MAX_THREADS; threads++) {
			confine(&allowed, threads);
			compare(engine, cipher, threads);
		}
		for (int threads = 1; threads <= MAX_THREADS; threads++)
			time_locks(engine, threads);
	}
	return 0;
}
