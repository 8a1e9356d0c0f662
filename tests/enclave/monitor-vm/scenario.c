// SPDX-License-Identifier: GPL-2.0-or-later
/* `scenario` lists the scenarios, and `scenario NAME` runs one. */
#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/wait.h>

#define IMAGE_ADDRESS 0x200000

struct span monitor_image, monitor_heap;
struct esgx_enclave subject;
u64 seed, secret_address;

u64 ask(struct esgx_thread *thread, enum subject_operation operation,
	const volatile void *argument)
{
	int outcome = esgx_call(thread, operation, (u64)argument);

	if (outcome != ESGX_LEFT_RETURN)
		errx(1, "operation %d gave %d: vector %u, code %#x, at %#llx",
		     operation, outcome, thread->run.exception_vector,
		     thread->run.exception_error_code,
		     thread->run.exception_addr);
	return thread->value;
}

void *map_page(int flags)
{
	void *page = mmap(NULL, ESGX_PAGE_BYTES, PROT_READ | PROT_WRITE,
			  flags | MAP_ANONYMOUS, -1, 0);

	REQUIRE(page != MAP_FAILED);
	return page;
}

void require_success(pid_t child)
{
	int status;

	REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

int refusal(int fd, unsigned long command, const void *argument)
{
	return ioctl(fd, command, argument) ? errno : 0;
}

static struct span reserved_around(u64 address)
{
	FILE *map = fopen("/proc/iomem", "r");
	char line[200], *rest;
	struct span span;

	REQUIRE(map);
	do {
		REQUIRE(fgets(line, sizeof(line), map));
		span.start = strtoull(line, &rest, 16);
		span.end = strtoull(rest + 1, &rest, 16) + 1;
	} while (address < span.start || address >= span.end);
	REQUIRE(!strcmp(rest, " : Reserved\n"));
	fclose(map);
	return span;
}

/* On SEV-SNP, the two ranges from the monitor's log. */
static const char *snp_memory(void)
{
	return getenv("SNP_MEMORY");
}

/* On SVM the calling areas, which the guest may use, lie just above the heap. */
static void find_monitor(void)
{
	char *rest = (char *)snp_memory();

	run_on_cpu(0);
	if (rest) {
		monitor_image.start = strtoull(rest, &rest, 16);
		monitor_image.end = strtoull(rest, &rest, 16);
		monitor_heap.start = strtoull(rest, &rest, 16);
		monitor_heap.end = strtoull(rest, &rest, 16);
		return;
	}
	REQUIRE(!probe(PROBE_READ_MSR, ESGX_MSR_CALLING_AREA, 0));
	monitor_heap = reserved_around(probe_last.out);
	monitor_heap.end = probe_last.out;
	monitor_image = reserved_around(IMAGE_ADDRESS);
}

static void run(const struct scenario *scenario)
{
	probe_open();
	find_monitor();
	REQUIRE(getrandom(&seed, sizeof(seed), 0) == sizeof(seed));
	REQUIRE(!esgx_load(&subject, IMAGES "subject.esgx"));
	secret_address = ask(subject.threads, SUBJECT_KEEP, (void *)seed);

	scenario->run();

	/* Whatever it tried, every CPU is still the monitor's. */
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		run_on_cpu(cpu);
		REQUIRE(ask(subject.threads, SUBJECT_RECALL, NULL) == seed);
	}
}

int main(int argc, char **argv)
{
	const struct scenario *lists[] = { memory_scenarios,
					   machine_scenarios,
					   snp_memory() ? snp_scenarios :
							  svm_scenarios,
					   driver_scenarios,
					   lifetime_scenarios,
					   host_scenarios };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct scenario *s = lists[i]; s->name; s++) {
			if (argc == 1 && s->claim) {
				printf("%s %s\n", s->name, s->claim);
			} else if (argc > 1 && !strcmp(argv[1], s->name)) {
				run(s);
				return 0;
			}
		}
	}
	if (argc > 1)
		errx(2, "no scenario is named %s", argv[1]);
	return 0;
}
