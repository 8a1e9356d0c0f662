// SPDX-License-Identifier: GPL-2.0-or-later
/* An enclave's lifetime, its ranges, and a debugger's view of it. */
#include "driver.h"

struct esgx_enclave *esgx_enclave_alloc(void)
{
	struct esgx_enclave *enclave = kzalloc(sizeof(*enclave), ESGX_GFP);

	if (!enclave)
		return NULL;
	kref_init(&enclave->references);
	mutex_init(&enclave->lock);
	xa_init_flags(&enclave->chunks, XA_FLAGS_ACCOUNT);
	return enclave;
}

static bool destroy(u64 secs)
{
	u32 status;

	do {
		status = esgx_call(ESGX_CALL_EDESTROY, secs, 0, 0);
		cond_resched();
	} while (status == ESGX_INCOMPLETE || status == ESGX_BUSY);
	if (status == ESGX_ERROR(ESGX_PAGE_STRANDED)) {
		pr_err("a page is stranded: an enclave's memory is lost\n");
		return false;
	}
	return !WARN(status, "EDESTROY returned %#x\n", status);
}

static void release(struct kref *references)
{
	struct esgx_enclave *enclave =
		container_of(references, struct esgx_enclave, references);

	/* Linux must never reuse a page that the monitor still holds. */
	if (enclave->secs && !destroy(enclave->secs))
		return;
	if (enclave->secs)
		put_page(esgx_page_at(enclave->secs));
	esgx_clone_release(enclave);
	esgx_pages_release(enclave);
	kfree(enclave);
}

void esgx_enclave_put(struct esgx_enclave *enclave)
{
	if (enclave)
		kref_put(&enclave->references, release);
}

static bool within(u64 base, u64 size, u64 linear, u64 length)
{
	return linear - base < size && length <= size - (linear - base);
}

bool esgx_enclave_contains(const struct esgx_enclave *enclave, u64 linear,
			   u64 length)
{
	/* Pairs with the store in create(). */
	if (!smp_load_acquire(&enclave->secs))
		return false;
	return within(enclave->base, enclave->size, linear, length) ||
	       within(enclave->runtime_base, enclave->runtime_size, linear,
		      length);
}

bool esgx_range_is_valid(const struct esgx_enclave *enclave, u64 offset,
			 u64 length)
{
	/* Pairs with the store in create(). */
	return smp_load_acquire(&enclave->secs) && length &&
	       PAGE_ALIGNED(offset | length) &&
	       esgx_enclave_contains(enclave, enclave->base + offset, length);
}

static int access_word(struct esgx_enclave *enclave, u64 linear, u8 *bytes,
		       int length, bool write)
{
	u64 entry = esgx_pages_find(enclave, linear), word = 0, address;
	unsigned int skip = linear % sizeof(word);
	bool whole = length >= sizeof(word) && !skip;

	if (!entry)
		return -EFAULT;
	address = esgx_entry_page(entry) + offset_in_page(linear) - skip;
	length = min_t(int, length, sizeof(word) - skip);
	if (!(write && whole) &&
	    esgx_call_with(ESGX_CALL_EDBGRD, &word, sizeof(word), address, 0))
		return -EIO;
	if (!write) {
		memcpy(bytes, (u8 *)&word + skip, length);
		return length;
	}
	memcpy((u8 *)&word + skip, bytes, length);
	if (esgx_call_with(ESGX_CALL_EDBGWR, &word, sizeof(word), address, 0))
		return -EIO;
	return length;
}

/* The monitor allows this only with ESGX_ATTR_DEBUG. */
int esgx_enclave_access(struct esgx_enclave *enclave, u64 linear, void *buffer,
			int length, bool write)
{
	int done = 0, step;

	mutex_lock(&enclave->lock);
	step = esgx_sync_page_drain(enclave);
	while (step >= 0 && done < length) {
		step = access_word(enclave, linear + done, buffer + done,
				   length - done, write);
		done += max(step, 0);
	}
	mutex_unlock(&enclave->lock);
	return done ?: step;
}
