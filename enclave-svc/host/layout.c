// SPDX-License-Identifier: GPL-2.0-or-later
#include "layout.h"

#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#define PAGE ((u64)ESGX_PAGE_BYTES)
#define MAX_PROGRAM_BYTES BIT_ULL(30)
#define MAX_PROGRAM_SEGMENTS 8
#define DATA_PAGES \
	(ESGX_SECINFO_TYPE(ESGX_PT_REG) | ESGX_SECINFO_R | ESGX_SECINFO_W)

/* Each with the unmapped page below it. */
#define STACK_SPAN (PAGE + ESGX_STACK_BYTES)
#define THREAD_SPAN (STACK_SPAN + ESGX_THREAD_END)

struct program {
	const char *path;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_PROGRAM_SEGMENTS];
	/* As it will lie in the enclave. */
	u8 *memory;
	u64 size;
};

static u64 whole_pages(u64 size)
{
	return DIV_ROUND_UP(size, PAGE) * PAGE;
}

static void *allocate(u64 size)
{
	void *memory = calloc(1, size ?: 1);

	if (!memory)
		errx(1, "out of memory");
	return memory;
}

static void require(const struct program *program, bool condition)
{
	if (!condition)
		errx(1, "%s is not a static PIE linked with enclave.ld",
		     program->path);
}

static void read_at(const struct program *program, FILE *file, u64 offset,
		    void *buffer, u64 size)
{
	require(program, !fseeko(file, offset, SEEK_SET) &&
				 fread(buffer, 1, size, file) == size);
}

static void read_headers(struct program *program, FILE *file)
{
	const Elf64_Ehdr *header = &program->header;
	const Elf64_Phdr *segment = program->segments;

	read_at(program, file, 0, &program->header, sizeof(*header));
	require(program, !memcmp(header->e_ident, ELFMAG, SELFMAG) &&
				 header->e_machine == EM_X86_64 &&
				 header->e_phnum <= MAX_PROGRAM_SEGMENTS);
	read_at(program, file, header->e_phoff, program->segments,
		header->e_phnum * sizeof(*segment));

	for (; segment < program->segments + header->e_phnum; segment++) {
		require(program, segment->p_type == PT_LOAD);
		if (!segment->p_memsz)
			continue;
		require(program,
			segment->p_vaddr == program->size &&
				segment->p_memsz <= MAX_PROGRAM_BYTES &&
				segment->p_filesz <= segment->p_memsz);
		program->size += whole_pages(segment->p_memsz);
	}
	require(program, header->e_entry < program->size);
}

/* The runtime applies one kind, without looking. */
static void check_relocations(const struct program *program)
{
	u64 at = sealed_get64(program->memory);
	u64 size = sealed_get64(program->memory + 8);

	require(program, at <= program->size && size <= program->size - at);
	for (; size >= sizeof(Elf64_Rela); size -= sizeof(Elf64_Rela)) {
		Elf64_Rela relocation;

		memcpy(&relocation, program->memory + at, sizeof(relocation));
		require(program, relocation.r_info == R_X86_64_RELATIVE);
		at += sizeof(relocation);
	}
}

static void read_program(struct program *program, const char *path)
{
	FILE *file = fopen(path, "rb");
	int i;

	if (!file)
		err(1, "%s", path);
	program->path = path;
	read_headers(program, file);
	program->memory = allocate(program->size);
	for (i = 0; i < program->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &program->segments[i];

		if (segment->p_memsz)
			read_at(program, file, segment->p_offset,
				program->memory + segment->p_vaddr,
				segment->p_filesz);
	}
	fclose(file);
	check_relocations(program);
}

static struct esgx_segment *add_unmeasured(struct esgx_draft *draft, u64 offset,
					   u64 size, u64 secinfo)
{
	struct esgx_image *image = &draft->image;

	sealed_assert(image->segment_count < ESGX_IMAGE_MAX_SEGMENTS);
	image->segments[image->segment_count] = (struct esgx_segment){
		.offset = offset, .size = size, .secinfo = secinfo
	};
	return &image->segments[image->segment_count++];
}

/* Returns the segment's pages, which are zero so far. */
static void *add(struct esgx_draft *draft, u64 offset, u64 size, u64 secinfo)
{
	u8 **contents = &draft->contents[draft->image.segment_count];

	add_unmeasured(draft, offset, size, secinfo)->file_offset =
		draft->file_size;
	draft->file_size += size;
	*contents = allocate(size);
	return *contents;
}

static u64 secinfo_of(const Elf64_Phdr *segment, bool runtime_mode)
{
	bool handler = runtime_mode && segment->p_flags & ESGX_PF_HANDLER;

	return ESGX_SECINFO_TYPE(handler ? ESGX_PT_HANDLER : ESGX_PT_REG) |
	       (segment->p_flags & PF_R ? ESGX_SECINFO_R : 0) |
	       (segment->p_flags & PF_W ? ESGX_SECINFO_W : 0) |
	       (segment->p_flags & PF_X ? ESGX_SECINFO_X : 0);
}

static void add_program(struct esgx_draft *draft, const struct program *program,
			u64 offset, bool runtime_mode)
{
	int i;

	for (i = 0; i < program->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &program->segments[i];
		u64 size = whole_pages(segment->p_memsz);

		if (size)
			memcpy(add(draft, offset + segment->p_vaddr, size,
				   secinfo_of(segment, runtime_mode)),
			       program->memory + segment->p_vaddr, size);
	}
}

static void add_thread(struct esgx_draft *draft,
		       const struct esgx_layout *layout, u64 entry)
{
	const u64 at = layout->tcs;
	struct esgx_tcs *tcs;

	add(draft, at - ESGX_STACK_BYTES, ESGX_STACK_BYTES, DATA_PAGES);
	tcs = add(draft, at, PAGE, ESGX_SECINFO_TYPE(ESGX_PT_TCS));
	tcs->oentry = entry;
	tcs->ossa = at + ESGX_THREAD_SSA;
	tcs->nssa = ESGX_THREAD_SSA_FRAMES;
	tcs->ofsbase = tcs->ogsbase = at + ESGX_THREAD_PAGE;
	tcs->fslimit = tcs->gslimit = PAGE - 1;
	memcpy(add(draft, at + ESGX_THREAD_PAGE,
		   ESGX_THREAD_SSA + tcs->nssa * PAGE - ESGX_THREAD_PAGE,
		   DATA_PAGES),
	       layout, sizeof(*layout));

	if (layout->user_size) {
		tcs->oussa = at + ESGX_THREAD_USSA;
		add(draft, at + ESGX_THREAD_EXCEPTION_STACK,
		    ESGX_THREAD_END - ESGX_THREAD_EXCEPTION_STACK, DATA_PAGES);
	}
	if (layout->user_entry)
		add(draft, layout->user_stack_top - ESGX_STACK_BYTES,
		    ESGX_STACK_BYTES, DATA_PAGES);
}

/* Sets all that the threads have in common, and returns a range's size. */
static u64 divide(const struct esgx_plan *plan, const struct program *program,
		  const struct program *user, struct esgx_layout *layout)
{
	u64 needed = program->size + plan->threads * THREAD_SPAN;
	u64 range_size;

	layout->heap = plan->runtime_mode ? user->size : needed;
	layout->heap_size = whole_pages(plan->heap_size);
	layout->user_entry = user->header.e_entry;
	needed = max_t(u64, needed,
		       layout->heap + layout->heap_size +
			       (user->size ? plan->threads * STACK_SPAN : 0));

	range_size = BIT_ULL(fls64(needed - 1));
	layout->user_size = plan->runtime_mode ? range_size : 0;
	layout->size = layout->user_size + range_size;
	return range_size;
}

void esgx_lay_out(const struct esgx_plan *plan, struct esgx_draft *draft)
{
	struct program program = {}, user = {};
	struct esgx_layout layout = {};
	unsigned int i;

	read_program(&program, plan->program);
	if (plan->user_program)
		read_program(&user, plan->user_program);

	memset(draft, 0, sizeof(*draft));
	memcpy(draft->image.magic, ESGX_IMAGE_MAGIC,
	       sizeof(draft->image.magic));
	draft->image.range_size = divide(plan, &program, &user, &layout);
	draft->total_size = layout.size;
	draft->file_size = whole_pages(sizeof(draft->image));

	if (plan->user_program)
		add_program(draft, &user, 0, false);
	if (layout.heap_size)
		add_unmeasured(draft, layout.heap, layout.heap_size,
			       DATA_PAGES);
	add_program(draft, &program, layout.user_size, plan->runtime_mode);
	for (i = 0; i < plan->threads; i++) {
		layout.tcs = layout.user_size + program.size + i * THREAD_SPAN +
			     STACK_SPAN;
		layout.user_stack_top =
			layout.heap + layout.heap_size + (i + 1) * STACK_SPAN;
		add_thread(draft, &layout,
			   layout.user_size + program.header.e_entry);
	}
	free(program.memory);
	free(user.memory);
}
