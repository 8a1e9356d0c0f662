// SPDX-License-Identifier: GPL-2.0-or-later
/* Launches the monitor's IGVM file, as a host would. */
#include "machine.h"

#define IGVM_PLATFORM 0x1
#define IGVM_POLICY 0x101
#define IGVM_PAGE_DATA 0x302
#define IGVM_CPU_CONTEXT 0x304
#define IGVM_SEV_SNP 2

struct igvm_file {
	char magic[4];
	u32 version;
	u32 headers_offset;
	u32 headers_bytes;
};

struct igvm_header {
	u32 type;
	u32 bytes;
	union {
		u8 platform[6];
		u64 policy;
		struct {
			u64 address;
			u32 platforms;
			u32 offset;
			u32 flags; /* or, of a context, its CPU */
			u16 data_type;
		};
	};
};

static void launch_page(const u8 *igvm, const struct igvm_header *header)
{
	static const enum launch_page types[] = { LAUNCH_NORMAL, LAUNCH_SECRETS,
						  LAUNCH_CPUID };
	void *page = rmp_frame(header->address);

	if (header->flags || header->data_type >= ARRAY_SIZE(types) ||
	    !header->offset != !!header->data_type)
		svm_panic("not modelled: the IGVM page 0x%llx",
			  header->address);
	rmp_launch(header->address, header->address + PAGE_BYTES);
	if (header->offset)
		memcpy(page, igvm + header->offset, PAGE_BYTES);
	processor_launch_page(types[header->data_type], header->address, page);
}

void igvm_launch(const u8 *igvm, struct vmsa *vmsa)
{
	const struct igvm_file *file = (const void *)igvm;
	const u8 *next = igvm + file->headers_offset;
	const u8 *last = next + file->headers_bytes;
	u64 policy = 0, start = U64_MAX, end = 0;

	if (memcmp(file->magic, "IGVM", 4) != 0 || file->version != 1)
		svm_panic("the monitor is not an IGVM file of version 1");
	while (next < last) {
		const struct igvm_header *header = (const void *)next;

		if (header->type == IGVM_POLICY) {
			policy = header->policy;
		} else if (header->type == IGVM_PAGE_DATA) {
			launch_page(igvm, header);
			start = min_t(u64, start, header->address);
			end = max_t(u64, end, header->address + PAGE_BYTES);
		} else if (header->type == IGVM_CPU_CONTEXT && !header->flags) {
			memcpy(vmsa, igvm + header->offset, PAGE_BYTES);
			processor_launch_page(LAUNCH_VMSA, header->address,
					      vmsa);
		} else if (header->type != IGVM_PLATFORM ||
			   header->platform[5] != IGVM_SEV_SNP) {
			svm_panic("not modelled: IGVM header 0x%llx",
				  (u64)header->type);
		}
		next += sizeof(u64) + svm_round_up(header->bytes, sizeof(u64));
	}
	svm_memory_set_aside(start, end);
	processor_finish_launch(policy);
}
