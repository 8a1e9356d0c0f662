// SPDX-License-Identifier: GPL-2.0-or-later
/* The order of boot. */
#include "multiboot.h"
#include "svm.h"

#define BOOT_KEYS_ARGUMENT "boot-keys"

const char console_name[] = "monitor";
bool svm_guest_has_started;

void svm_cpu_main(unsigned int number)
{
	struct svm_cpu *cpu = &svm_cpus[number];

	svm_exceptions_init();
	svm_cpu_init(cpu);
	svm_enclave_init(cpu);
	svm_guest_loop(cpu);
}

static void log_start(void)
{
	console_log("dm-sealed %s on AMD SVM, %llu CPUs", SEALED_VERSION,
		    (u64)svm_cpu_count);
	console_log("image 0x%llx-0x%llx, heap 0x%llx-0x%llx", (u64)image_start,
		    (u64)image_end, svm_memory.heap_start, svm_memory.heap_end);
}

static bool wants_boot_keys(const struct multiboot_info *info)
{
	const char *arguments = "";

	if (info->flags & MULTIBOOT_HAS_COMMAND_LINE)
		arguments = multiboot_arguments(info->command_line);
	if (!memcmp(arguments, BOOT_KEYS_ARGUMENT,
		    sizeof(BOOT_KEYS_ARGUMENT))) {
		console_log("until provisioning, sealing keys last one boot");
		return true;
	}
	if (*arguments)
		console_log("ignoring '%s': the only argument is %s", arguments,
			    BOOT_KEYS_ARGUMENT);
	return false;
}

void svm_main(const struct multiboot_info *info)
{
	/* The kernel may be moved to where the line is. */
	const bool offers_boot_keys = wants_boot_keys(info);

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
	svm_core_allocate();
	svm_memory_reserve();
	svm_npt_fill();
	svm_chipset_protect();

	svm_cpu_init(svm_cpus);
	svm_enclave_init(svm_cpus);
	svm_core_start(offers_boot_keys);
	svm_cpus_start();
	log_start();

	svm_linux_start(svm_cpus);
	svm_guest_has_started = true;
	svm_guest_loop(svm_cpus);
}
