// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Does the driver's part in a clone by hand, through the probe, which times each
 * call in the guest's kernel. Enclave memory comes from huge pages, which Linux
 * neither moves nor touches, and the cache block is the probe's arena.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

#define PAGE ((u64)ESGX_PAGE_BYTES)
#define HUGE_BYTES (512 * PAGE)
#define MEMORY_BYTES (40 * HUGE_BYTES)
#define PAGEMAP_FRAME (BIT_ULL(55) - 1)
#define ROUNDS 51
/* These two images have many threads, each with a USSA and SSA frames. */
#define SMALL_MIB 2
#define LARGE_MIB 66
#define THREADS 16
#define FRAMES (THREADS + THREADS * ESGX_THREAD_SSA_FRAMES)
#define METADATA_LINEAR ESGX_PAGE_BYTES

enum row {
	ECABORT,
	ECADD,
	ECADDCACHE,
	ECCLEARCACHE,
	ECCREATE,
	ECINIT,
	ECLONEINFO,
	ECSYNC,
	ECLONE,
	ECADD_FRAMES,
	ECINIT_LARGE,
	ROWS
};

/* The first pages of @memory. The enclave's follow. */
enum fixed_page {
	OPERAND,
	SOURCE,
	SECINFO,
	METADATA,
	PARENT,
	PARENT_SYNC,
	CHILD,
	CHILD_SYNC,
	CHILD_TCS,
	CHILD_FRAMES = CHILD_TCS + THREADS,
	FIXED_PAGES = CHILD_FRAMES + FRAMES
};

static u8 *memory;
static u64 huge_pages[MEMORY_BYTES / HUGE_BYTES];
static struct samples timings[ROWS];
static struct esgx_enclu_args entry;

static u64 physical(u64 page)
{
	REQUIRE(page * PAGE < MEMORY_BYTES);
	return huge_pages[page * PAGE / HUGE_BYTES] + page * PAGE % HUGE_BYTES;
}

static void *page_at(u64 page)
{
	return memory + page * PAGE;
}

static u64 put(enum fixed_page page, const void *data, size_t size)
{
	memcpy(page_at(page), data, size);
	return physical(page);
}

static void allocate(void)
{
	int pagemap = open("/proc/self/pagemap", O_RDONLY);

	memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_POPULATE,
		      -1, 0);
	REQUIRE(memory != MAP_FAILED);
	for (size_t i = 0; i < ARRAY_SIZE(huge_pages); i++) {
		u64 record, linear = (u64)memory + i * HUGE_BYTES;

		REQUIRE(pread(pagemap, &record, 8, linear / PAGE * 8) == 8);
		huge_pages[i] = (record & PAGEMAP_FRAME) * PAGE;
	}
	close(pagemap);
}

static double call(enum esgx_call number, u64 rcx, u64 rdx, u64 r8)
{
	u32 status = raw_call(number, rcx, rdx, r8);

	if (status)
		errx(1, "call %d returned %#x", number, status);
	return probe_last.duration_ns / 1e3;
}

static u64 secinfo(u64 flags)
{
	const struct esgx_secinfo info = { .flags = flags };

	return put(SECINFO, &info, sizeof(info));
}

static u64 pageinfo(u64 linear, u64 contents, u64 flags, u64 secs)
{
	const struct esgx_pageinfo info = { linear, contents, secinfo(flags),
					    secs };

	return put(OPERAND, &info, sizeof(info));
}

static void add_segment(const struct esgx_image *image,
			const struct esgx_segment *segment, u64 *next_page)
{
	const u8 *bytes = (const u8 *)image + segment->file_offset;
	struct esgx_add_batch *batch = page_at(OPERAND);

	if (segment->secinfo == ESGX_SECINFO_TYPE(ESGX_PT_TCS)) {
		entry.tcs_page = physical(*next_page);
		entry.rbx = RAW_BASE + segment->offset;
	}
	for (u64 done = 0; done < segment->size;) {
		batch->count = batch->next = 0;
		for (; done < segment->size && batch->count < ESGX_BATCH_PAGES;
		     done += PAGE, ++*next_page) {
			if (segment->file_offset)
				memcpy(page_at(*next_page), bytes + done, PAGE);
			batch->entries[batch->count++] =
				(struct esgx_add_entry){
					RAW_BASE + segment->offset + done,
					physical(*next_page),
					physical(*next_page), physical(PARENT)
				};
		}
		call(ESGX_CALL_EADDB, physical(OPERAND),
		     secinfo(segment->secinfo), !!segment->file_offset);
	}
}

static void build(const struct esgx_image *image)
{
	const struct esgx_secs secs = {
		.size = image->range_size,
		.base = RAW_BASE,
		.runtime_size = image->range_size,
		.runtime_base = RAW_BASE + image->range_size,
		.ssa_frame_pages = 1,
		.miscselect = image->sigstruct.body.miscselect,
		.attributes = image->sigstruct.body.attributes,
		.xfrm = image->sigstruct.body.xfrm,
	};
	u64 next_page = FIXED_PAGES;

	call(ESGX_CALL_ECREATE, pageinfo(0, put(SOURCE, &secs, PAGE), 0, 0),
	     physical(PARENT), 0);
	for (u64 i = 0; i < image->segment_count; i++)
		add_segment(image, &image->segments[i], &next_page);
	call(ESGX_CALL_EINIT,
	     put(OPERAND, &image->sigstruct, sizeof(image->sigstruct)),
	     physical(PARENT), 0);
	call(ESGX_CALL_ECSYNC, physical(PARENT), physical(PARENT_SYNC), 0);
}

/* Returns the time until @reason, interrupts included. */
static double run_until(u64 leaf, enum esgx_exit_reason reason)
{
	struct esgx_enclu_args *args = page_at(OPERAND);
	double us = 0;

	entry.rax = leaf;
	entry.rdi = FORK;
	entry.r8 = METADATA_LINEAR;
	put(OPERAND, &entry, sizeof(entry));
	do
		us += call(ESGX_CALL_ENCLU, physical(OPERAND), 0, 0);
	while (args->exit_reason == ESGX_EXIT_TIMER);
	REQUIRE(args->exit_reason == reason);
	return us;
}

static double freeze(void)
{
	call(ESGX_CALL_ESYNC,
	     pageinfo(METADATA_LINEAR, physical(METADATA),
		      ESGX_SECINFO_SYNC | ESGX_SECINFO_R | ESGX_SECINFO_W,
		      physical(PARENT)),
	     0, 1);
	return run_until(ESGX_EENTER, ESGX_EXIT_CLONE);
}

static void copy_metadata(u16 kind, u64 first_page, enum row row)
{
	struct esgx_clone_request *request = page_at(OPERAND);

	request->kind = kind;
	add_sample(&timings[ECLONEINFO],
		   call(ESGX_CALL_ECLONEINFO, physical(OPERAND),
			physical(CHILD), 0));
	REQUIRE(request->count == (row == ECADD ? THREADS : FRAMES));
	for (u64 i = 0; i < request->count; i++)
		request->entries[i].page = physical(first_page + i);
	add_sample(&timings[row], call(ESGX_CALL_ECADD, physical(OPERAND),
				       physical(CHILD), 0));
}

static void time_round(enum row ecinit, u64 cache)
{
	const u64 parent = physical(PARENT), child = physical(CHILD);
	struct esgx_clone_info info = { .parent_secs = parent,
					.child_secs = child };

	add_sample(&timings[ECLONE], freeze());
	memcpy(&info.metadata, page_at(METADATA), sizeof(info.metadata));
	add_sample(&timings[ECCREATE],
		   call(ESGX_CALL_ECCREATE, put(SOURCE, &info, sizeof(info)), 0,
			0));
	copy_metadata(ESGX_METADATA_TCS, CHILD_TCS, ECADD);
	copy_metadata(ESGX_METADATA_SSA, CHILD_FRAMES, ECADD_FRAMES);
	add_sample(&timings[ecinit],
		   call(ESGX_CALL_ECINIT, physical(SOURCE), 0, 0));
	add_sample(&timings[ECSYNC],
		   call(ESGX_CALL_ECSYNC, child, physical(CHILD_SYNC), 0));
	add_sample(&timings[ECADDCACHE], call(ESGX_CALL_ECADDCACHE, child,
					      cache, ESGX_MAX_CACHE_PAGES));
	add_sample(&timings[ECCLEARCACHE],
		   call(ESGX_CALL_ECCLEARCACHE, child, 0, 0));
	raw_destroy(child);
	run_until(ESGX_ERESUME, ESGX_EXIT_EEXIT);

	freeze();
	add_sample(&timings[ECABORT], call(ESGX_CALL_ECABORT, parent, 0, 0));
	run_until(ESGX_ERESUME, ESGX_EXIT_EEXIT);
}

static void time_image(unsigned int heap_mib, enum row ecinit)
{
	int file = open(image_path(heap_mib), O_RDONLY);
	const struct esgx_image *image = mmap(NULL, lseek(file, 0, SEEK_END),
					      PROT_READ, MAP_PRIVATE, file, 0);
	u64 cache;

	REQUIRE(image != MAP_FAILED && !probe(PROBE_ARENA, 0, 0));
	cache = probe_last.out;
	build(image);
	for (int round = 0; round < ROUNDS; round++)
		time_round(ecinit, cache);
	raw_destroy(physical(PARENT));
}

static void format_slope(char figure[32], enum row small, double small_count,
			 enum row large, double large_count, const char *unit)
{
	double base = median(&timings[small]);
	double slope =
		(median(&timings[large]) - base) / (large_count - small_count);

	snprintf(figure, 32, "%.1f + %.1f/%s", base - slope * small_count,
		 slope, unit);
}

void print_table7(void)
{
	static const char *const rows[][2] = {
		{ "ECABORT", "16.1" },		 { "ECADD", "14.7 + 1.1/page" },
		{ "ECADDCACHE", "343.8" },	 { "ECCLEARCACHE", "386.4" },
		{ "ECCREATE", "19.2" },		 { "ECINIT", "114.8 + 8.1/MB" },
		{ "ECLONEINFO", "14.5" },	 { "ECSYNC", "15.0" },
		{ "ECLONE", "12.5 + 0.1/page" },
	};

	probe_open();
	allocate();
	time_image(SMALL_MIB, ECINIT);
	time_image(LARGE_MIB, ECINIT_LARGE);

	print_heading("Table 7: cloning");
	for (enum row row = 0; row < ARRAY_SIZE(rows); row++) {
		char figure[32];

		snprintf(figure, sizeof(figure), "%.1f", median(&timings[row]));
		if (row == ECADD)
			format_slope(figure, ECADD, THREADS, ECADD_FRAMES,
				     FRAMES, "page");
		if (row == ECINIT)
			format_slope(figure, ECINIT, SMALL_MIB, ECINIT_LARGE,
				     LARGE_MIB, "MiB");
		print_row(rows[row][0], figure, rows[row][1]);
	}
	printf("The cache block is 4 MiB. ECLONE is of 16 threads, and includes an EENTER.\n");
}
