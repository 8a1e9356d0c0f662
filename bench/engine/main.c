// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * engine-bench ANCHOR ANCHOR.PUB REPEATS: times the engine and the bare cipher
 * in turn, and prints one line of JSON for each run.
 *
 * A run on N threads is confined to N CPUs, with the engine's own tasks, so
 * that their work counts against it.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "subject.h"

#define MAX_THREADS 2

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
	const struct subject *subject;
	const struct workload *workload;
	u64 first, blocks;
};

static void *work(void *argument)
{
	struct worker *worker = argument;
	const struct workload *workload = worker->workload;
	u32 count = workload->request_blocks;
	unsigned int seed = sealed_clock_us() + worker->first;

	for (u64 done = 0; done < worker->blocks; done += count) {
		u64 offset = workload->random ? rand_r(&seed) % worker->blocks :
						done;

		(workload->writes ? worker->subject->write :
				    worker->subject->read)(
			&worker->buffers, worker->first + offset, count);
	}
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

/* Returns microseconds for as many blocks as the volume has. */
static u64 run(const struct subject *subject, const struct workload *workload,
	       int threads)
{
	static struct worker workers[MAX_THREADS];
	u64 start_us = sealed_clock_us();

	for (int i = 0; i < threads; i++) {
		workers[i].subject = subject;
		workers[i].workload = workload;
		workers[i].blocks = VOLUME_BLOCKS / threads;
		workers[i].first = i * workers[i].blocks;
		check(-pthread_create(&workers[i].thread, NULL, work,
				      &workers[i]),
		      "thread");
	}
	for (int i = 0; i < threads; i++)
		pthread_join(workers[i].thread, NULL);
	subject->flush();
	return sealed_clock_us() - start_us;
}

static void compare(const struct subject *engine, const struct subject *cipher,
		    int threads)
{
	engine->begin();
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		const struct workload *workload = &workloads[i];
		u64 engine_us = run(engine, workload, threads);
		u64 cipher_us = run(cipher, workload, threads);

		printf("{\"workload\": \"%s\", \"request_bytes\": %u, \"threads\": %d, \"blocks\": %d, \"engine_us\": %llu, \"cipher_us\": %llu}\n",
		       workload->name,
		       workload->request_blocks * SEALED_BLOCK_BYTES, threads,
		       VOLUME_BLOCKS, engine_us, cipher_us);
	}
	engine->end();
}

/* One thread beside the engine's tasks, so that a holder seldom loses its CPU. */
static void time_locks(const struct subject *engine)
{
	engine->begin();
	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		struct lock_times times;

		locks_start_timing(engine_mutex());
		run(engine, &workloads[i], 1);
		times = locks_stop_timing();
		printf("{\"workload\": \"%s\", \"blocks\": %d, \"mutex_ns\": %llu, \"locked_ns\": %llu}\n",
		       workloads[i].name, VOLUME_BLOCKS, times.mutex_ns,
		       times.any_ns);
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
		time_locks(engine);
	}
	return 0;
}
