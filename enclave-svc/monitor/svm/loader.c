// SPDX-License-Identifier: GPL-2.0-or-later
/* Starts an unmodified Linux through its 32-bit boot protocol. */
#include <asm/bootparam.h>

#include "multiboot.h"
#include "svm.h"

#define LINUX_MAGIC 0x53726448
/* The first version with init_size and pref_address. */
#define LINUX_MIN_PROTOCOL 0x20a
#define LOADER_UNKNOWN 0xff
#define SECTOR_BYTES 512
#define BOOT_CODE_SELECTOR 0x10
#define BOOT_DATA_SELECTOR 0x18

/* Conventional memory, which Linux leaves alone until it has read this. */
#define BOOT_AREA 0x10000

struct boot_area {
	struct boot_params parameters;
	u64 gdt[4];
	char command_line[PAGE_BYTES];
};

static void copy_command_line(struct boot_area *area, const char *line)
{
	size_t limit = min_t(size_t, area->parameters.hdr.cmdline_size,
			     sizeof(area->command_line) - 1);

	for (size_t i = 0; line[i]; i++) {
		if (i == limit)
			svm_panic("the kernel's command line is too long");
		area->command_line[i] = line[i];
	}
	area->parameters.hdr.cmd_line_ptr = (u64)area->command_line;
}

static void place_kernel(struct setup_header *header,
			 const struct multiboot_module *kernel, u64 first_free)
{
	u64 code = kernel->start + (header->setup_sects + 1) * SECTOR_BYTES;
	u64 start = svm_round_up(max_t(u64, first_free, header->pref_address),
				 header->kernel_alignment);

	svm_memory.boot_files_end = start + header->init_size;
	if (code >= kernel->end || kernel->end - code > header->init_size)
		svm_panic("the kernel's image is damaged");
	if (svm_memory.boot_files_end > svm_memory.heap_start)
		svm_panic("too little memory for the kernel");
	memcpy(svm_pointer(start), svm_pointer(code), kernel->end - code);
	header->code32_start = start;
}

void svm_linux_load(const struct multiboot_info *info)
{
	const struct multiboot_module *modules = svm_pointer(info->modules);
	struct boot_area *area = svm_pointer(BOOT_AREA);
	struct setup_header *header = &area->parameters.hdr;
	const struct boot_params *image;
	u64 first_free = (u64)image_end;

	if (!(info->flags & MULTIBOOT_HAS_MODULES) || info->module_count < 1 ||
	    info->module_count > 2)
		svm_panic("give a kernel and an initrd as boot modules");
	image = svm_pointer(modules[0].start);
	if (image->hdr.header != LINUX_MAGIC ||
	    image->hdr.version < LINUX_MIN_PROTOCOL ||
	    !image->hdr.relocatable_kernel)
		svm_panic("the first module must be a relocatable bzImage");

	memset(area, 0, sizeof(*area));
	*header = image->hdr;
	header->type_of_loader = LOADER_UNKNOWN;
	copy_command_line(area, multiboot_arguments(modules[0].command_line));
	if (info->module_count == 2) {
		header->ramdisk_image = modules[1].start;
		header->ramdisk_size = modules[1].end - modules[1].start;
	}
	for (u32 i = 0; i < info->module_count; i++)
		first_free = max_t(u64, first_free, modules[i].end);
	place_kernel(header, &modules[0], first_free);
}

struct boot_params *svm_linux_describe_memory(void)
{
	struct boot_params *parameters = svm_pointer(BOOT_AREA);

	for (unsigned int i = 0; i < svm_memory.region_count; i++) {
		const struct svm_region *region = &svm_memory.regions[i];

		parameters->e820_table[i] = (struct boot_e820_entry){
			.addr = region->start,
			.size = region->end - region->start,
			.type = region->type,
		};
	}
	parameters->e820_entries = svm_memory.region_count;
	return parameters;
}

void svm_linux_start(struct svm_cpu *cpu)
{
	const struct x86_segment code = { BOOT_CODE_SELECTOR, SEGMENT_CODE32,
					  U32_MAX, 0 };
	const struct x86_segment data = { BOOT_DATA_SELECTOR, SEGMENT_DATA32,
					  U32_MAX, 0 };
	struct boot_area *area = svm_pointer(BOOT_AREA);
	struct vmcb *vmcb = &cpu->guest;

	svm_linux_describe_memory();
	area->gdt[BOOT_CODE_SELECTOR / 8] = 0x00cf9b000000ffff;
	area->gdt[BOOT_DATA_SELECTOR / 8] = 0x00cf93000000ffff;

	svm_guest_reset(cpu);
	cpu->guest_state = GUEST_RUNS;
	vmcb->gdtr.base = (u64)area->gdt;
	vmcb->gdtr.limit = sizeof(area->gdt) - 1;
	vmcb->cs = code;
	vmcb->ds = vmcb->es = vmcb->ss = data;
	vmcb->cr0 |= CR0_PE;
	vmcb->rip = area->parameters.hdr.code32_start;
	cpu->registers[X86_RSI] = (u64)&area->parameters;
}
