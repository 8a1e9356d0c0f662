// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The monitor's end. Memory outlives a reset and a sleep, and whatever runs
 * next is not under the monitor, so every secret is wiped first.
 */
#include "svm.h"

/* A CPU may be waiting for a lock that a failed one holds. */
#define STOP_PATIENCE_US 10000000

static bool stopping;
static unsigned int cpus_stopped;

static __noreturn void stop_this_cpu(void)
{
	__atomic_add_fetch(&cpus_stopped, 1, __ATOMIC_SEQ_CST);
	svm_halt();
}

void svm_stop_if_asked(struct svm_cpu *cpu)
{
	if (!svm_load(stopping))
		return;
	svm_store(cpu->place, SVM_IN_MONITOR);
	stop_this_cpu();
}

static void stop_other_cpus(void)
{
	u64 deadline = svm_time_us() + STOP_PATIENCE_US;

	svm_flush_tlbs(U64_MAX, SVM_IN_GUEST | SVM_IN_ENCLAVE);
	for (unsigned int i = 0; i < svm_cpu_count; i++)
		svm_kick(&svm_cpus[i]);
	while (svm_load(cpus_stopped) < svm_cpu_count - 1 &&
	       svm_time_us() < deadline)
		x86_pause();
}

void svm_stop(u16 port, u16 value)
{
	if (__atomic_exchange_n(&stopping, true, __ATOMIC_SEQ_CST))
		stop_this_cpu();
	if (svm_guest_has_started) {
		stop_other_cpus();
		svm_npt_wipe_hidden_ram();
	}
	svm_wipe_and_out(svm_pointer(svm_memory.heap_start),
			 svm_memory.heap_end - svm_memory.heap_start, port,
			 value);
}

void svm_reset(void)
{
	svm_stop(RESET_PORT, RESET_NOW);
}

void svm_fatal_exception(u64 vector, u64 rip)
{
	svm_panic("exception %llu at 0x%llx", vector, rip);
}
