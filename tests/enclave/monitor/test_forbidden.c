// SPDX-License-Identifier: GPL-2.0-or-later
/* What SGX forbids is #UD, even if this processor answers with #GP. */
#include "test.h"

static void assert_becomes(const char *code, size_t size, u8 vector)
{
	start(0);
	memcpy(monitor_memory(page_at(&subject, CODE) + 64), code, size);
	cpu0->inside->regs.rip = CODE + 64;
	cpu_raise(cpu0, ESGX_GP, 0, 0);
	assert_aex(cpu0, vector, 0);
	destroy(subject.secs);
}

TEST(forbidden_instructions_are_undefined)
{
	static const char forbidden[][4] = {
		"\x48\xcf", /* IRETQ */
		"\x48\xcb", /* far RET */
		"\xff\x1b", /* far CALL */
		"\x41\xff\x28", /* far JMP */
		"\x8e\xe0", /* MOV to FS */
		"\x0f\xa9", /* POP GS */
		"\x2e\x0f\xb4\x03", /* LFS */
		"\xe4\x80", /* IN */
		"\x66\xef", /* OUT */
		"\xf3\x66\x6d", /* REP INSW */
	};

	for (size_t i = 0; i < ARRAY_SIZE(forbidden); i++)
		assert_becomes(forbidden[i], sizeof(forbidden[i]), ESGX_UD);
}

TEST(forbidden_instructions_are_not_mistaken_for_their_neighbours)
{
	static const char others[][17] = {
		"\xf4", /* HLT */
		"\xff\x13", /* near CALL */
		"\xff\xe0", /* near JMP */
		"\x8c\x23", /* MOV from FS */
		"\x66\x0f\x6f\x03", /* MOVDQA */
		"fffffffffffffff\xcf", /* too many prefixes */
	};

	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_becomes(others[i], sizeof(others[i]), ESGX_GP);
}

/* QEMU's IRET reads its stack so. To try again would never end. */
TEST(forbidden_access_as_the_supervisor_is_undefined)
{
	start(0);
	cpu_raise(cpu0, ESGX_PF, ESGX_PF_PRESENT, DATA);
	assert_aex(cpu0, ESGX_UD, 0);
}
