// SPDX-License-Identifier: GPL-2.0-or-later
#include "raw.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define ARENA_BYTES (PROBE_ARENA_PAGES * ESGX_PAGE_BYTES)

struct probe_request probe_last;

static int device;
static u8 *arena;
static u64 arena_address, arena_used;
static u64 secinfo_page, pageinfo_page, secs_page;

static int submit(enum probe_operation operation, struct probe_request request)
{
	int vector = ioctl(device, operation, &request);

	REQUIRE(vector >= 0);
	probe_last = request;
	return vector;
}

int probe(enum probe_operation operation, u64 first, u64 second)
{
	return submit(operation,
		      (struct probe_request){ .in = { first, second } });
}

void probe_open(void)
{
	device = open("/dev/esgx-probe", O_RDWR);
	REQUIRE(device >= 0);
	arena = mmap(NULL, ARENA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
		     device, 0);
	REQUIRE(arena != MAP_FAILED);
	probe(PROBE_ARENA, 0, 0);
	arena_address = probe_last.out;
	secinfo_page = raw_page();
	pageinfo_page = raw_page();
	secs_page = raw_page();
}

void run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	REQUIRE(!sched_setaffinity(0, sizeof(set), &set));
}

void *raw_pointer(u64 address)
{
	return arena + (address - arena_address);
}

u64 raw_page(void)
{
	u64 page = arena_address + arena_used;

	REQUIRE(arena_used < ARENA_BYTES);
	arena_used += ESGX_PAGE_BYTES;
	memset(raw_pointer(page), 0, ESGX_PAGE_BYTES);
	return page;
}

u32 raw_svsm_call(u64 rax, u64 rcx, u64 rdx, u64 r8)
{
	submit(PROBE_SVSM_CALL,
	       (struct probe_request){ .in = { rax, rcx, rdx, r8 } });
	return probe_last.out;
}

u32 raw_call(enum esgx_call call, u64 rcx, u64 rdx, u64 r8)
{
	submit(PROBE_CALL,
	       (struct probe_request){ .in = { call, rcx, rdx, r8 } });
	return probe_last.out;
}

u64 raw_secinfo(u64 flags)
{
	*(u64 *)raw_pointer(secinfo_page) = flags;
	return secinfo_page;
}

u64 raw_pageinfo(u64 linear, u64 contents, u64 secinfo, u64 secs)
{
	*(struct esgx_pageinfo *)raw_pointer(pageinfo_page) =
		(struct esgx_pageinfo){ linear, contents, secinfo, secs };
	return pageinfo_page;
}

u32 raw_create_from(u64 page, const struct esgx_secs *secs)
{
	memcpy(raw_pointer(secs_page), secs, sizeof(*secs));
	return raw_call(ESGX_CALL_ECREATE, raw_pageinfo(0, secs_page, 0, 0),
			page, 0);
}

u32 raw_create(u64 page)
{
	static const struct esgx_secs secs = {
		.size = RAW_SIZE,
		.base = RAW_BASE,
		.ssa_frame_pages = 1,
		.attributes = ESGX_ATTR_MODE64BIT | ESGX_ATTR_DEBUG,
		.xfrm = ESGX_XFRM_LEGACY,
	};

	return raw_create_from(page, &secs);
}

u32 raw_add(u64 secs, u64 linear, u64 contents, u64 page)
{
	return raw_call(ESGX_CALL_EADD,
			raw_pageinfo(linear, contents, raw_secinfo(RAW_DATA),
				     secs),
			page, 0);
}

u32 raw_share(u64 secs, u64 page, u64 flags)
{
	return raw_call(ESGX_CALL_ESYNC,
			raw_pageinfo(RAW_BASE + RAW_SIZE, page,
				     raw_secinfo(flags), secs),
			1, 1);
}

void raw_destroy(u64 secs)
{
	while (raw_call(ESGX_CALL_EDESTROY, secs, 0, 0) == ESGX_INCOMPLETE)
		;
	REQUIRE(probe_last.out == ESGX_OK);
}
