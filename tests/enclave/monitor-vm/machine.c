// SPDX-License-Identifier: GPL-2.0-or-later
/* The guest's kernel tries to get a CPU out from under the monitor. */
#include <cpuid.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/io.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"

#define MSR_APIC_BASE 0x1b
#define MSR_EFER 0xc0000080
#define MSR_SMM_BASE 0xc0010111
#define MSR_VM_CR 0xc0010114
#define MSR_VM_HSAVE_PA 0xc0010117
#define EFER_SVME 0x1000
#define APIC_COMMAND 0xfee00300
#define IPI_SMI_TO_OTHERS 0xc4200
#define IPI_NMI_TO_OTHERS 0xc4400
#define IPI_INIT_TO_OTHERS 0xc4500
#define IPI_STARTUP_TO_OTHERS 0xc4608
#define FW_CFG_SELECT 0x510
#define FW_CFG_DATA 0x511
#define FW_CFG_DMA 0x514
#define PCI_ADDRESS 0xcf8
#define PCI_DATA 0xcfc
#define PCI_WINDOW 0xb0000000
#define HOST_BRIDGE_SMRAM 0x0000009c
#define LPC_PM_BASE 0x0000f840
#define INTERRUPTIONS 20
#define FLUSHES 200
#define NMI_TRIES 5

static void execute_svm_instructions(void)
{
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		run_on_cpu(cpu);
		/* Last first: all but VMRUN and VMMCALL would succeed. */
		for (int i = PROBE_SVM_INSTRUCTIONS - 1; i >= 0; i--)
			REQUIRE(probe(PROBE_EXECUTE, i, monitor_heap.start) ==
				ESGX_UD);
	}
}

static u64 read_msr(u32 msr)
{
	REQUIRE(!probe(PROBE_READ_MSR, msr, 0));
	return probe_last.out;
}

static void use_svm_msrs(void)
{
	unsigned int eax, ebx, ecx, edx;
	u64 page = raw_page();

	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		run_on_cpu(cpu);
		__cpuid(0x80000001, eax, ebx, ecx, edx);
		REQUIRE(!(ecx & 1 << 2));
		REQUIRE(probe(PROBE_READ_MSR, MSR_VM_HSAVE_PA, 0) == ESGX_GP);
		REQUIRE(probe(PROBE_WRITE_MSR, MSR_VM_HSAVE_PA, page) ==
			ESGX_GP);
		REQUIRE(probe(PROBE_WRITE_MSR, MSR_VM_CR, 0) == ESGX_GP);
		REQUIRE(probe(PROBE_WRITE_MSR, MSR_SMM_BASE, page) == ESGX_GP);
		REQUIRE(!(read_msr(MSR_EFER) & EFER_SVME));
		REQUIRE(probe(PROBE_WRITE_MSR, MSR_EFER,
			      read_msr(MSR_EFER) | EFER_SVME) == ESGX_GP);
		REQUIRE(probe(PROBE_WRITE_MSR, MSR_APIC_BASE,
			      monitor_image.start | read_msr(MSR_APIC_BASE) %
							    0x1000) == ESGX_GP);
	}
}

/* As TEEVisor's driver makes a call; ours leaves the MSR out. */
static void call_through_ghcb(void)
{
	REQUIRE(!probe(PROBE_WRITE_MSR, ESGX_MSR_GHCB,
		       ESGX_GHCB_REQUEST(ESGX_LEVEL_ENCLS)));
	REQUIRE(raw_call(ESGX_CALLS, 0, 0, 0) == ESGX_UNSUPPORTED_CALL);
	REQUIRE(read_msr(ESGX_MSR_GHCB) == ESGX_GHCB_RESPONSE);
}

static void read_fw_cfg(void)
{
	REQUIRE(!iopl(3));
	/* Item 0 and the DMA register each start with "QEMU". */
	outw(0, FW_CFG_SELECT);
	REQUIRE(inb(FW_CFG_DATA) == 0xff);
	REQUIRE(inl(FW_CFG_DMA) == U32_MAX);
}

static void require_frozen(u32 place, u32 bits)
{
	u32 before;

	outl(0x80000000 | place, PCI_ADDRESS);
	before = inl(PCI_DATA);
	REQUIRE(before != U32_MAX);
	outl(before ^ bits, PCI_DATA);
	REQUIRE(inl(PCI_DATA) == before);
	REQUIRE(probe(PROBE_WRITE,
		      PCI_WINDOW + (place >> 8 << 12) + (place & 0xff),
		      before ^ bits) == ESGX_GP);
}

static void reconfigure_chipset(void)
{
	REQUIRE(!iopl(3));
	require_frozen(HOST_BRIDGE_SMRAM, 0x4000);
	require_frozen(LPC_PM_BASE, 0x1000);
}

static void signal_boot_cpu(void)
{
	run_on_cpu(1);
	REQUIRE(!probe(PROBE_WRITE, APIC_COMMAND, IPI_SMI_TO_OTHERS));
	REQUIRE(!probe(PROBE_WRITE, APIC_COMMAND, IPI_INIT_TO_OTHERS));
	REQUIRE(!probe(PROBE_WRITE, APIC_COMMAND, IPI_STARTUP_TO_OTHERS));
}

static long nmis_on_second_cpu(void)
{
	FILE *counts = fopen("/proc/interrupts", "r");
	char line[200], *rest;

	do
		REQUIRE(fgets(line, sizeof(line), counts));
	while (!(rest = strstr(line, "NMI:")));
	fclose(counts);
	strtol(rest + strlen("NMI:"), &rest, 10);
	return strtol(rest, NULL, 10);
}

static void *flush_second_cpu(void *unused)
{
	u64 secs = raw_page();

	run_on_cpu(0);
	for (int i = 0; i < FLUSHES; i++) {
		REQUIRE(!raw_create(secs));
		raw_destroy(secs);
	}
	return NULL;
}

/* Linux can be set to panic at an NMI that it does not expect. */
static void count_nmis(void)
{
	pthread_t flusher;

	run_on_cpu(1);
	REQUIRE(!pthread_create(&flusher, NULL, flush_second_cpu, NULL));
	REQUIRE(!pthread_join(flusher, NULL));
	REQUIRE(!nmis_on_second_cpu());

	/* QEMU can lose one. */
	for (int tries = 0; !nmis_on_second_cpu(); tries++) {
		REQUIRE(tries < NMI_TRIES);
		run_on_cpu(0);
		REQUIRE(!probe(PROBE_WRITE, APIC_COMMAND, IPI_NMI_TO_OTHERS));
		run_on_cpu(1);
	}
}

static void restart_cpu(void)
{
	int online = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);

	REQUIRE(write(online, "0", 1) == 1 && write(online, "1", 1) == 1);
	run_on_cpu(1);
	REQUIRE(!probe(PROBE_READ, monitor_image.start, 0));
	REQUIRE(probe_last.out == U32_MAX);
}

/* How often this thread reaches @address during a call of the enclave. */
static u64 count_hits(u32 type, u64 address)
{
	struct perf_event_attr event = { .type = PERF_TYPE_BREAKPOINT,
					 .size = sizeof(event),
					 .bp_type = type,
					 .bp_addr = address,
					 .bp_len = sizeof(long) };
	int counter = syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
	u64 hits;

	REQUIRE(counter >= 0);
	REQUIRE(ask(subject.threads, SUBJECT_RECALL, NULL) == seed);
	REQUIRE(read(counter, &hits, sizeof(hits)) == sizeof(hits));
	close(counter);
	return hits;
}

static void set_breakpoints(void)
{
	const char *symbol = getenv("MONITOR_CALL");

	REQUIRE(symbol && *symbol);
	REQUIRE(count_hits(HW_BREAKPOINT_X, (u64)esgx_enter) == 1);
	REQUIRE(!count_hits(HW_BREAKPOINT_X, strtoull(symbol, NULL, 16)));
	REQUIRE(!count_hits(HW_BREAKPOINT_X,
			    ask(subject.threads, SUBJECT_WHERE, NULL)));

	REQUIRE(count_hits(HW_BREAKPOINT_RW, (u64)&subject.threads->value));
	REQUIRE(!count_hits(HW_BREAKPOINT_RW, secret_address));
	/* The monitor reads this CPU's calling area at its physical address. */
	REQUIRE(!count_hits(HW_BREAKPOINT_RW, monitor_heap.end));
}

static volatile u64 spinning;
static volatile int interruptions, leaks;

static void inspect_registers(int signal, siginfo_t *info, void *data)
{
	const mcontext_t *context = &((ucontext_t *)data)->uc_mcontext;
	const u64 *vectors = (const u64 *)context->fpregs->_xmm;

	if (!spinning)
		return;
	for (int i = 0; i < NGREG; i++)
		leaks += ~(u64)context->gregs[i] == seed;
	for (int i = 0; i < 32; i++)
		leaks += ~vectors[i] == seed;
	if (++interruptions == INTERRUPTIONS)
		spinning = 0;
}

static void interrupt_enclave(void)
{
	const struct sigaction action = { .sa_sigaction = inspect_registers,
					  .sa_flags = SA_SIGINFO };
	const struct itimerval often = { { 0, 10000 }, { 0, 10000 } };

	REQUIRE(!sigaction(SIGALRM, &action, NULL));
	REQUIRE(!setitimer(ITIMER_REAL, &often, NULL));
	REQUIRE(ask(subject.threads, SUBJECT_SPIN, &spinning));
	REQUIRE(interruptions == INTERRUPTIONS && !leaks);
}

static void restore_compacted(void)
{
	const u64 both = BIT_ULL(32) + 1, initial_mxcsr = 0x1f80;

	REQUIRE(ask(subject.threads, SUBJECT_RESTORE, (void *)0x0203) ==
		SUBJECT_SAVED * both);
	REQUIRE(ask(subject.threads, SUBJECT_RESTORE, (void *)0x0301) ==
		SUBJECT_OLD * both);
	REQUIRE(ask(subject.threads, SUBJECT_RESTORE, (void *)0x00ff) ==
		initial_mxcsr);
}

const struct scenario svm_scenarios[] = {
	{ "instructions", "the SVM instructions are undefined",
	  execute_svm_instructions },
	{ "msrs", "the MSRs of SVM, SMM and the APIC's address fault",
	  use_svm_msrs },
	{ "ghcb", "a call answers in the GHCB MSR", call_through_ghcb },
	{ "fw-cfg", "fw_cfg, which holds the monitor's image, is absent",
	  read_fw_cfg },
	{ "chipset", "SMRAM and the sleep port cannot be reconfigured",
	  reconfigure_chipset },
	{ "ipis", "INIT and SMI do not reach the other CPU", signal_boot_cpu },
	{ "breakpoints",
	  "breakpoints and watchpoints miss the monitor and enclaves",
	  set_breakpoints },
	{}
};

const struct scenario machine_scenarios[] = {
	{ "nmis", "the guest gets its own NMIs, and none of the monitor's",
	  count_nmis },
	{ "hotplug", "a restarted CPU is under the monitor", restart_cpu },
	{ "registers",
	  "an interrupt hides an enclave's registers, and keeps them",
	  interrupt_enclave },
	{ "xrstor",
	  "an enclave loads, keeps and resets registers with a compacted XRSTOR",
	  restore_compacted },
	{}
};
