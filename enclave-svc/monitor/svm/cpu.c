// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Every CPU runs under the monitor from before the guest's first instruction.
 * They get each other's attention with NMIs, which a guest cannot mask.
 *
 * At each exit QEMU 7.2 updates a CPU's pending interrupts without its lock, and
 * loses any that arrives in that instant. So interrupts are raised again after
 * an exit, and an NMI that goes unanswered is repeated.
 */
#include "sealed/crypto.h"
#include "svm.h"

#define TRAMPOLINE_PAGE 0x8000
#define INIT_DELAY_US 10000
#define STARTUP_DELAY_US 200
#define STARTUP_PATIENCE_US 60000000
#define KICK_PATIENCE_US 10000

extern const u8 svm_trampoline[], svm_trampoline_end[], svm_exception_stubs[];

/* For boot.S. */
unsigned int svm_cpu_count;
u64 svm_cpu_stacks[SVM_MAX_CPUS];

struct svm_cpu *svm_cpus;
static unsigned int cpus_ready;
static struct x86_gate idt[EXCEPTION_VECTORS];
/* Counts requests for a flush. */
static u64 generation = 1;

void svm_exceptions_init(void)
{
	struct {
		u16 limit;
		struct x86_gate *base;
	} __attribute__((packed)) idtr = { sizeof(idt) - 1, idt };

	x86_fill_idt(idt, (u64)svm_exception_stubs);
	asm volatile("lidt %0" ::"m"(idtr) : "memory");
}

void svm_cpus_allocate(void)
{
	unsigned int count = svm_firmware.cpu_count;
	struct esgx_calling_area *calling_areas;

	if (count < 1 || count > SVM_MAX_CPUS)
		svm_panic("the machine must have 1 to %llu CPUs",
			  (u64)SVM_MAX_CPUS);
	calling_areas = svm_allocate_public(count * PAGE_BYTES);
	svm_cpus = svm_allocate(count * sizeof(*svm_cpus));
	for (unsigned int i = 0; i < count; i++) {
		struct svm_cpu *cpu = &svm_cpus[i];

		cpu->self = cpu;
		cpu->number = i;
		cpu->calling_area = &calling_areas[i];
		if (sealed_random(&cpu->stack_canary, sizeof(u64)))
			svm_panic("RDRAND does not work");
		svm_cpu_stacks[i] = (u64)cpu->stack + sizeof(cpu->stack);
	}
	svm_cpu_count = count;
}

void svm_cpu_init(struct svm_cpu *cpu)
{
	asm volatile("mov %0, %%cr4" ::"r"((u64)CR4_MONITOR));
	x86_write_msr(MSR_EFER, x86_read_msr(MSR_EFER) | EFER_SVME);
	x86_write_msr(MSR_VM_HSAVE_PA, (u64)cpu->host_save_area);
	x86_write_msr(MSR_FS_BASE, (u64)cpu);
	asm volatile("clgi");
	cpu->apic_id = svm_apic_id();
	__atomic_add_fetch(&cpus_ready, 1, __ATOMIC_SEQ_CST);
}

void svm_cpus_start(void)
{
	u64 deadline;

	if (svm_cpu_count == 1)
		return;
	memcpy(svm_pointer(TRAMPOLINE_PAGE), svm_trampoline,
	       (u64)svm_trampoline_end - (u64)svm_trampoline);
	svm_apic_send(0, ICR_OTHERS | ICR_ASSERT | DELIVER_INIT);
	svm_delay_us(INIT_DELAY_US);
	deadline = svm_time_us() + STARTUP_PATIENCE_US;
	/* A CPU that is running ignores further startup IPIs. */
	while (svm_load(cpus_ready) < svm_cpu_count) {
		if (svm_time_us() > deadline)
			svm_panic("a CPU did not start");
		svm_apic_send(0, ICR_OTHERS | ICR_ASSERT | DELIVER_STARTUP |
					 TRAMPOLINE_PAGE / PAGE_BYTES);
		svm_delay_us(STARTUP_DELAY_US);
	}
}

/* At most one is in flight, so that the rest can be told to be the guest's. */
void svm_kick(struct svm_cpu *cpu)
{
	u64 last = svm_load(cpu->kicked_at_us), now = svm_time_us();

	if (last && now <= last + KICK_PATIENCE_US)
		return;
	svm_lock(&cpu->kick_busy);
	if (svm_replace(cpu->kicked_at_us, last, now)) {
		cpu->kick_repeated = last;
		svm_apic_send(cpu->apic_id, ICR_ASSERT | DELIVER_NMI);
	}
	svm_unlock(&cpu->kick_busy);
}

void svm_await_nmi(struct svm_cpu *cpu)
{
	svm_take_nmi();
	svm_lock(&cpu->kick_busy);
	if (!__atomic_exchange_n(&cpu->kicked_at_us, 0, __ATOMIC_SEQ_CST))
		cpu->guest_nmi_pending = true;
	else if (cpu->kick_repeated)
		svm_drop_nmi(); /* the first may have been late, and not lost */
	svm_unlock(&cpu->kick_busy);
}

void svm_run(struct svm_cpu *cpu, struct vmcb *vmcb, u64 *registers)
{
	enum svm_place place = vmcb == &cpu->guest ? SVM_IN_GUEST :
						     SVM_IN_ENCLAVE;
	u64 now;

	/* Pairs with svm_flush_tlbs(): one of us sees the other's store. */
	svm_store(cpu->place, place);
	now = svm_load(generation);
	svm_stop_if_asked(cpu);
	/* Enclaves share an ASID, so none may inherit translations. */
	vmcb->tlb_control = 0;
	if (place == SVM_IN_ENCLAVE || now != cpu->flushed_generation) {
		vmcb->tlb_control = TLB_FLUSH_ALL;
		svm_store(cpu->flushed_generation, now);
	}

	vmcb->rax = registers[X86_RAX];
	vmcb->rsp = registers[X86_RSP];
	svm_switch(vmcb, registers);
	svm_store(cpu->place, SVM_IN_MONITOR);
	registers[X86_RAX] = vmcb->rax;
	registers[X86_RSP] = vmcb->rsp;
	vmcb->injected_event = 0;

	svm_apic_recheck();
	if (vmcb->exit_code == EXIT_NMI)
		svm_await_nmi(cpu);
}

static bool is_stale(unsigned int number, u64 cpus, unsigned int places,
		     u64 wanted)
{
	struct svm_cpu *cpu = &svm_cpus[number];

	return (cpus & BIT_ULL(number)) && (svm_load(cpu->place) & places) &&
	       svm_load(cpu->flushed_generation) < wanted;
}

void svm_flush_tlbs(u64 cpus, unsigned int places)
{
	u64 wanted = __atomic_add_fetch(&generation, 1, __ATOMIC_SEQ_CST);
	bool waiting;

	do {
		waiting = false;
		for (unsigned int i = 0; i < svm_cpu_count; i++) {
			if (is_stale(i, cpus, places, wanted)) {
				svm_kick(&svm_cpus[i]);
				waiting = true;
			}
		}
		x86_pause();
	} while (waiting);
}

u64 svm_flush_generation(void)
{
	return svm_load(generation);
}
