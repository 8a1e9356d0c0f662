// SPDX-License-Identifier: GPL-2.0-or-later
/* Enclaves and their clones end, in every way, and leave nothing behind. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "esgx/ioctl.h"
#include "scenario.h"

#define PAGE ESGX_PAGE_BYTES
#define CHURN_FORKS 20
#define COPIED_PAGES 3000

/* An estimate, from every sixteenth page, of how many the monitor holds. */
static long hidden_pages(void)
{
	const u64 flags = ESGX_SECINFO_SYNC | ESGX_SECINFO_R;
	u64 secs = raw_page();
	long count = 0;

	REQUIRE(!raw_create(secs));
	for (u64 page = monitor_image.end; page < monitor_heap.start;
	     page += 16 * PAGE) {
		REQUIRE(!probe(PROBE_READ, page, 0));
		/* Only the guest's own pages can be shared. */
		if (probe_last.out == U32_MAX && page != secs &&
		    raw_share(secs, page, flags))
			count += 16;
	}
	raw_destroy(secs);
	return count;
}

/* The count of free pages misses those that each CPU keeps. */
long pages_freed(void)
{
	FILE *counters = fopen("/proc/vmstat", "r");
	char line[100];

	do
		REQUIRE(fgets(line, sizeof(line), counters));
	while (strncmp(line, "pgfree ", strlen("pgfree ")) != 0);
	fclose(counters);
	return strtol(strchr(line, ' '), NULL, 10);
}

static void kill_while_inside(void)
{
	volatile u64 *flag = map_page(MAP_SHARED);
	long hidden = hidden_pages(), freed;
	static struct esgx_enclave victim;
	pid_t child = fork();

	if (!child) {
		run_on_cpu(1);
		REQUIRE(!esgx_load(&victim, IMAGES "cloning.esgx"));
		ask(victim.threads, SUBJECT_SPIN, flag);
		_exit(1);
	}
	while (!*flag)
		REQUIRE(!waitpid(child, NULL, WNOHANG) && !usleep(1000));
	REQUIRE(hidden_pages() > hidden + HEAP_PAGES / 2);
	freed = pages_freed();
	REQUIRE(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
	REQUIRE(hidden_pages() == hidden);
	REQUIRE(pages_freed() >= freed + HEAP_PAGES);
}

static void clone_and_release(void)
{
	static struct esgx_enclave cloning;
	struct esgx_thread *thread = cloning.threads;
	long hidden = hidden_pages();
	u64 outcome;

	REQUIRE(!esgx_load(&cloning, IMAGES "cloning.esgx"));
	ask(thread, SUBJECT_KEEP, (void *)seed);
	for (int generation = 0; generation < 2; generation++) {
		outcome = ask(thread, SUBJECT_FORK, (void *)COPIED_PAGES);
		REQUIRE(!refusal(cloning.fd, ESGX_IOC_CLONE_RESULT, NULL));
		REQUIRE(ask(thread, SUBJECT_RECALL, NULL) == seed);
		if (outcome == ESGX_CLONE_CHILD) {
			ask(thread, SUBJECT_KEEP, NULL);
			_exit(0);
		}
		REQUIRE(outcome == ESGX_CLONE_PARENT);
		require_success(thread->child);
	}
	esgx_unload(&cloning);
	REQUIRE(hidden_pages() == hidden);
}

/* Stops after ECLONE, where the loader would fork. */
static void *freeze(void *data)
{
	struct esgx_thread *thread = data;

	thread->run.user_handler = 0;
	esgx_call(thread, SUBJECT_FORK, 0);
	REQUIRE(thread->run.function == ESGX_EEXIT);
	/* Only this thread can end the clone, so it must not wait for that. */
	REQUIRE(esgx_resume(thread) == -EFAULT);
	REQUIRE(thread->run.exception_vector == ESGX_GP);
	return NULL;
}

static void abandon_clones(void)
{
	static struct esgx_enclave cloning;
	struct esgx_thread *threads = cloning.threads;
	pthread_t quitter;
	pid_t child;

	REQUIRE(!esgx_load(&cloning, IMAGES "cloning.esgx"));
	ask(threads, SUBJECT_KEEP, (void *)seed);
	REQUIRE(!pthread_create(&quitter, NULL, freeze, &threads[1]));
	REQUIRE(!pthread_join(quitter, NULL));
	REQUIRE(ask(threads, SUBJECT_RECALL, NULL) == seed);

	freeze(&threads[2]);
	threads[2].metadata.token[0] ^= 1;
	REQUIRE(!refusal(cloning.fd, ESGX_IOC_CLONE_BIND,
			 &threads[2].metadata));
	child = fork();
	REQUIRE(refusal(cloning.fd, ESGX_IOC_CLONE_RESULT, NULL));
	if (!child)
		_exit(esgx_call(threads, SUBJECT_RECALL, 0) != -EFAULT);
	require_success(child);
	REQUIRE(ask(threads, SUBJECT_RECALL, NULL) == seed);
}

/* For several processes at once. */
static void churn(void)
{
	static struct esgx_enclave cloning;
	cpu_set_t anywhere;

	memset(&anywhere, 0xff, sizeof(anywhere));
	REQUIRE(!sched_setaffinity(0, sizeof(anywhere), &anywhere));
	REQUIRE(!esgx_load(&cloning, IMAGES "cloning.esgx"));
	for (int i = 0; i < CHURN_FORKS; i++) {
		u64 outcome = ask(cloning.threads, SUBJECT_FORK, (void *)100);

		if (outcome == ESGX_CLONE_CHILD)
			_exit(0);
		follow_mappings();
		require_success(cloning.threads->child);
	}
}

const struct scenario lifetime_scenarios[] = {
	{ "kill", "a process killed inside gives its enclave's pages back",
	  kill_while_inside },
	{ "clone", "clones copy on write, and give every page back",
	  clone_and_release },
	{ "abandon", "an abandoned or failed clone thaws its parent",
	  abandon_clones },
	{ "churn", NULL, churn },
	{}
};
