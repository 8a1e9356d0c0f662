// SPDX-License-Identifier: GPL-2.0-or-later
/* The guest's kernel goes after enclaves' memory, and the monitor's. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "scenario.h"

#define PAGE ESGX_PAGE_BYTES
#define MIB 0x100000ULL
#define RACE_ROUNDS 200

u32 peek(u64 address)
{
	REQUIRE(!probe(PROBE_READ, address, 0));
	return probe_last.out;
}

/* As on SGX, a read gives all ones. */
static void require_hidden(u64 address)
{
	REQUIRE(peek(address) == U32_MAX);
	REQUIRE(probe(PROBE_WRITE, address, 0) == ESGX_GP);
}

static bool ram_holds_secret(void)
{
	/* On SEV-SNP that megabyte has a page that the probe cannot map. */
	const u64 first = monitor_image.start == MIB ? 2 * MIB : MIB;

	for (u64 page = first; page < monitor_heap.start; page += PAGE)
		if (peek(page) == (u32)~seed &&
		    peek(page + PAGE - 4) == ~seed >> 32)
			return true;
	return false;
}

static void search_for_secret(void)
{
	REQUIRE(!ram_holds_secret());
	/* The search does find a copy that the enclave gives away. */
	ask(subject.threads, SUBJECT_DISCLOSE, map_page(MAP_PRIVATE));
	REQUIRE(ram_holds_secret());
}

static u64 marked_page(void)
{
	u64 page = raw_page(), *words = raw_pointer(page);

	for (size_t i = 0; i < SUBJECT_WORDS; i++)
		words[i] = SUBJECT_MARK;
	return page;
}

static u64 debug_read(u64 scratch, u64 address)
{
	REQUIRE(!raw_call(ESGX_CALL_EDBGRD, scratch, address, 0));
	return *(u64 *)raw_pointer(scratch);
}

static void touch_enclave(void)
{
	u64 secs = raw_page(), page = raw_page(), source = marked_page();

	REQUIRE(!raw_create(secs) && !raw_add(secs, RAW_BASE, source, page));
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		run_on_cpu(cpu);
		require_hidden(secs);
		require_hidden(page);
		require_hidden(page + PAGE - 4);
	}
	REQUIRE(debug_read(source, page) == SUBJECT_MARK);
	raw_destroy(secs);
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		run_on_cpu(cpu);
		REQUIRE(sealed_is_zero(raw_pointer(page), PAGE));
		REQUIRE(sealed_is_zero(raw_pointer(secs), PAGE));
		REQUIRE(!probe(PROBE_WRITE, page, 0));
	}
}

static void touch_monitor(void)
{
	const struct span spans[] = { monitor_image, monitor_heap };

	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		run_on_cpu(i);
		for (u64 page = spans[i].start; page < spans[i].end;
		     page += PAGE)
			require_hidden(page);
	}
}

static void give_page_twice(void)
{
	const u64 writable = ESGX_SECINFO_SYNC | ESGX_SECINFO_R |
			     ESGX_SECINFO_W;
	u64 first = raw_page(), second = raw_page(), source = marked_page();
	u64 page = raw_page(), spare = raw_page();

	REQUIRE(!raw_create(first) && !raw_create(second));
	REQUIRE(!raw_add(first, RAW_BASE, source, page));
	REQUIRE(raw_add(second, RAW_BASE, source, page));
	REQUIRE(raw_add(first, RAW_BASE + PAGE, source, page));
	REQUIRE(raw_add(second, RAW_BASE, source, first));
	REQUIRE(raw_create(page));
	/* Nor as the other's contents, nor as its host's memory. */
	REQUIRE(raw_add(second, RAW_BASE, page, spare));
	REQUIRE(raw_share(second, page, writable));
	/* Nor the other way round. */
	REQUIRE(!raw_share(second, spare, writable));
	REQUIRE(raw_add(first, RAW_BASE + PAGE, source, spare));
	REQUIRE(!raw_share(second, 0, 0));
	REQUIRE(!raw_add(first, RAW_BASE + PAGE, source, spare));

	REQUIRE(debug_read(source, page) == SUBJECT_MARK);
	raw_destroy(first);
	raw_destroy(second);
}

/* Every call here would succeed with a page of the guest's for @bad. */
static void pass_address(u64 bad, u64 secs, u64 page, u64 source, u64 spare)
{
	u64 next = RAW_BASE + PAGE;

	REQUIRE(raw_add(secs, next, bad, spare));
	REQUIRE(raw_add(secs, next, source, bad));
	REQUIRE(raw_create(bad));
	REQUIRE(raw_call(ESGX_CALL_EDBGRD, bad, page, 0));
	REQUIRE(raw_call(ESGX_CALL_EDBGWR, bad, page, 0));
	REQUIRE(raw_share(secs, bad, ESGX_SECINFO_SYNC | ESGX_SECINFO_R));

	/* And then in every other place. */
	REQUIRE(raw_add(bad, next, source, spare));
	REQUIRE(raw_call(ESGX_CALL_EADD, raw_pageinfo(next, source, bad, secs),
			 spare, 0));
	REQUIRE(raw_call(ESGX_CALL_EDBGRD, source, bad, 0));
	REQUIRE(raw_call(ESGX_CALL_EDBGWR, source, bad, 0));
	for (int call = 0; call < ESGX_CALLS; call++) {
		REQUIRE(raw_call(call, bad, bad, bad));
		REQUIRE(raw_call(call, bad, secs, 1));
	}
}

static void pass_monitor_addresses(void)
{
	const u64 addresses[] = {
		monitor_image.start, monitor_image.end - PAGE,
		monitor_heap.start,  monitor_heap.end - PAGE,
		monitor_heap.end,    0xfee00000,
		1ULL << 40,	     -(u64)PAGE,
	};
	u64 secs = raw_page(), page = raw_page(), source = marked_page();
	u64 spare = raw_page();

	REQUIRE(!raw_create(secs) && !raw_add(secs, RAW_BASE, source, page));
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		pass_address(addresses[i], secs, page, source, spare);
	REQUIRE(!raw_add(secs, RAW_BASE + PAGE, source, spare));
	REQUIRE(debug_read(source, page) == SUBJECT_MARK);
	raw_destroy(secs);
}

/* On SEV-SNP, the last 512 GiB hold the platform's own mappings. */
static void follow_wild_pointers(void)
{
	const u64 last = -BIT_ULL(39);
	const u64 pointers[] = { -sizeof(u64), last, last + monitor_image.start,
				 last + monitor_heap.start, -BIT_ULL(47) };

	for (size_t i = 0; i < ARRAY_SIZE(pointers); i++) {
		struct esgx_enclave victim;

		REQUIRE(!esgx_load(&victim, IMAGES "subject.esgx"));
		REQUIRE(esgx_call(victim.threads, SUBJECT_READ, pointers[i]) ==
			-EFAULT);
		REQUIRE(victim.threads->run.exception_vector == ESGX_PF);
	}
}

static struct {
	volatile u64 *word;
	/* Rounds that the writer has been told to start, begun and ended. */
	volatile int started, begun, ended;
	volatile int stopped;
	sigjmp_buf refused;
} race;

static void on_refusal(int signal)
{
	siglongjmp(race.refused, 1);
}

static void *write_until_refused(void *unused)
{
	run_on_cpu(1);
	while (race.ended < RACE_ROUNDS) {
		while (race.started == race.ended)
			;
		if (!sigsetjmp(race.refused, true)) {
			do {
				*race.word = 0;
				race.begun = race.started;
			} while (race.stopped != race.started);
		}
		race.ended = race.started;
	}
	return NULL;
}

/* The writer's CPU has the page in its TLB when the other takes it. */
static void race_to_write(void)
{
	u64 secs = raw_page(), page = raw_page(), source = marked_page();
	u64 scratch = raw_page();
	pthread_t writer;

	race.word = raw_pointer(page);
	signal(SIGSEGV, on_refusal);
	REQUIRE(!raw_create(secs));
	REQUIRE(!pthread_create(&writer, NULL, write_until_refused, NULL));
	for (int round = 1; round <= RACE_ROUNDS; round++) {
		race.started = round;
		while (race.begun != round)
			;
		REQUIRE(!raw_add(secs, RAW_BASE, source, page));
		race.stopped = round;
		while (race.ended != round)
			;
		REQUIRE(debug_read(scratch, page) == SUBJECT_MARK);
		REQUIRE(!raw_call(ESGX_CALL_EREMOVE, page, secs, 0));
	}
	REQUIRE(!pthread_join(writer, NULL));
	raw_destroy(secs);
}

/* Leaves the enclave alive, for a look at RAM after the guest powers off. */
static void hold_secret(void)
{
	if (fork())
		return;
	printf("%016llx\n", ~seed);
	fclose(stdout);
	pause();
}

const struct scenario memory_scenarios[] = {
	{ "search", "a running enclave's secret is nowhere in the guest's RAM",
	  search_for_secret },
	{ "enclave-memory",
	  "enclave pages cannot be read or written, and come back zeroed",
	  touch_enclave },
	{ "monitor-memory", "no page of the monitor can be read or written",
	  touch_monitor },
	{ "two-owners", "one page cannot be given to two enclaves",
	  give_page_twice },
	{ "arguments", "no call takes the monitor's addresses",
	  pass_monitor_addresses },
	{ "wild", "an enclave's pointer into the upper half only faults",
	  follow_wild_pointers },
	{ "race", "one CPU cannot write a page as the other adds it",
	  race_to_write },
	{ "hold", NULL, hold_secret },
	{}
};
