// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Which page backs each address of an enclave. Entries come in chunks that
 * clones share until one of them changes an entry, so a clone costs a step for
 * each chunk rather than for each page.
 */
#include "driver.h"

#define CHUNK_PAGES 256
#define CHUNK_BYTES (CHUNK_PAGES * PAGE_SIZE)

/* Holds a reference to each of its pages. Constant while it is shared. */
struct chunk {
	struct kref references;
	u64 entries[CHUNK_PAGES];
};

static unsigned int place_in_chunk(u64 linear)
{
	return linear / PAGE_SIZE % CHUNK_PAGES;
}

static void free_chunk(struct kref *references)
{
	struct chunk *chunk =
		container_of(references, struct chunk, references);

	for (unsigned int i = 0; i < CHUNK_PAGES; i++)
		if (chunk->entries[i])
			put_page(esgx_page_at(chunk->entries[i]));
	kfree(chunk);
}

static struct chunk *copy_chunk(const struct chunk *original)
{
	struct chunk *chunk = kzalloc(sizeof(*chunk), ESGX_GFP);

	if (!chunk)
		return NULL;
	kref_init(&chunk->references);
	for (unsigned int i = 0; original && i < CHUNK_PAGES; i++) {
		chunk->entries[i] = original->entries[i];
		if (chunk->entries[i])
			get_page(esgx_page_at(chunk->entries[i]));
	}
	return chunk;
}

u64 esgx_pages_find(struct esgx_enclave *enclave, u64 linear)
{
	struct chunk *chunk = xa_load(&enclave->chunks, linear / CHUNK_BYTES);

	lockdep_assert_held(&enclave->lock);
	return chunk ? chunk->entries[place_in_chunk(linear)] : 0;
}

u64 *esgx_pages_slot(struct esgx_enclave *enclave, u64 linear)
{
	unsigned long index = linear / CHUNK_BYTES;
	struct chunk *old = xa_load(&enclave->chunks, index), *chunk;

	lockdep_assert_held(&enclave->lock);
	if (old && kref_read(&old->references) == 1)
		return &old->entries[place_in_chunk(linear)];

	chunk = copy_chunk(old);
	if (!chunk)
		return NULL;
	if (xa_is_err(xa_store(&enclave->chunks, index, chunk, ESGX_GFP))) {
		kref_put(&chunk->references, free_chunk);
		return NULL;
	}
	if (old)
		kref_put(&old->references, free_chunk);
	return &chunk->entries[place_in_chunk(linear)];
}

/* Takes over the caller's reference to @page. */
void esgx_pages_replace(u64 *slot, u64 page)
{
	if (*slot)
		put_page(esgx_page_at(*slot));
	*slot = page | offset_in_page(*slot);
}

bool esgx_pages_allow(struct esgx_enclave *enclave, u64 start, u64 end,
		      u64 access)
{
	unsigned long index;
	struct chunk *chunk;

	xa_for_each_range(&enclave->chunks, index, chunk, start / CHUNK_BYTES,
			  (end - 1) / CHUNK_BYTES)
	{
		u64 linear = max_t(u64, start, index * CHUNK_BYTES);
		u64 stop = min_t(u64, end, (index + 1) * CHUNK_BYTES);

		for (; linear < stop; linear += PAGE_SIZE) {
			u64 entry = chunk->entries[place_in_chunk(linear)];

			if (entry && (access & ~entry))
				return false;
		}
		cond_resched();
	}
	return true;
}

int esgx_pages_share(struct esgx_enclave *parent, struct esgx_enclave *child)
{
	unsigned long index;
	struct chunk *chunk;

	xa_for_each(&parent->chunks, index, chunk)
	{
		int error = xa_insert(&child->chunks, index, chunk, ESGX_GFP);

		if (error)
			return error;
		kref_get(&chunk->references);
	}
	return 0;
}

void esgx_pages_release(struct esgx_enclave *enclave)
{
	unsigned long index;
	struct chunk *chunk;

	xa_for_each(&enclave->chunks, index, chunk)
	{
		kref_put(&chunk->references, free_chunk);
		cond_resched();
	}
	xa_destroy(&enclave->chunks);
}
