// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Model-specific registers. Many can remap memory or load microcode, and which
 * ones varies by model, so only writes known to concern the guest alone reach
 * the processor. The rest are dropped, or fault where Linux has no use for them.
 */
#include "svm.h"

#define MSR_INSTRUCTION_BYTES 2
#define MSR_MAP_BYTES (2 * PAGE_BYTES)
#define MSRS_PER_RANGE 0x2000
#define TRAP_READ 1
#define TRAP_WRITE 2
#define TRAP_EVERY_WRITE 0xaa

/* SMM_BASE to SVM_KEY: system management mode and SVM. */
#define MSR_FIRST_GUARDED 0xc0010111
#define MSR_LAST_GUARDED 0xc0010118

#define EFER_GUEST_BITS (EFER_SCE | EFER_LME | EFER_LMA | EFER_NXE | EFER_FFXSR)

static const u32 map_ranges[] = { 0, 0xc0000000, 0xc0010000 };

static const u32 guest_msrs[] = {
	0x00000048, 0x00000049, 0xc001011f, /* speculation control */
	0x00000174, 0x00000175, 0x00000176, /* SYSENTER */
	0x00000277, /* PAT, which nested paging keeps apart */
	0x000006e0, /* TSC_DEADLINE */
	0xc0000081, 0xc0000082, 0xc0000083, 0xc0000084, /* SYSCALL */
	0xc0000100, 0xc0000101, 0xc0000102, /* FS and GS */
	0xc0000103, /* TSC_AUX */
};

static u8 *msr_map;

static bool locate(u32 msr, u32 *index)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(map_ranges); i++) {
		if (msr - map_ranges[i] < MSRS_PER_RANGE) {
			*index = i * MSRS_PER_RANGE + msr - map_ranges[i];
			return true;
		}
	}
	return false;
}

/* An MSR outside the map always traps. */
static void set_traps(u32 msr, u8 traps)
{
	u32 index;

	if (!locate(msr, &index))
		return;
	msr_map[index / 4] &= ~((TRAP_READ | TRAP_WRITE) << index % 4 * 2);
	msr_map[index / 4] |= traps << index % 4 * 2;
}

void svm_msrs_init(void)
{
	msr_map = memset(svm_allocate(MSR_MAP_BYTES), TRAP_EVERY_WRITE,
			 MSR_MAP_BYTES);
	for (unsigned int i = 0; i < ARRAY_SIZE(guest_msrs); i++)
		set_traps(guest_msrs[i], 0);
	set_traps(MSR_EFER, TRAP_READ | TRAP_WRITE);
	set_traps(MSR_VM_CR, TRAP_READ | TRAP_WRITE);
	set_traps(MSR_VM_HSAVE_PA, TRAP_READ | TRAP_WRITE);
	set_traps(ESGX_MSR_GHCB, TRAP_READ | TRAP_WRITE);
}

void svm_msr_intercept(u32 msr)
{
	set_traps(msr, TRAP_READ | TRAP_WRITE);
}

u64 svm_msr_map(void)
{
	return (u64)msr_map;
}

bool svm_msr_read(const struct svm_cpu *cpu, u32 msr, u64 *value)
{
	switch (msr) {
	case MSR_EFER:
		*value = cpu->guest.efer & ~EFER_SVME;
		return true;
	case MSR_VM_CR:
		*value = VM_CR_LOCK | VM_CR_SVM_DISABLED;
		return true;
	case ESGX_MSR_GHCB:
		*value = cpu->ghcb_msr;
		return true;
	case ESGX_MSR_CALLING_AREA:
		*value = (u64)cpu->calling_area;
		return true;
	}
	return false;
}

static bool write_efer(struct vmcb *vmcb, u64 value)
{
	if (value & ~EFER_GUEST_BITS)
		return false;
	if ((vmcb->cr0 & CR0_PG) && ((value ^ vmcb->efer) & EFER_LME))
		return false;
	vmcb->efer = (value & ~EFER_LMA) | (vmcb->efer & EFER_LMA) | EFER_SVME;
	return true;
}

bool svm_msr_write(struct svm_cpu *cpu, u32 msr, u64 value)
{
	u32 index;

	switch (msr) {
	case MSR_EFER:
		return write_efer(&cpu->guest, value);
	case MSR_APIC_BASE:
		/* A moved APIC would cover a page of ours or of an enclave. */
		return value == x86_read_msr(MSR_APIC_BASE);
	case MSR_FIRST_GUARDED ... MSR_LAST_GUARDED:
		return false;
	case ESGX_MSR_GHCB:
		cpu->ghcb_msr = value;
		return true;
	}
	return locate(msr, &index);
}

void svm_handle_msr(struct svm_cpu *cpu)
{
	u64 *registers = cpu->registers;
	u64 value = registers[X86_RDX] << 32 | (u32)registers[X86_RAX];
	bool is_write = cpu->guest.exit_info1;
	u32 msr = registers[X86_RCX];

	if (is_write ? !svm_msr_write(cpu, msr, value) :
		       !svm_msr_read(cpu, msr, &value)) {
		svm_guest_raise(cpu, VECTOR_GP);
		return;
	}
	if (!is_write) {
		registers[X86_RAX] = (u32)value;
		registers[X86_RDX] = value >> 32;
	}
	svm_guest_skip(cpu, MSR_INSTRUCTION_BYTES);
}
