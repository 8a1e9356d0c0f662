// SPDX-License-Identifier: GPL-2.0-or-later
/* The order of boot, and the set-up of each CPU. */
#include "snp.h"

#define SVSM_VERSION 1
#define SGX_SUBLEAVES 2
#define MONITOR_PTE (PTE_PRESENT | PTE_WRITE | PTE_ACCESSED | PTE_DIRTY)

const char console_name[] = "monitor";
struct monitor_config snp_config;
struct snp_cpu *snp_cpus;

static unsigned int cpu_count;
static u64 shared_table[PTES_PER_TABLE] __attribute__((aligned(PAGE_BYTES)));
/* Compiled libraries look for their stack canary in the last word. */
static u64 thread_block[6];

static struct {
	struct secrets_page secrets;
	struct cpuid_table cpuid;
	struct esgx_calling_area calling_area;
} guest __given;

static void map_memory(void)
{
	for (u64 i = 0; i < PTES_PER_TABLE; i++) {
		shared_table[i] = i * GIB | MONITOR_PTE | PTE_LARGE |
				  PTE_NO_EXECUTE;
		snp_private_table[i] = i * GIB | MONITOR_PTE | PTE_LARGE |
				       snp_private_bit;
	}
	snp_top_table[1] = (u64)shared_table | MONITOR_PTE | snp_private_bit;
	asm volatile("mov %0, %%cr3" ::"r"((u64)snp_top_table | snp_private_bit)
		     : "memory");
	asm volatile("mov %0, %%cr4" ::"r"((u64)SNP_CR4));
	x86_write_fs_base(thread_block);
}

static struct cpuid_result *find_leaf(struct cpuid_table *table, u32 leaf)
{
	for (u32 i = 0; i < table->count; i++)
		if (table->entries[i].leaf == leaf)
			return &table->entries[i].result;
	snp_panic("the CPUID page lacks leaf 0x%llx", (u64)leaf);
}

static void set_up_processor(void)
{
	if (snp_cpuid.count > CPUID_TABLE_ENTRIES - SGX_SUBLEAVES)
		snp_panic("the CPUID page has no room for SGX's leaves");
	if (sealed_random(thread_block, sizeof(thread_block)))
		snp_panic("RDRAND does not work");
	snp_config.private_bit = snp_private_bit;
	snp_config.mxcsr_mask = read_mxcsr_mask();
	snp_config.xfrm = ESGX_XFRM_LEGACY;
	if (find_leaf(&snp_cpuid, LEAF_FEATURES)->ecx & FEATURE_AVX)
		snp_config.xfrm |= ESGX_XFRM_AVX;
	x86_write_xcr0(snp_config.xfrm);
}

static void reset_to_long_mode(struct vmsa *vmsa, u8 vmpl)
{
	snp_vmsa_reset(vmsa, vmpl, SNP_FEATURES);
	vmsa->cs = (struct x86_segment){ SELECTOR_CODE64, SEGMENT_CODE64,
					 U32_MAX, 0 };
	vmsa->efer |= EFER_LME | EFER_LMA | EFER_NXE;
	vmsa->cr0 = CR0_LONG_MODE;
	vmsa->cr4 = SNP_CR4;
	vmsa->xcr0 = snp_config.xfrm;
}

static bool add_vmsa(u32 apic_id, const struct vmsa *vmsa)
{
	rmp_adjust(vmsa, sizeof(*vmsa), VMPL_ENCLAVE | RMP_VMSA);
	return host_add_vmsa(apic_id, vmsa);
}

/* It first runs when the guest makes a call on that CPU. */
static bool add_monitor_vmsa(struct snp_cpu *cpu, u32 apic_id)
{
	struct vmsa *vmsa = &cpu->monitor;

	reset_to_long_mode(vmsa, VMPL_MONITOR);
	vmsa->cr3 = (u64)snp_top_table | snp_private_bit;
	vmsa->fs.base = (u64)thread_block;
	vmsa->rsp = (u64)cpu->stack + sizeof(cpu->stack) - sizeof(u64);
	vmsa->rip = (u64)calls_serve;
	vmsa->registers[X86_RDI] = (u64)cpu;
	return add_vmsa(apic_id, vmsa);
}

struct snp_cpu *snp_find_cpu(u32 apic_id)
{
	struct snp_cpu *cpu;

	for (cpu = snp_cpus; cpu < snp_cpus + cpu_count; cpu++)
		if (cpu->apic_id == apic_id)
			return cpu;
	if (cpu_count == MONITOR_MAX_CPUS)
		return NULL;
	/* A host that refuses a VMSA may still run it, so none is used again. */
	cpu->number = cpu_count++;
	cpu->apic_id = U64_MAX;
	reset_to_long_mode(&cpu->enclave, VMPL_ENCLAVE);
	enclave_init_cpu(cpu);
	if (!add_vmsa(apic_id, &cpu->enclave) ||
	    (cpu->number && !add_monitor_vmsa(cpu, apic_id)))
		return NULL;
	cpu->apic_id = apic_id;
	return cpu;
}

static void describe_to_guest(void)
{
	struct cpuid_result *first;

	/* With our keys, it could ask for reports in our name. */
	guest.secrets = snp_secrets;
	memset(guest.secrets.keys, 0,
	       sizeof(guest.secrets.keys[0]) * VMPL_GUEST);
	guest.secrets.svsm_base = (u64)image_start;
	guest.secrets.svsm_bytes = image_end - image_start;
	guest.secrets.calling_area = (u64)&guest.calling_area;
	guest.secrets.svsm_version = SVSM_VERSION;
	guest.secrets.guest_vmpl = VMPL_GUEST;

	guest.cpuid = snp_cpuid;
	first = find_leaf(&guest.cpuid, 0);
	first->eax = max_t(u32, first->eax, LEAF_SGX);
	for (u32 i = 0; i < SGX_SUBLEAVES; i++) {
		struct cpuid_entry *entry =
			&guest.cpuid.entries[guest.cpuid.count++];

		*entry = (struct cpuid_entry){ .leaf = LEAF_SGX, .subleaf = i };
		monitor_cpuid(i, (u32 *)&entry->result);
	}
	memory_add_guest_ram((u64)&guest, sizeof(guest));
}

void snp_main(bool offers_boot_keys)
{
	struct snp_cpu *cpu;

	map_memory();
	host_init();
	console_log("dm-sealed %s on SEV-SNP", SEALED_VERSION);
	snp_config.offers_boot_keys = offers_boot_keys;
	if (offers_boot_keys)
		console_log("until provisioning, sealing keys last one boot");
	set_up_processor();
	attest_init();
	enclaves_init();
	memory_init();
	rmp_adjust((void *)snp_config.pool, snp_config.pool_pages * PAGE_BYTES,
		   VMPL_ENCLAVE | RIGHT_READ | RIGHT_WRITE);
	describe_to_guest();

	/* The launch gave this CPU its VMSA for VMPL0, so that page is spare. */
	cpu = snp_find_cpu(host_cpuid(LEAF_FEATURES, 1) >> 24);
	if (!cpu)
		snp_panic("the host does not run several VMPLs");
	cpu->guest = &cpu->monitor;
	cpu->calling_area = (u64)&guest.calling_area;
	snp_linux_prepare(cpu->guest, VMPL_GUEST, &guest.secrets, &guest.cpuid);
	if (!add_vmsa(cpu->apic_id, cpu->guest))
		snp_panic("the host refuses the guest's VMSA");
	calls_serve(cpu);
}
