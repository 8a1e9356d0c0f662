/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the scenarios share. Each runs in a process of its own. */
#ifndef MONITOR_VM_SCENARIO_H
#define MONITOR_VM_SCENARIO_H

#include "enclave-svc/host/loader.h"
#include "subject.h"
#include "tests/lib/enclave/raw.h"

#define IMAGES "build/tests/monitor-vm/"
#define TEST_CPUS 2
/* Of the 32 MiB in the heap of cloning.esgx. */
#define HEAP_PAGES 8192

struct scenario {
	const char *name;
	const char *claim; /* NULL if it is not a test by itself */
	void (*run)(void);
};

/* Each list ends with an empty entry. */
extern const struct scenario memory_scenarios[], machine_scenarios[],
	driver_scenarios[], lifetime_scenarios[];
/* Each platform has one of these. */
extern const struct scenario svm_scenarios[], snp_scenarios[];
/* With the emulated SEV-SNP machine's help, and only by name. */
extern const struct scenario host_scenarios[];

struct span {
	u64 start, end;
};

/* The monitor's memory. */
extern struct span monitor_image, monitor_heap;

/* Loaded before each scenario, and checked after it. */
extern struct esgx_enclave subject;
/* The subject keeps the complement of @seed at @secret_address. */
extern u64 seed, secret_address;

u64 ask(struct esgx_thread *thread, enum subject_operation operation,
	const volatile void *argument);
void *map_page(int flags);
void require_success(pid_t child);
/* An ioctl's errno, or 0. */
int refusal(int fd, unsigned long command, const void *argument);
void follow_mappings(void);
/* 32 bits at a physical address, as the kernel sees them. */
u32 peek(u64 address);
/* By Linux, since its boot. */
long pages_freed(void);

/* A page's address, with this or to give it up. Returns the SVSM's result. */
#define SVSM_VALIDATE 4
u32 svsm_validate(u64 entry);

#endif
