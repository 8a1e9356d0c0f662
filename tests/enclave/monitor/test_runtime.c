// SPDX-License-Identifier: GPL-2.0-or-later
/* Runtime mode. Each table9_ test is that row of the paper's Table 9. */
#include "test.h"

#define XMM0 160
#define INDEX(n) ((n) << ESGX_SWITCH_INDEX_SHIFT)

static void begin(void)
{
	plan(&subject, ESGX_ATTR_RUNTIME);
	assert_ok(ecreate(&subject));
}

/* The change alone is what is wrong with it. */
#define assert_tcs_is_refused(change)                                    \
	do {                                                             \
		struct esgx_tcs tcs = plan_tcs(&subject, 0);             \
                                                                         \
		tcs.change;                                              \
		assert_int_equal(eadd(&subject, TCS(0), TYPE_TCS, &tcs), \
				 FAULT_GP);                              \
		tcs = plan_tcs(&subject, 0);                             \
		assert_ok(eadd(&subject, TCS(0), TYPE_TCS, &tcs));       \
		assert_ok(eremove(&subject, TCS(0)));                    \
	} while (0)

static u32 add_handler(u64 linear, u64 rights, int empty_slot)
{
	u8 page[PAGE] = {};
	int slot;

	for (slot = 0; slot < ESGX_SLOTS; slot++)
		page[slot * ESGX_SLOT_BYTES] = slot == empty_slot ? 0 : 0xc3;
	return eadd(&subject, linear, TYPE_HANDLER | rights, page);
}

static void eraise(u64 linear, u32 vector)
{
	*(struct esgx_raiseinfo *)writable(cpu0, linear) =
		(struct esgx_raiseinfo){ vector, UNUSED + 8, 0x6 };
	enclu(cpu0, ESGX_ERAISE, linear, 0, 0);
}

static void run_for(u64 units)
{
	machine.now_ns += units * ESGX_TIMER_UNIT_NS;
	cpu_exit(cpu0, PLATFORM_EXIT_AGAIN);
}

TEST(table9_ecreate_runtime_size_is_small_or_not_a_power_of_2)
{
	plan(&subject, ESGX_ATTR_RUNTIME);
	subject.image.runtime_size = PAGE;
	assert_int_equal(ecreate(&subject), FAULT_GP);
	subject.image.runtime_size = 3 * PAGE;
	subject.image.runtime_base = 3 * RUNTIME_BASE;
	assert_int_equal(ecreate(&subject), FAULT_GP);
}

TEST(table9_ecreate_runtime_base_is_below_user_end)
{
	plan(&subject, ESGX_ATTR_RUNTIME);
	subject.image.runtime_base = subject.image.base;
	assert_int_equal(ecreate(&subject), FAULT_GP);
	subject.image.runtime_base = 0;
	assert_int_equal(ecreate(&subject), FAULT_GP);
}

TEST(table9_ecreate_runtime_base_size_and_features_are_valid)
{
	begin();
}

/* As the authors' test of ERAISE has it: twice the size, straight after. */
TEST(a_runtime_range_may_start_unaligned_where_the_user_range_ends)
{
	plan(&subject, ESGX_ATTR_RUNTIME);
	subject.image.runtime_size = 2 * RUNTIME_BASE;
	assert_ok(load(&subject, NOWHERE));
	assert_ok(eaug(&subject, 3 * RUNTIME_BASE - PAGE));
	assert_int_equal(eaug(&subject, 3 * RUNTIME_BASE), FAULT_GP);
	assert_ok(enter(cpu0, &subject, ESGX_EENTER, TCS(0)));
	go_to_user_mode(cpu0);
	assert_non_null(cpu_access(cpu0, USER_DATA, ESGX_SECINFO_R));
	assert_null(cpu_access(cpu0, DATA, ESGX_SECINFO_R));
}

TEST(a_runtime_range_cannot_slide_or_pass_the_last_address)
{
	plan(&subject, ESGX_ATTR_RUNTIME);
	subject.image.runtime_base += PAGE;
	assert_int_equal(ecreate(&subject), FAULT_GP);

	subject.image.runtime_base = LINEAR_END - subject.image.size;
	subject.image.base = LINEAR_END - 2 * subject.image.size;
	subject.image.runtime_size = 2 * subject.image.size;
	assert_int_equal(ecreate(&subject), FAULT_GP);
}

TEST(table9_eadd_handler_page_has_a_null_entry)
{
	int slot;

	begin();
	for (slot = 0; slot < ESGX_SLOTS; slot++)
		assert_int_equal(add_handler(HANDLER, RX, slot), FAULT_GP);
	assert_ok(add_handler(HANDLER, RX, -1));
}

TEST(table9_eadd_handler_page_is_not_readable_and_executable)
{
	begin();
	assert_int_equal(add_handler(HANDLER, ESGX_SECINFO_R, -1), FAULT_GP);
	assert_int_equal(add_handler(HANDLER, ESGX_SECINFO_X, -1), FAULT_GP);
	assert_int_equal(add_handler(HANDLER, ESGX_SECINFO_RWX, -1), FAULT_GP);
}

TEST(table9_eadd_tcs_is_not_in_runtime_range)
{
	struct esgx_tcs tcs;

	begin();
	tcs = plan_tcs(&subject, 0);
	assert_int_equal(eadd(&subject, USER_UNUSED, TYPE_TCS, &tcs), FAULT_GP);
	assert_ok(eadd(&subject, UNUSED, TYPE_TCS, &tcs));
}

TEST(table9_eadd_tcs_oentry_is_not_in_runtime_range)
{
	begin();
	assert_tcs_is_refused(oentry = USER_CODE - subject.image.base);
}

TEST(table9_eadd_ssa_or_ussa_is_not_in_runtime_range)
{
	begin();
	assert_tcs_is_refused(ossa = AT(-1) - subject.image.base);
	assert_tcs_is_refused(ossa = AT(RANGE_PAGES - 1) - subject.image.base);
	assert_tcs_is_refused(oussa = USER_DATA - subject.image.base);
}

TEST(table9_eenter_handler_page_has_not_been_added)
{
	plan(&subject, ESGX_ATTR_RUNTIME);
	assert_ok(load(&subject, HANDLER));
	assert_int_equal(enter(cpu0, &subject, ESGX_EENTER, TCS(0)), FAULT_GP);

	start(ESGX_ATTR_RUNTIME);
	cpu_exit(cpu0, PLATFORM_EXIT_INTERRUPT);
	assert_ok(eremove(&subject, HANDLER));
	assert_int_equal(cpu_call(cpu0), FAULT_GP);
}

TEST(table9_eenter_enclave_is_cloning)
{
	start(CLONABLE);
	share(&subject, SECINFO_RW);
	enclu(cpu0, ESGX_ECLONE, HOST_RIP, HOST_MEMORY, 0);
	assert_error(enter(cpu1, &subject, ESGX_EENTER, TCS(1)),
		     ESGX_ENCLAVE_CLONING);
	assert_error(enter(cpu0, &subject, ESGX_ERESUME, TCS(0)),
		     ESGX_ENCLAVE_CLONING);
}

TEST(table9_eenter_tcs_has_an_invalid_or_missing_ssa_page)
{
	const u64 frames[] = { SSA(0, 0), SSA(0, 1), USSA(0) };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(frames); i++) {
		plan(&subject, ESGX_ATTR_RUNTIME);
		assert_ok(load(&subject, frames[i]));
		assert_int_equal(enter(cpu0, &subject, ESGX_EENTER, TCS(0)),
				 FAULT_PF);
		assert_int_equal(cpu0->host.cr2, frames[i]);
		assert_ok(eaug(&subject, frames[i]));
		assert_int_equal(enter(cpu0, &subject, ESGX_EENTER, TCS(0)),
				 FAULT_PF);
	}
}

TEST(table9_eswitch_user_flag_is_set_but_target_is_not_0)
{
	start(ESGX_ATTR_RUNTIME);
	execute(cpu0, UD2);
	saved_in(&subject, SSA(0, 0))->switch_flag = ESGX_SWITCH_USER;
	enclu(cpu0, ESGX_ESWITCH, ESGX_SWITCH_USER | INDEX(1), 0, 0);
	assert_result(cpu0, ESGX_INVALID_SWITCH_FLAG);
}

TEST(table9_eswitch_flag_does_not_match)
{
	start(ESGX_ATTR_RUNTIME);
	go_to_user_mode(cpu0);
	execute(cpu0, UD2);
	enclu(cpu0, ESGX_ESWITCH, 0, 0, 0);
	assert_result(cpu0, ESGX_INVALID_SWITCH_FLAG);
	enclu(cpu0, ESGX_ESWITCH, ESGX_SWITCH_USER | ESGX_SWITCH_SSE_IGNORE, 0,
	      0);
	assert_result(cpu0, ESGX_INVALID_SWITCH_FLAG);
	enclu(cpu0, ESGX_ESWITCH, INDEX(1), 0, 0);
	assert_result(cpu0, ESGX_INVALID_SWITCH_FLAG);
}

TEST(table9_eraise_type_is_not_supported)
{
	start(ESGX_ATTR_RUNTIME);
	eraise(OPERANDS, 2);
	assert_result(cpu0, ESGX_INVALID_EXCEPTION);
	eraise(OPERANDS, 0x80);
	assert_result(cpu0, ESGX_INVALID_EXCEPTION);
}

TEST(table9_eraise_info_is_outside_runtime_range)
{
	start(ESGX_ATTR_RUNTIME);
	eraise(USER_DATA, ESGX_PF);
	assert_in_slot(cpu0, ESGX_SLOT_GP);
}

TEST(table9_esetussa_range_is_outside_runtime_range)
{
	start(ESGX_ATTR_RUNTIME);
	enclu(cpu0, ESGX_ESETUSSA, USER_DATA, 0, 0);
	assert_result(cpu0, ESGX_INVALID_USSA);
}

TEST(table9_esetussa_range_fails_the_ssa_check)
{
	const u64 frames[] = { CODE, TCS(1), UNUSED, DATA + 64, SSA(0, 1) };
	unsigned int i;

	start(ESGX_ATTR_RUNTIME);
	for (i = 0; i < ARRAY_SIZE(frames); i++) {
		enclu(cpu0, ESGX_ESETUSSA, frames[i], 0, 0);
		assert_result(cpu0, ESGX_INVALID_USSA);
	}
}

TEST(table9_emodpe_runtime_feature_is_enabled)
{
	start(ESGX_ATTR_RUNTIME);
	page_leaf(cpu0, ESGX_EMODPE, DATA, ESGX_SECINFO_X);
	assert_in_slot(cpu0, ESGX_SLOT_GP);
	assert_int_equal(encls(ESGX_CALL_EMODPR, secinfo(0),
			       page_at(&subject, DATA), 0),
			 FAULT_GP);
}

TEST(there_is_one_handler_page_and_it_is_the_runtimes)
{
	begin();
	assert_int_equal(add_handler(USER_UNUSED, RX, -1), FAULT_GP);
	assert_ok(add_handler(HANDLER, RX, -1));
	assert_int_equal(add_handler(UNUSED, RX, -1), FAULT_GP);
}

TEST(user_mode_sees_only_its_range_whatever_the_size)
{
	const u64 forbidden[] = { DATA, USSA(0), HOST_MEMORY };
	unsigned int i;
	u64 size;

	for (size = 4 * PAGE; size <= RUNTIME_BASE; size *= 8) {
		plan(&subject, ESGX_ATTR_RUNTIME);
		subject.image.size = size;
		subject.image.base = RUNTIME_BASE - size;
		assert_ok(load(&subject, NOWHERE));
		assert_ok(enter(cpu0, &subject, ESGX_EENTER, TCS(0)));
		share(&subject, SECINFO_RW);
		poke(cpu0, USER_DATA, size);
		for (i = 0; i < ARRAY_SIZE(forbidden); i++) {
			peek(cpu0, forbidden[i]);
			go_to_user_mode(cpu0);
			assert_int_equal(peek(cpu0, USER_DATA), size);
			assert_null(
				cpu_access(cpu0, forbidden[i], ESGX_SECINFO_R));
			assert_in_slot(cpu0, ESGX_SLOT_PF);
		}
		leave(cpu0);
		assert_int_equal(cpu0->host.cr2, 0);
		destroy(subject.secs);
	}
}

TEST(user_mode_has_no_enclu_and_no_sysret)
{
	start(ESGX_ATTR_RUNTIME);
	go_to_user_mode(cpu0);
	enclu(cpu0, ESGX_EEXIT, HOST_RIP, 0, 0);
	assert_in_slot(cpu0, ESGX_SLOT_UD);
	go_to_user_mode(cpu0);
	execute(cpu0, SYSRET);
	assert_in_slot(cpu0, ESGX_SLOT_UD);
}

TEST(syscall_and_sysret_swap_segments_and_clean_flags)
{
	start(ESGX_ATTR_RUNTIME);
	cpu0->inside->regs.r11 = U64_MAX;
	go_to_user_mode(cpu0);
	assert_int_equal(cpu0->inside->gsbase, 0);
	cpu0->inside->gsbase = USER_DATA;
	execute(cpu0, SYSCALL);
	assert_in_slot(cpu0, ESGX_SLOT_SYSCALL);
	assert_int_equal(cpu0->inside->regs.rcx, USER_CODE + SYSCALL + 2);
	assert_true(cpu0->inside->regs.r11 & RFLAGS_DF);
	assert_false(cpu0->inside->regs.rflags &
		     (RFLAGS_DF | RFLAGS_AC | RFLAGS_TF));
	assert_int_equal(cpu0->inside->gsbase, DATA);
	execute(cpu0, SYSRET);
	assert_int_equal(cpu0->inside->regs.rip, USER_CODE + SYSCALL + 2);
	assert_int_equal(cpu0->inside->gsbase, USER_DATA);
}

TEST(each_exception_has_its_slot_and_eswitch_returns)
{
	static const u32 vectors[] = { 12, 0, 1, 3, 6, 13, 14, 16, 17, 19, 21 };
	unsigned int slot;

	start(ESGX_ATTR_RUNTIME);
	go_to_user_mode(cpu0);
	for (slot = 0; slot < ARRAY_SIZE(vectors); slot++) {
		cpu0->inside->regs.rip = USER_CODE + UD2;
		cpu0->inside->regs.rax = cpu0->vectors[XMM0] = slot + 1;
		cpu_raise(cpu0, vectors[slot],
			  vectors[slot] == ESGX_PF ? ESGX_PF_USER : 0, 0);
		assert_in_slot(cpu0, slot);
		assert_int_equal(cpu0->inside->regs.rax, 0);
		assert_int_equal((u8)saved_in(&subject, USSA(0))->exitinfo,
				 vectors[slot]);
		cpu0->vectors[XMM0] = 0;
		enclu(cpu0, ESGX_ESWITCH, ESGX_SWITCH_USER, 0, 0);
		assert_true(is_in_user_mode(cpu0));
		assert_int_equal(cpu0->inside->regs.rax, slot + 1);
		assert_int_equal(cpu0->vectors[XMM0], slot + 1);
	}
}

TEST(a_runtime_handles_its_own_exceptions_while_frames_last)
{
	start(ESGX_ATTR_RUNTIME);
	execute(cpu0, UD2);
	assert_in_slot(cpu0, ESGX_SLOT_UD);
	assert_int_equal(cpu0->inside->regs.rax, 1);
	execute(cpu0, INT3);
	assert_aex(cpu0, ESGX_BP, 0);
	assert_int_equal(cpu0->host.rsp, HOST_RSP);
	assert_ok(cpu_call(cpu0));
	enclu(cpu0, ESGX_ESWITCH, INDEX(1), 0, 0);
	assert_int_equal(cpu0->inside->regs.rip, CODE + UD2);
	execute(cpu0, INT3);
	assert_in_slot(cpu0, ESGX_SLOT_BP);
}

TEST(an_interrupt_in_user_mode_resumes_in_user_mode)
{
	start(ESGX_ATTR_RUNTIME);
	go_to_user_mode(cpu0);
	cpu_exit(cpu0, PLATFORM_EXIT_INTERRUPT);
	assert_ok(enter(cpu1, &subject, ESGX_EENTER, TCS(0)));
	assert_false(is_in_user_mode(cpu1));
	leave(cpu1);
	assert_ok(cpu_call(cpu0));
	assert_null(cpu_access(cpu0, DATA, ESGX_SECINFO_R));
}

TEST(eraise_and_eaccept_ask_the_host_for_pages)
{
	start(ESGX_ATTR_RUNTIME);
	eraise(OPERANDS, ESGX_PF);
	assert_aex(cpu0, ESGX_PF, 0x6);
	assert_int_equal(cpu0->host.cr2, UNUSED);
	assert_ok(cpu_call(cpu0));
	assert_result(cpu0, 0);
	page_leaf(cpu0, ESGX_EACCEPT, UNUSED,
		  REG(SECINFO_RW) | ESGX_SECINFO_PENDING);
	assert_aex(cpu0, ESGX_PF, 0x4);
	assert_int_equal(saved_in(&subject, SSA(0, 0))->regs.rip, CODE);
}

TEST(esetussa_moves_the_frame_and_pins_it)
{
	start(ESGX_ATTR_RUNTIME);
	enclu(cpu0, ESGX_ESETUSSA, DATA, 0, 0);
	assert_result(cpu0, 0);
	page_leaf(cpu0, ESGX_EMODP, DATA, ESGX_SECINFO_R);
	assert_result(cpu0, ESGX_EPC_PAGE_CONFLICT);
	go_to_user_mode(cpu0);
	execute(cpu0, UD2);
	assert_int_equal(saved_in(&subject, DATA)->regs.rip, USER_CODE + UD2);
	assert_int_equal(saved_in(&subject, USSA(0))->regs.rip, 0);
}

TEST(emodp_reaches_user_mode_on_another_cpu)
{
	start(ESGX_ATTR_RUNTIME);
	assert_ok(enter(cpu1, &subject, ESGX_EENTER, TCS(1)));
	go_to_user_mode(cpu1);
	poke(cpu1, USER_DATA, 1);
	page_leaf(cpu0, ESGX_EMODP, USER_DATA, RX);
	assert_result(cpu0, 0);
	assert_non_null(cpu_access(cpu1, USER_DATA, ESGX_SECINFO_X));
	assert_null(cpu_access(cpu1, USER_DATA, ESGX_SECINFO_W));
	assert_in_slot(cpu1, ESGX_SLOT_PF);
	page_leaf(cpu0, ESGX_EMODP, HANDLER, ESGX_SECINFO_RWX);
	assert_in_slot(cpu0, ESGX_SLOT_PF);
}

TEST(the_timer_counts_only_time_inside)
{
	start(ESGX_ATTR_RUNTIME);
	enclu(cpu0, ESGX_ESETTIMER, 10, 0, 0);
	go_to_user_mode(cpu0);
	run_for(6);
	cpu_exit(cpu0, PLATFORM_EXIT_INTERRUPT);
	machine.now_ns += 1000ULL * ESGX_TIMER_UNIT_NS;
	assert_ok(cpu_call(cpu0));
	assert_int_equal(cpu0->inside->deadline_ns,
			 machine.now_ns + 4 * ESGX_TIMER_UNIT_NS);
	run_for(4);
	assert_in_slot(cpu0, ESGX_SLOT_TIMER);
	go_to_user_mode(cpu0);
	run_for(100);
	assert_true(is_in_user_mode(cpu0));
}

TEST(the_timer_repeats_waits_for_user_mode_and_can_be_stopped)
{
	start(ESGX_ATTR_RUNTIME);
	enclu(cpu0, ESGX_ESETTIMER, ESGX_TIMER_PERIODIC | 2, 0, 0);
	run_for(5);
	assert_result(cpu0, 0);
	cpu0->inside->regs.rcx = USER_CODE;
	execute(cpu0, SYSRET);
	assert_in_slot(cpu0, ESGX_SLOT_TIMER);
	go_to_user_mode(cpu0);
	run_for(2);
	assert_in_slot(cpu0, ESGX_SLOT_TIMER);
	run_for(5);
	enclu(cpu0, ESGX_ESETTIMER, 0, 0, 0);
	go_to_user_mode(cpu0);
}
