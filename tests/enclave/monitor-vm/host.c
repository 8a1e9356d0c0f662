// SPDX-License-Identifier: GPL-2.0-or-later
/* Attacks of the emulated SEV-SNP machine's host that need the right moment. */
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

#define ATTACK_PORT 0x5e0
#define WITHHELD_CLOCKS (CLOCKS_PER_SEC / 2)

static void attack(const char *line)
{
	int ports = open("/dev/port", O_WRONLY);

	for (; *line; line++)
		REQUIRE(pwrite(ports, line, 1, ATTACK_PORT) == 1);
	close(ports);
}

static void *spin(void *flag)
{
	run_on_cpu(1);
	REQUIRE(ask(subject.threads, SUBJECT_SPIN, flag));
	return NULL;
}

/* Nothing but the monitor's flush can get the thread out of its enclave. */
static void unmap_without_interrupts(void)
{
	volatile u64 *flag = map_page(MAP_PRIVATE);
	pthread_t spinner;

	REQUIRE(!pthread_create(&spinner, NULL, spin, (void *)flag));
	while (!*flag)
		;
	attack("withhold\n");
	for (clock_t start = clock(); clock() - start < WITHHELD_CLOCKS;)
		;
	REQUIRE(!madvise((void *)flag, ESGX_PAGE_BYTES, MADV_DONTNEED));
	REQUIRE(!pthread_join(spinner, NULL));
	attack("none\n");
}

static void fail_to_move_pages(void)
{
	const char *const failures[] = { "fail-take\n", "fail-take-below\n" };
	u64 page;

	/* The last but one, which no other scenario needs. */
	do
		page = raw_page();
	while ((page / ESGX_PAGE_BYTES + 2) % PROBE_ARENA_PAGES);
	for (size_t i = 0; i < ARRAY_SIZE(failures); i++) {
		attack(failures[i]);
		REQUIRE(raw_create(page) == ESGX_ERROR(ESGX_PAGE_NOT_TAKEN));
		REQUIRE(!probe(PROBE_WRITE, page, 1) && peek(page) == 1);
	}
	REQUIRE(!raw_create(page));
	attack("fail-return\n");
	REQUIRE(raw_call(ESGX_CALL_EDESTROY, page, 0, 0) ==
		ESGX_ERROR(ESGX_PAGE_STRANDED));
	REQUIRE(raw_create(page) == ESGX_FAULT(ESGX_PF));
	REQUIRE(svsm_validate(page));
}

static void strand_a_page(void)
{
	static struct esgx_enclave victim;
	long freed;

	REQUIRE(!esgx_load(&victim, IMAGES "cloning.esgx"));
	attack("fail-return\n");
	freed = pages_freed();
	esgx_unload(&victim);
	REQUIRE(pages_freed() < freed + HEAP_PAGES / 2);
}

/* The machine should halt at the last step. */
static void rewind_page(void)
{
	u64 secs = raw_page(), page = raw_page(), scratch = raw_page();

	REQUIRE(!raw_create(secs) && !raw_add(secs, RAW_BASE, scratch, page));
	attack("record\n");
	*(u64 *)raw_pointer(scratch) = SUBJECT_MARK;
	REQUIRE(!raw_call(ESGX_CALL_EDBGWR, scratch, page, 0));
	attack("rewind\n");
	/* Linux is in league with the host, and cannot make the page valid. */
	REQUIRE(svsm_validate(page) && svsm_validate(page | SVSM_VALIDATE));
	raw_call(ESGX_CALL_EDBGRD, scratch, page, 0);
}

static void move_flags(void)
{
	ask(subject.threads, SUBJECT_FLAGS, NULL);
}

const struct scenario host_scenarios[] = {
	{ "withhold", NULL, unmap_without_interrupts },
	{ "failures", NULL, fail_to_move_pages },
	{ "strand", NULL, strand_a_page },
	{ "rewind", NULL, rewind_page },
	{ "flags", NULL, move_flags },
	{}
};
