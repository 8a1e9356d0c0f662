// SPDX-License-Identifier: GPL-2.0-or-later
/* The instructions that change who can reach a page. */
#include "snp.h"

#define INVLPGB_THIS_GUEST 0x4
#define INVLPGB_GLOBAL_TOO 0x8
#define PVALIDATE_UNCHANGED 0x10

static u32 pvalidate(u64 address, bool is_large, u64 is_valid)
{
	bool is_unchanged;

	asm volatile("pvalidate"
		     : "+a"(address), "=@ccc"(is_unchanged)
		     : "c"((u64)is_large), "d"(is_valid)
		     : "memory");
	return (u32)address ?: is_unchanged * PVALIDATE_UNCHANGED;
}

static u32 rmpadjust(u64 address, bool is_large, u64 operand)
{
	asm volatile("rmpadjust"
		     : "+a"(address)
		     : "c"((u64)is_large), "d"(operand)
		     : "memory", "cc");
	return address;
}

/* In large pages where the host has used them. */
static u32 apply(u32 (*instruction)(u64, bool, u64), u64 address, u64 bytes,
		 u64 operand)
{
	const u64 end = address + bytes;
	u32 result = 0;

	while (!result && address < end) {
		bool is_large = !(address % LARGE_PAGE_BYTES) &&
				end - address >= LARGE_PAGE_BYTES;

		result = instruction(address, is_large, operand);
		if (is_large && result == RMP_FAIL_SIZE) {
			is_large = false;
			result = instruction(address, false, operand);
		}
		address += is_large ? LARGE_PAGE_BYTES : PAGE_BYTES;
	}
	return result;
}

/*
 * We know each page's state, so finding it unchanged means that the host has put
 * another in its place. Going on would leave two valid pages for one address,
 * with different rights, and the host could switch between them at will.
 */
void rmp_validate(u64 address, u64 bytes, bool is_valid)
{
	u64 result = apply(pvalidate, address, bytes, is_valid);

	if (result)
		snp_panic("the host has tampered with 0x%llx (PVALIDATE: %llu)",
			  address, result);
	if (!is_valid)
		platform_flush_guest();
}

u32 rmp_try_adjust(u64 address, u64 bytes, u64 operand)
{
	return apply(rmpadjust, address, bytes, operand);
}

void rmp_adjust(const void *memory, u64 bytes, u64 operand)
{
	u64 result = rmp_try_adjust((u64)memory, bytes, operand);

	if (result)
		snp_panic("the host has tampered with 0x%llx (RMPADJUST: %llu)",
			  (u64)memory, result);
}

/* Enclaves' page tables, which are ours, say what they can really reach. */
void rmp_give_to_guest(u64 address, u64 bytes)
{
	rmp_adjust((void *)address, bytes,
		   VMPL_ENCLAVE | RIGHT_READ | RIGHT_WRITE | RIGHT_USER_CODE);
	rmp_adjust((void *)address, bytes, VMPL_GUEST | RIGHTS_ALL);
}

/* In this order, since the guest can pass its rights on to VMPL3. */
void rmp_take_from_guest(u64 address, u64 bytes)
{
	for (u64 vmpl = VMPL_GUEST; vmpl < SNP_VMPLS; vmpl++)
		rmp_adjust((void *)address, bytes, vmpl);
}

bool platform_guest_access(u64 page, bool allowed)
{
	const u64 guest_has_it = VMPL_GUEST | RIGHTS_ALL;

	if (rmp_try_adjust(page, PAGE_BYTES,
			   allowed ? guest_has_it : VMPL_GUEST))
		return false;
	if (allowed || !rmp_try_adjust(page, PAGE_BYTES, VMPL_GUEST + 1))
		return true;
	rmp_adjust((void *)page, PAGE_BYTES, guest_has_it);
	return false;
}

/* The processors do this among themselves: the host could drop an IPI. */
void platform_flush_guest(void)
{
	asm volatile("invlpgb; tlbsync" ::"a"((u64)INVLPGB_THIS_GUEST |
					      INVLPGB_GLOBAL_TOO),
		     "c"(0), "d"(0)
		     : "memory");
}

void platform_flush_enclaves(u64 cpus)
{
	platform_flush_guest();
}
