// SPDX-License-Identifier: GPL-2.0-or-later
/* The order of boot, and the launch. */
#include "enclave-svc/monitor/svm/multiboot.h"
#include "machine.h"

#define LAUNCH_PAGES HOLE_END
#define NO_MONITOR "no-monitor"
#define BOOT_KEYS "boot-keys"

const char console_name[] = "machine";
bool svm_guest_has_started;

void svm_cpu_main(unsigned int number)
{
	svm_exceptions_init();
	svm_cpu_init(&svm_cpus[number]);
	vcpu_loop(&vcpus[number]);
}

/* As firmware would leave it: at VMPL0, with all its memory valid. */
static void launch_linux(struct vmsa *vmsa)
{
	struct secrets_page *secrets = svm_pointer(LAUNCH_PAGES);
	struct cpuid_table *cpuid = svm_pointer(LAUNCH_PAGES + PAGE_BYTES);

	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		const struct svm_region *region = &svm_memory.regions[i];

		if (rmp_is_memory(region->start))
			rmp_launch(region->start, region->end);
	}
	svm_memory_set_aside((u64)secrets, (u64)(cpuid + 1));
	snp_linux_prepare(vmsa, 0, secrets, cpuid);
	processor_launch_page(LAUNCH_SECRETS, (u64)secrets, secrets);
	processor_launch_page(LAUNCH_CPUID, (u64)cpuid, cpuid);
	processor_launch_page(LAUNCH_VMSA, LAUNCH_VMSA_ADDRESS, vmsa);
	processor_finish_launch(LAUNCH_POLICY);
}

/* NULL for no monitor. Any other argument is an attack. */
static const u8 *choose_igvm(const struct multiboot_info *info)
{
	const char *arguments = multiboot_arguments(info->command_line);

	if (!memcmp(arguments, NO_MONITOR, sizeof(NO_MONITOR)))
		return NULL;
	if (!memcmp(arguments, BOOT_KEYS, sizeof(BOOT_KEYS)))
		return machine_boot_keys_igvm;
	for (; *arguments; arguments++) {
		attack_listen(*arguments);
		if (!arguments[1])
			attack_listen('\n');
	}
	return machine_igvm;
}

void svm_main(const struct multiboot_info *info)
{
	/* The kernel may be moved to where the line is. */
	const u8 *igvm = choose_igvm(info);
	struct vmsa *vmsa;

	svm_exceptions_init();
	svm_check_processor();
	svm_memory_init(info);
	svm_linux_load(info);
	svm_firmware_init();
	svm_clock_init();

	svm_cpus_allocate();
	svm_npt_allocate();
	svm_ports_init();
	svm_chipset_allocate();
	svm_msrs_init();
	host_allocate();
	rmp_allocate();
	vcpus_allocate();
	vmsa = svm_allocate(sizeof(*vmsa));
	svm_memory_reserve();
	svm_npt_fill();
	svm_chipset_protect();
	rmp_fill();

	svm_cpu_init(svm_cpus);
	svm_cpus_start();
	console_log("emulated SEV-SNP, which protects nothing, %llu CPUs",
		    (u64)svm_cpu_count);
	if (igvm)
		igvm_launch(igvm, vmsa);
	else
		launch_linux(vmsa);
	sealed_assert(svm_linux_describe_memory() ==
		      svm_pointer(LINUX_PARAMETERS));

	vcpu_set_vmsa(vcpus, 0, vmsa);
	vcpus->start = vcpus->contexts;
	svm_guest_has_started = true;
	vcpu_loop(vcpus);
}
