// SPDX-License-Identifier: GPL-2.0-or-later
/* What platform.h promises, where the platforms do not differ. */
#include "common.h"

#define FXSAVE_MXCSR_MASK 28
#define DEFAULT_MXCSR_MASK 0xffbf
#define RDRAND_TRIES 100

u32 read_mxcsr_mask(void)
{
	u8 area[512] __attribute__((aligned(16))) = {};

	asm volatile("fxsave64 %0" : "+m"(area));
	return sealed_get32(&area[FXSAVE_MXCSR_MASK]) ?: DEFAULT_MXCSR_MASK;
}

/* A flush waits for no CPU in the monitor, so there is nothing to answer. */
void platform_relax(void)
{
	x86_pause();
}

void platform_save_xstate(u8 area[MONITOR_XSTATE_BYTES], u64 xfrm)
{
	x86_xsave(area, xfrm);
}

void platform_load_xstate(const u8 area[MONITOR_XSTATE_BYTES], u64 xfrm)
{
	x86_xrstor(area, xfrm);
}

int sign_report(struct esgx_platform_report *report, u32 platform,
		const struct sealed_keypair *pair)
{
	report->platform = platform;
	memcpy(report->platform_key, pair->public_key,
	       sizeof(report->platform_key));
	return sealed_sign(pair, report, offsetof(typeof(*report), signature),
			   report->signature);
}

static bool random_word(u64 *word)
{
	bool valid = false;

	for (int i = 0; i < RDRAND_TRIES && !valid; i++)
		asm volatile("rdrand %0" : "=r"(*word), "=@ccc"(valid));
	return valid;
}

int sealed_random(void *buffer, size_t size)
{
	u8 *bytes = buffer;
	u64 word;

	for (size_t done = 0; done < size; done += sizeof(word)) {
		if (!random_word(&word))
			return -EIO;
		memcpy(bytes + done, &word,
		       min_t(size_t, size - done, sizeof(word)));
	}
	return 0;
}
