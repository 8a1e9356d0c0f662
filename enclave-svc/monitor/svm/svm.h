/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The monitor's platform on AMD SVM with nested paging.
 *
 * Each CPU alternates between its guest VMCB, its enclave VMCB and the monitor,
 * which is never interrupted. Physical memory is mapped at its own addresses.
 * What VMLOAD loads (FS, GS, TR and the SYSCALL MSRs) stays the guest's except
 * during a call: the monitor uses none of it, and exits are quicker that way.
 * Globals are written at boot, by one CPU, unless they say otherwise.
 */
#ifndef SVM_H
#define SVM_H

#include "enclave-svc/monitor/common/common.h"
#include "vmcb.h"

#define SVM_MAX_CPUS MONITOR_MAX_CPUS
#define SVM_MAX_RAM_END (PTES_PER_TABLE * GIB)
#define SVM_STACK_BYTES (16 * PAGE_BYTES)
#define SVM_GUEST_ASID 1
#define SVM_ENCLAVE_ASID 2

#define svm_load(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define svm_store(variable, value) \
	__atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
/* Stores @new if @variable still equals @old, which is an lvalue. */
#define svm_replace(variable, old, new)                              \
	__atomic_compare_exchange_n(&(variable), &(old), new, false, \
				    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

static inline void svm_lock(bool *held)
{
	while (__atomic_exchange_n(held, true, __ATOMIC_ACQUIRE))
		x86_pause();
}

static inline void svm_unlock(bool *held)
{
	__atomic_store_n(held, false, __ATOMIC_RELEASE);
}

static inline void *svm_pointer(u64 physical)
{
	return (void *)physical;
}

static inline u64 svm_round_up(u64 value, u64 multiple)
{
	return DIV_ROUND_UP(value, multiple) * multiple;
}

enum svm_place {
	SVM_IN_MONITOR = 0,
	SVM_IN_GUEST = 1,
	SVM_IN_ENCLAVE = 2,
};

enum svm_guest_state {
	GUEST_AWAITS_STARTUP = 0,
	GUEST_STARTS = 0x100, /* with the startup IPI's page in the low byte */
	GUEST_RUNS = 0x200,
};

/* The FS base points here while the core runs. */
struct svm_cpu {
	struct svm_cpu *self;
	u64 unused[4];
	u64 stack_canary; /* where compiled libraries look for it */
	unsigned int number;
	u32 apic_id;

	/* Other CPUs use these, atomically. */
	u64 flushed_generation;
	u32 place;
	u32 guest_state;
	u64 kicked_at_us; /* 0 once the NMI has been taken */
	/* Held to change that and send the NMI as one step, and for the next. */
	bool kick_busy;
	bool kick_repeated;

	bool guest_nmi_pending;
	u64 registers[X86_REGISTERS]; /* the guest's */
	u64 ghcb_msr;
	struct esgx_calling_area *calling_area; /* the guest can write it */

	struct vmcb guest;
	struct vmcb enclave;
	u8 host_save_area[PAGE_BYTES];
	u8 stack[SVM_STACK_BYTES];
};
_Static_assert(offsetof(struct svm_cpu, stack_canary) == 0x28, "canary");

/* boot.S, switch.S and monitor.ld */
struct multiboot_info;
extern u8 image_start[], image_end[];
void svm_switch(struct vmcb *vmcb, u64 *registers);
void svm_take_nmi(void);
void svm_drop_nmi(void);
__noreturn void svm_wipe_and_out(void *heap, u64 bytes, u16 port, u16 value);
__noreturn void svm_halt(void);

/* main.c */
extern bool svm_guest_has_started;
__noreturn void svm_main(const struct multiboot_info *info);
__noreturn void svm_cpu_main(unsigned int number);

/* stop.c */
#define RESET_PORT 0xcf9
#define RESET_NOW 0x06
/* Stops every CPU, wipes every secret, then writes @value to @port. */
__noreturn void svm_stop(u16 port, u16 value);
__noreturn void svm_reset(void);
__noreturn void svm_fatal_exception(u64 vector, u64 rip);
void svm_stop_if_asked(struct svm_cpu *cpu);
/* For a machine that we cannot use, and our own mistakes; never a guest's. */
#define svm_panic(...) (console_log("stopping: " __VA_ARGS__), svm_reset())

/* memory.c */
#define REGION_RAM 1
#define REGION_RESERVED 2

struct svm_region {
	u64 start;
	u64 end;
	u32 type;
};

extern struct svm_memory {
	struct svm_region regions[128];
	unsigned int region_count;
	u64 ram_end;
	/* In rising order. Public allocations lie between the last two. */
	u64 boot_files_end;
	u64 heap_start;
	u64 heap_end;
	u64 low_ram_end;
} svm_memory;

void svm_memory_init(const struct multiboot_info *info);
/* Zeroed pages, for good. The guest can use public ones, which come first. */
void *svm_allocate_public(u64 bytes);
void *svm_allocate(u64 bytes);
void svm_memory_set_aside(u64 start, u64 end);
/* Takes image and heap out of the guest's RAM, and ends allocation. */
void svm_memory_reserve(void);

/* acpi.c */
struct svm_ports {
	u16 first;
	u16 count;
};

extern struct svm_firmware {
	unsigned int cpu_count;
	u64 io_apic;
	u64 hpet; /* or 0 */
	u64 pci_window; /* configuration space in memory, or 0 */
	struct svm_ports fixed_events;
	struct svm_ports general_events;
	u16 sleep_port;
	u16 timer_port;
	u8 power_off_type; /* of sleep */
} svm_firmware;

/* Also puts the machine in ACPI mode, and hides its sleep states. */
void svm_firmware_init(void);

/* clock.c */
void svm_clock_init(void);
u32 svm_tsc_khz(void);
u64 svm_time_us(void);
void svm_delay_us(u64 duration);

struct svm_alarm {
	u32 ticks; /* 0 if the timer was left alone */
	u32 guest_ticks;
};

/* Has this CPU interrupted by @deadline_ns, if the guest's timer is in use. */
struct svm_alarm svm_alarm_set(u64 deadline_ns);
void svm_alarm_cancel(struct svm_alarm alarm);

/* loader.c */
void svm_linux_load(const struct multiboot_info *info);
struct boot_params *svm_linux_describe_memory(void);
void svm_linux_start(struct svm_cpu *cpu);

/* npt.c */
#define NPT_READ (PTE_PRESENT | PTE_USER | PTE_ACCESSED)
#define NPT_ALL (NPT_READ | PTE_WRITE | PTE_DIRTY)

/* Returns a level with room for @capacity entries, over @count at @below. */
u64 *svm_npt_add_level(const u64 *below, u64 count, u64 capacity);
void svm_npt_allocate(void);
void svm_npt_fill(void);
u64 svm_npt_root(void);
u64 svm_npt_entry(u64 address);
/* At boot. A write there then gets #GP, unless the monitor emulates it. */
void svm_npt_protect(u64 start, u64 bytes);
/* The same, and a read gives all ones. */
void svm_npt_remove(u64 start, u64 bytes);
bool svm_npt_is_guest_ram(u64 address);
/* The guest can reach the page until the next svm_flush_tlbs(). */
void svm_npt_hide(u64 page);
void svm_npt_reveal(u64 page);
/* After a nested fault: whether the access may succeed if it is repeated. */
bool svm_npt_retry(u64 address, u64 fault);
void svm_npt_wipe_hidden_ram(void);

/* cpu.c */
extern struct svm_cpu *svm_cpus;
extern unsigned int svm_cpu_count;

void svm_exceptions_init(void);
void svm_cpus_allocate(void);
void svm_cpu_init(struct svm_cpu *cpu);
void svm_cpus_start(void);
/* Makes @cpu leave its guest or enclave, or svm_await_nmi(). */
void svm_kick(struct svm_cpu *cpu);
void svm_await_nmi(struct svm_cpu *cpu);
void svm_run(struct svm_cpu *cpu, struct vmcb *vmcb, u64 *registers);
/*
 * Returns once the CPUs of the mask that are in one of @places have left. All
 * flush their TLB before they next enter. It waits for no CPU that is in the
 * monitor, so the caller may hold any lock.
 */
void svm_flush_tlbs(u64 cpus, unsigned int places);
/* Changes at each svm_flush_tlbs(). */
u64 svm_flush_generation(void);

/* apic.c */
#define APIC_ADDRESS 0xfee00000ULL
#define APIC_TIMER_VECTOR 0x320
#define APIC_TIMER_INITIAL 0x380
#define APIC_TIMER_CURRENT 0x390
#define APIC_TIMER_DIVIDE 0x3e0
#define DIVIDE_BY_1 0xb
#define LVT_MASKED 0x10000
#define LVT_TIMER_MODE 0x60000
#define DELIVER_FIXED 0x000
#define DELIVER_LOWEST 0x100
#define DELIVER_NMI 0x400
#define DELIVER_INIT 0x500
#define DELIVER_STARTUP 0x600
#define DELIVER_EXTERNAL 0x700
#define DELIVERY_MODE 0x700
#define ICR_ASSERT 0x04000
#define ICR_OTHERS 0xc0000

static inline u32 svm_apic_read(u32 offset)
{
	return *(volatile u32 *)svm_pointer(APIC_ADDRESS + offset);
}

static inline void svm_apic_write(u32 offset, u32 value)
{
	*(volatile u32 *)svm_pointer(APIC_ADDRESS + offset) = value;
}

u32 svm_apic_id(void);
/* Has the APIC raise whatever interrupt it holds again. */
void svm_apic_recheck(void);
void svm_apic_send(u32 apic_id, u32 command);
bool svm_apic_owns(u64 address);
void svm_apic_guest_write(struct svm_cpu *cpu, u64 address, u32 value);

/* decode.c: returns the length of the guest's instruction, or 0. */
unsigned int svm_decode_move(const struct svm_cpu *cpu, u64 *value);

/* chipset.c */
void svm_chipset_allocate(void);
void svm_chipset_protect(void);
/* Whether the guest's access is one for the next two. */
bool svm_chipset_owns(u16 port, unsigned int bytes);
u32 svm_chipset_read(u16 port, unsigned int bytes);
void svm_chipset_write(u16 port, unsigned int bytes, u32 value);

/* ports.c */
void svm_ports_init(void);
u64 svm_port_map(void);
/* For an access that the map intercepts. */
u32 svm_port_read(u16 port, unsigned int bytes);
void svm_port_write(u16 port, unsigned int bytes, u32 value);
void svm_handle_port(struct svm_cpu *cpu);

/* msr.c */
void svm_msrs_init(void);
u64 svm_msr_map(void);
void svm_msr_intercept(u32 msr);
/* For an access that the map intercepts. False means #GP. */
bool svm_msr_read(const struct svm_cpu *cpu, u32 msr, u64 *value);
bool svm_msr_write(struct svm_cpu *cpu, u32 msr, u64 value);
void svm_handle_msr(struct svm_cpu *cpu);

/* cpuid.c */
void svm_check_processor(void);
/* The extended state that enclaves may use, as in XCR0. */
u64 svm_enclave_xfrm(void);
struct cpuid_result svm_guest_cpuid(u32 leaf, u32 subleaf, u64 cr4);
void svm_handle_cpuid(struct svm_cpu *cpu);

/* guest.c */
/* Puts the guest's CPU in real mode, as after an INIT. */
void svm_guest_reset(struct svm_cpu *cpu);
void svm_guest_skip(struct svm_cpu *cpu, u64 instruction_bytes);
void svm_guest_raise(struct svm_cpu *cpu, u8 vector);
__noreturn void svm_guest_loop(struct svm_cpu *cpu);

/* enclave.c */
void svm_enclave_init(struct svm_cpu *cpu);

/* services.c */
void svm_core_allocate(void);
void svm_core_start(bool offers_boot_keys);
void svm_handle_call(struct svm_cpu *cpu);

#endif
