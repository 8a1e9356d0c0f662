// SPDX-License-Identifier: GPL-2.0-or-later
/* Works out from the raw tables what the EPCM should say, and compares. */
#include "machine.h"

/* Following the checker's branches would teach the fuzzer nothing. */
#ifdef __clang__
#pragma clang attribute push(__attribute__((no_sanitize("coverage"))), \
			     apply_to = function)
#endif

struct census {
	u32 users[MAX_RAM_PAGES];
	u64 tables;
	u64 cache_pages;
	u64 sync_pages;
	/* Of the enclave in hand. */
	const struct enclave *enclave;
	u64 pages;
	u64 host_pages;
	u64 threads;
};

static void check_own_page(struct census *census, u64 linear, u64 entry)
{
	const struct enclave *enclave = census->enclave;
	const struct epcm_entry *page = epcm_of(entry & PTE_ADDRESS);
	struct translation seen = machine_translate(enclave->root, linear);
	u64 allowed = page->flags & ESGX_SECINFO_RWX;

	if (allowed)
		allowed |= ESGX_SECINFO_R;
	if (page->flags & SECINFO_UNACCEPTED ||
	    (page->kind != PAGE_REG && page->kind != PAGE_HANDLER))
		allowed = 0;
	if (page->users > 1)
		allowed &= ~ESGX_SECINFO_W;

	require(page->kind >= PAGE_TCS && page->linear == linear);
	require(!(seen.rights & ~allowed));
	require(!page->owner ||
		(page->owner == enclave_number(enclave) && page->users == 1));
	require(!(page->flags & EPCM_DEBUG) ==
		!enclave_is(enclave, ESGX_ATTR_DEBUG));
	require(!(entry & PTE_METADATA) || enclave->state == ENCLAVE_FROZEN);
	if (page->kind == PAGE_TCS && !(page->flags & SECINFO_UNACCEPTED)) {
		require(page->owner);
		census->threads++;
	}
	census->pages++;
}

static void check_page(struct census *census, u64 linear, u64 entry)
{
	const struct enclave *enclave = census->enclave;
	const u64 address = entry & PTE_ADDRESS;

	require(address / PAGE < machine.ram_pages);
	census->users[address / PAGE]++;
	if (enclave_has(enclave, linear)) {
		check_own_page(census, linear, entry);
	} else {
		require(epcm_kind(address) == PAGE_GUEST);
		require(entry & PTE_NO_EXECUTE && linear < LINEAR_END);
		census->host_pages++;
	}
	if (enclave->user_root && range_has(&enclave->id.user, linear))
		require(machine_translate(enclave->user_root, linear).rights ==
			machine_translate(enclave->root, linear).rights);
}

static void check_user_page(struct census *census, u64 linear, u64 entry)
{
	require(range_has(&census->enclave->id.user, linear));
	require(pagetable_get(census->enclave, linear) == entry);
}

/* Most of the checker's time goes here, and the table is known to be there. */
__attribute__((no_sanitize("address", "undefined"), noinline)) static int
next_used(const u64 *table, int index)
{
	while (index < TABLE_ENTRIES && !table[index])
		index++;
	return index;
}

/* Counts the tables at @own_level and above. */
static void walk(struct census *census, u64 address, int level, u64 linear,
		 int own_level, void (*visit)(struct census *, u64, u64))
{
	const u64 *table = monitor_memory(address);
	const u64 span = PAGE << 9 * level;
	int i;

	require(address >= monitor.config.pool &&
		address < monitor.fresh_table);
	census->tables += level >= own_level;
	for (i = 0; (i = next_used(table, i)) < TABLE_ENTRIES; i++) {
		if (level)
			walk(census, table[i] & PTE_ADDRESS, level - 1,
			     linear + i * span, own_level, visit);
		else
			visit(census, linear + i * span, table[i]);
	}
}

static void check_threads(const struct census *census)
{
	const struct enclave *enclave = census->enclave;
	u64 linear = enclave->first_tcs, listed = 0, busy = 0;

	while (linear != NOWHERE) {
		struct esgx_tcs *tcs = enclave_memory(enclave, linear);
		u64 pages[MAX_FRAME_PAGES];
		unsigned int count =
			tcs->state ? frame_pages(enclave, tcs, pages) : 0;

		require(++listed <= census->threads);
		require(!tcs->state || tcs->cssa < tcs->nssa);
		while (count--) {
			const struct epcm_entry *page =
				enclave_page(enclave, pages[count]);

			require(page->users == 1 && page->kind == PAGE_REG);
			require(epcm_rights(page) & ESGX_SECINFO_W);
		}
		busy += tcs->state;
		linear = tcs_notes(tcs)->next_tcs;
	}
	require(busy == hweight64(enclave->cpus));
	require(!busy || enclave->state == ENCLAVE_READY);
	require(listed == census->threads || enclave->state >= ENCLAVE_UNBORN);
}

static void check_clone(struct census *census)
{
	const struct enclave *enclave = census->enclave;
	const struct enclave *partner = enclave->clone.partner;
	u64 i;

	if (partner) {
		require(epcm_kind(monitor_address(partner)) == PAGE_SECS);
		require(partner->clone.partner == enclave);
		require(enclave->state + partner->state ==
			ENCLAVE_FROZEN + ENCLAVE_UNBORN);
	}
	if (enclave->clone.slots) {
		require(epcm_kind(monitor_address(enclave->clone.slots)) ==
			PAGE_SYNC);
		census->sync_pages++;
	}
	for (i = 0; i < enclave->clone.cache_pages; i++)
		require(epcm_kind(enclave->clone.cache + i * PAGE) ==
			PAGE_CACHE);
	census->cache_pages += enclave->clone.cache_pages;
}

static void check_enclave(struct census *census, const struct enclave *enclave)
{
	census->enclave = enclave;
	census->pages = census->host_pages = census->threads = 0;
	walk(census, enclave->root, 3, 0, 0, check_page);
	if (enclave->user_root)
		walk(census, enclave->user_root, 3, 0, enclave->user_level,
		     check_user_page);
	require(census->pages == enclave->pages);
	require(census->host_pages == enclave->host_pages);
	check_threads(census);
	check_clone(census);
}

static void check_tlb(const struct cpu *cpu)
{
	const struct translation *cached = cpu->tlb;

	for (; cached < cpu->tlb + TLB_ENTRIES; cached++) {
		struct translation now;

		if (!cached->rights)
			continue;
		now = machine_translate(cpu->inside->page_table,
					cached->linear);
		require(now.page == cached->page);
		require(!(cached->rights & ~now.rights));
	}
}

void check_invariants(void)
{
	struct census census = {};
	u64 i;

	if (machine.is_unchecked)
		return;

	for (i = 0; i < machine.ram_pages; i++)
		if (monitor.epcm[i].kind == PAGE_SECS)
			check_enclave(&census, monitor_memory(i * PAGE));
	for (i = 0; i < machine.ram_pages; i++) {
		const struct epcm_entry *page = &monitor.epcm[i];

		require(machine.stranded[i] ?
				page->kind == PAGE_ABSENT :
				machine.hidden[i] ==
					(page->kind >= PAGE_CACHE));
		require(!machine.unflushed[i]);
		require(page->users == census.users[i]);
		require(page->kind < PAGE_TCS || page->users);
		census.cache_pages -= page->kind == PAGE_CACHE;
		census.sync_pages -= page->kind == PAGE_SYNC;
	}
	require(!census.cache_pages && !census.sync_pages);
	require(census.tables + monitor.free_tables == machine.tables);
	for (i = 0; i < CPUS; i++)
		check_tlb(&machine.cpus[i]);
}

void check_nothing_leaked(void)
{
	u64 i;

	for (i = HOLE / PAGE + 1; i < machine.ram_pages; i++)
		require((monitor.epcm[i].kind == PAGE_GUEST ||
			 machine.stranded[i]) &&
			!monitor.epcm[i].users);
	require(monitor.free_tables == machine.tables);
}

#ifdef __clang__
#pragma clang attribute pop
#endif
