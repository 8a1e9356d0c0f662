// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An enclave's page tables, which come from the monitor's pool. Level 0 holds
 * the entries of pages.
 *
 * User mode has a root of its own, with one table at each level down to
 * @user_level, the highest at which whole entries make up the user range. That
 * table, @user_entries, repeats those entries and nothing else, so all that is
 * below them is shared with runtime mode.
 */
#include "core.h"

#define TOP_LEVEL 3
#define TABLE_BITS 9
#define PTE_TABLE \
	(PTE_PRESENT | PTE_WRITE | PTE_USER | monitor.config.private_bit)

static u64 span_of(int level)
{
	return PAGE << (TABLE_BITS * level);
}

static unsigned int index_of(u64 linear, int level)
{
	return (linear / PAGE >> (TABLE_BITS * level)) % TABLE_ENTRIES;
}

/* The upper half of the address space is not an enclave's. */
static unsigned int entries_at(int level)
{
	return level == TOP_LEVEL ? TABLE_ENTRIES / 2 : TABLE_ENTRIES;
}

static u64 *table_at(u64 entry)
{
	return monitor_memory(entry & PTE_ADDRESS);
}

static u64 allocate_table(void)
{
	u64 table = monitor.free_table;

	sealed_assert(monitor.free_tables);
	monitor.free_tables--;
	if (table) {
		monitor.free_table = table_at(table)[0];
	} else {
		table = monitor.fresh_table;
		monitor.fresh_table += PAGE;
	}
	memset(table_at(table), 0, PAGE);
	return table;
}

static u64 allocate_root(void)
{
	u64 root = allocate_table();

	table_at(root)[TABLE_ENTRIES - 1] = monitor.config.last_entry;
	return root;
}

/* The link is not a present entry, should a CPU still walk through here. */
static void free_table(u64 entry)
{
	__atomic_store_n(table_at(entry), monitor.free_table, __ATOMIC_RELAXED);
	monitor.free_table = entry & PTE_ADDRESS;
	monitor.free_tables++;
}

static void create_user_tables(struct enclave *enclave)
{
	const struct range *user = &enclave->id.user;
	int level = TOP_LEVEL;
	u64 *table;

	enclave->user_root = allocate_root();
	table = table_at(enclave->user_root);
	for (; span_of(level) > user->size; level--) {
		u64 below = allocate_table();

		table[index_of(user->base, level)] = below | PTE_TABLE;
		table = table_at(below);
	}
	enclave->user_entries = table;
	enclave->user_level = level;
}

u32 pagetable_create(struct enclave *enclave)
{
	if (monitor.free_tables < 1 + (TOP_LEVEL + 1))
		return ESGX_ERROR(ESGX_NO_MEMORY);
	enclave->root = allocate_root();
	if (enclave_is(enclave, ESGX_ATTR_RUNTIME))
		create_user_tables(enclave);
	return ESGX_OK;
}

static void free_tree(u64 entry, int level, int lowest)
{
	const u64 *table = table_at(entry);
	unsigned int i;

	for (i = 0; level > lowest && i < entries_at(level); i++)
		if (table[i])
			free_tree(table[i], level - 1, lowest);
	free_table(entry);
}

void pagetable_destroy(struct enclave *enclave)
{
	free_tree(enclave->root, TOP_LEVEL, 0);
	if (enclave->user_root)
		free_tree(enclave->user_root, TOP_LEVEL, enclave->user_level);
}

/* Goes as far down as there are tables, and says in @level how far that is. */
static u64 *descend(const struct enclave *enclave, u64 linear, int *level)
{
	u64 *slot = &table_at(enclave->root)[index_of(linear, TOP_LEVEL)];
	int at = TOP_LEVEL;

	while (at && *slot)
		slot = &table_at(*slot)[index_of(linear, --at)];
	*level = at;
	return slot;
}

u64 *pagetable_slot(const struct enclave *enclave, u64 linear)
{
	int level;
	u64 *slot;

	/* The last entry is the platform's, and leads to no table of ours. */
	if (linear >= LINEAR_END)
		return NULL;
	slot = descend(enclave, linear, &level);
	return level ? NULL : slot;
}

u64 *pagetable_make_slot(struct enclave *enclave, u64 linear)
{
	int level;
	u64 *slot = descend(enclave, linear, &level);

	sealed_assert(linear < LINEAR_END);
	if (monitor.free_tables < (u64)level)
		return NULL;
	for (; level; level--) {
		u64 entry = allocate_table() | PTE_TABLE;

		__atomic_store_n(slot, entry, __ATOMIC_RELEASE);
		if (level == enclave->user_level &&
		    range_has(&enclave->id.user, linear))
			__atomic_store_n(
				&enclave->user_entries[index_of(linear, level)],
				entry, __ATOMIC_RELEASE);
		slot = &table_at(entry)[index_of(linear, level - 1)];
	}
	return slot;
}

u64 pagetable_get(const struct enclave *enclave, u64 linear)
{
	const u64 *slot = pagetable_slot(enclave, linear);

	return slot ? *slot : 0;
}

u64 *pagetable_next(const struct enclave *enclave, u64 *linear, u64 end)
{
	u64 at = *linear;

	sealed_assert(end <= LINEAR_END);
	while (at < end) {
		int level;
		u64 *slot = descend(enclave, at, &level);
		u64 span = span_of(level);
		u64 table_end = (at | (span * TABLE_ENTRIES - 1)) + 1;

		for (; at < min_t(u64, end, table_end) && !*slot; slot++)
			at = (at | (span - 1)) + 1;
		if (!level && at < min_t(u64, end, table_end)) {
			*linear = at;
			return slot;
		}
	}
	return NULL;
}

static bool overlaps(const struct range *range, u64 start, u64 size)
{
	return start < range->base + range->size && range->base < start + size;
}

/* Only while nothing outside the ranges is mapped. */
static void prune(struct enclave *enclave, u64 *table, int level, u64 start)
{
	const u64 span = span_of(level);
	unsigned int i;

	for (i = 0; i < entries_at(level); i++, start += span) {
		u64 entry = table[i];

		if (!entry)
			continue;
		if (!overlaps(&enclave->id.user, start, span) &&
		    !overlaps(&enclave->id.runtime, start, span)) {
			__atomic_store_n(&table[i], 0, __ATOMIC_RELEASE);
			free_tree(entry, level - 1, 0);
		} else if (level > 1) {
			prune(enclave, table_at(entry), level - 1, start);
		}
	}
}

void pagetable_prune(struct enclave *enclave)
{
	prune(enclave, table_at(enclave->root), TOP_LEVEL, 0);
}

/* This CPU's next run starts from an empty TLB anyway. */
void pagetable_flush(const struct enclave *enclave)
{
	u64 others = enclave->cpus & ~BIT_ULL(monitor.cpu);

	if (others)
		platform_flush_enclaves(others);
}
