// SPDX-License-Identifier: GPL-2.0-or-later
/* Each call of the platform that can fail does, in each leaf that makes it. */
#include "test.h"

#define CALL(name) BIT_ULL(ESGX_CALL_##name)
#define CACHE_PAGES 4

static u32 add_cache(u64 first)
{
	return encls(ESGX_CALL_ECADDCACHE, other.secs, first, CACHE_PAGES);
}

/* EINIT shows that the measurement is right, and the rest that the pages are. */
static void live_and_clone(void)
{
	struct esgx_clone_info info;
	u64 metadata;

	start(CLONABLE);
	assert_ok(eaug(&subject, UNUSED));
	poke(cpu0, DATA, 1);
	metadata = share(&subject, SECINFO_RW);
	enclu(cpu0, ESGX_ECLONE, HOST_RIP, HOST_MEMORY, 0);
	info = plan_clone(&subject, metadata, &other);
	assert_ok(clone_call(ESGX_CALL_ECCREATE, &info));
	assert_ok(finish_clone(&info, &other));
	assert_ok(add_cache(free_pages(CACHE_PAGES)));
	assert_ok(enter(cpu1, &other, ESGX_ERESUME, TCS(0)));
	poke(cpu1, DATA, peek(cpu1, DATA) + 1);
	assert_int_equal(peek(cpu1, DATA), 2);
	leave(cpu1);
	assert_ok(encls(ESGX_CALL_ECCLEARCACHE, other.secs, 0, 0));
}

TEST(failure_to_take_any_page_is_a_refusal_that_can_be_retried)
{
	machine.fails_to_take = machine.persists = true;
	live_and_clone();
	assert_int_equal(machine.failed_calls,
			 CALL(ECREATE) | CALL(EADD) | CALL(EADDB) | CALL(EAUG) |
				 CALL(ECCREATE) | CALL(ECADD) |
				 CALL(ECADDCACHE));
}

TEST(failure_to_return_any_page_strands_it_and_no_more)
{
	u64 page;

	machine.fails_to_return = machine.persists = true;
	live_and_clone();
	page = page_at(&other, DATA);
	assert_ok(eremove(&other, DATA));
	assert_int_equal(encls(ESGX_CALL_EREMOVE, page, other.secs, 0),
			 FAULT_PF);
	assert_null(monitor_guest_memory(page, 1));
	destroy_all();
	assert_int_equal(machine.failed_calls,
			 CALL(ECCLEARCACHE) | CALL(EREMOVE) | CALL(EDESTROY));
}

TEST(failure_in_the_first_step_of_edestroy_is_told_at_the_last)
{
	start(0);
	leave(cpu0);
	machine.is_unchecked = true;
	for (u64 i = 0; i < 600; i++)
		assert_ok(eaug(&subject, i * PAGE));
	machine.is_unchecked = false;
	machine.fails_to_return = true;
	assert_int_equal(encls(ESGX_CALL_EDESTROY, subject.secs, 0, 0),
			 ESGX_INCOMPLETE);
	machine.fails_to_return = false;
	assert_error(encls(ESGX_CALL_EDESTROY, subject.secs, 0, 0),
		     ESGX_PAGE_STRANDED);
	check_nothing_leaked();
}

TEST(failure_to_undo_half_a_cache_is_told)
{
	u64 first;

	plan(&other, CLONABLE);
	assert_ok(ecreate(&other));
	first = free_pages(CACHE_PAGES);
	machine.fails_to_take = machine.fails_to_return = true;
	assert_error(add_cache(first), ESGX_PAGE_NOT_TAKEN);
	assert_error(add_cache(first), ESGX_PAGE_STRANDED);
	machine.fails_to_take = machine.fails_to_return = false;
	assert_ok(add_cache(first + PAGE));
}

TEST(failure_to_sign_gives_no_report)
{
	start(ESGX_ATTR_PROVISIONKEY);
	machine.fails_to_sign = true;
	enclu(cpu0, ESGX_ESMPROV, ESGX_PROV_REPORT, OPERANDS, DATA);
	assert_result(cpu0, ESGX_INVALID_SIGNATURE);
	assert_true(sealed_is_zero(writable(cpu0, DATA), PAGE));
}

TEST(failure_of_randomness_stops_a_clone_and_a_boot)
{
	start(CLONABLE);
	share(&subject, SECINFO_RW);
	machine.lacks_randomness = true;
	enclu(cpu0, ESGX_ECLONE, HOST_RIP, HOST_MEMORY, 0);
	assert_in_slot(cpu0, ESGX_SLOT_GP);
	assert_int_equal(keys_init(), -EIO);
}
