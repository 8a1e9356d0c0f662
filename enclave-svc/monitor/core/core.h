/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The monitor's core: pages, enclaves and their page tables. One lock protects
 * all of it. Whenever that lock is free:
 *
 * - the guest can reach a page of RAM only if it is PAGE_GUEST or PAGE_SYNC;
 * - a page's @users is the number of page tables that hold it;
 * - an enclave's ranges map only its own pages, each at its EPCM address and
 *   with no more than its EPCM rights, and all else maps only PAGE_GUEST;
 * - a page that several enclaves hold is writable in none;
 * - no TLB has more rights than the tables.
 *
 * Functions that return u32 give a status of calls.h. A call checks a whole
 * change of ownership and then makes it.
 */
#ifndef MONITOR_CORE_H
#define MONITOR_CORE_H

#include <bearssl.h>

#include "enclave-svc/monitor/platform.h"

#ifndef MONITOR_CLONE
#define MONITOR_CLONE 1
#endif

#define PAGE ((u64)ESGX_PAGE_BYTES)
#define LINEAR_END BIT_ULL(47)
/* Not 0, which is an address like any other. */
#define NOWHERE U64_MAX

#define FAULT_GP ESGX_FAULT(ESGX_GP)
#define FAULT_PF ESGX_FAULT(ESGX_PF)

#define SECINFO_RW (ESGX_SECINFO_R | ESGX_SECINFO_W)
#define SECINFO_UNACCEPTED (ESGX_SECINFO_PENDING | ESGX_SECINFO_MODIFIED)
#define MONITOR_ATTRIBUTES                                                \
	(ESGX_ATTR_DEBUG | ESGX_ATTR_MODE64BIT | ESGX_ATTR_PROVISIONKEY | \
	 ESGX_ATTR_RUNTIME | (MONITOR_CLONE ? ESGX_ATTR_CLONE : 0))

enum page_kind {
	PAGE_ABSENT, /* a hole, a device, the monitor, or stranded */
	PAGE_GUEST,
	PAGE_SYNC, /* the guest's, but @owner writes to it */
	PAGE_CACHE,
	PAGE_SECS,
	/* These have a linear address. */
	PAGE_TCS,
	PAGE_REG,
	PAGE_TRIM,
	PAGE_HANDLER,
};

/* Beside SECINFO's low six bits. */
#define EPCM_DEBUG 0x80

struct epcm_entry {
	u64 linear : 48;
	u64 kind : 8;
	u64 flags : 8;
	/*
	 * The page number of the SECS, or 0 once clones have shared the page.
	 * It then belongs to whoever maps it at @linear, so no record is left
	 * that could name a dead parent, or a stranger in its SECS page.
	 */
	u32 owner;
	u32 users;
};

enum enclave_state {
	ENCLAVE_BUILDING,
	ENCLAVE_READY,
	ENCLAVE_FROZEN, /* from ECLONE to ECINIT or ECABORT */
	ENCLAVE_UNBORN, /* from ECCREATE to ECINIT */
	ENCLAVE_DYING,
};

struct range {
	u64 base;
	u64 size;
};

/* Fixed by EINIT, and all that a clone inherits beside pages. */
struct enclave_identity {
	struct range user; /* the only one, without runtime mode */
	struct range runtime;
	u64 frame_bytes;
	u64 attributes;
	u64 xfrm;
	u32 miscselect;
	u16 isv_prod_id;
	u16 isv_svn;
	bool has_boot_keys;
	u8 mrenclave[ESGX_HASH_BYTES];
	u8 mrsigner[ESGX_HASH_BYTES];
};

/* What a SECS page holds. */
struct enclave {
	struct enclave_identity id;
	enum enclave_state state;
	br_sha256_context measurement;
	u64 pages;
	u64 cpus; /* those inside */
	/* Linear addresses, or NOWHERE. */
	u64 handler;
	u64 first_tcs;
	/* EDESTROY has removed everything below this. */
	u64 destroyed;
	bool has_stranded_page;

	u64 root;
	/* See pagetable.c. */
	u64 user_root;
	u64 *user_entries;
	int user_level;

	/* Whose memory the table maps outside the ranges, and at what cost. */
	u64 address_space;
	u64 host_pages;
	u64 host_tables;

	struct {
		/* The other of a frozen parent and its unborn child. */
		struct enclave *partner;
		struct esgx_clone_metadata metadata;
		/* The SSA frame that ECLONE filled. */
		u64 frame;
		struct esgx_sync_slot *slots;
		u64 cache;
		u64 cache_pages;
	} clone;
};

/*
 * Kept in a TCS page, beyond what EEXTEND and EDBGRD show of it. It holds no
 * physical address, so a clone can copy it.
 */
struct tcs_notes {
	u64 next_tcs;
	u64 user_fsbase;
	u64 user_gsbase;
	u64 timer_left_ns;
	u64 timer_period_ns;
	bool timer_armed;
};

struct monitor {
	struct monitor_config config;
	struct epcm_entry *epcm;
	/* The pool's tables: a list of returned ones, then those never used. */
	u64 free_table;
	u64 fresh_table;
	u64 free_tables;
	/* The holder of the lock. */
	unsigned int cpu;
	/* Its call could not give a page back. */
	bool has_stranded_page;
	/* The TCS that each CPU in an enclave's @cpus is using. */
	const struct esgx_tcs *running[MONITOR_MAX_CPUS];
};

extern struct monitor monitor;

static inline void *monitor_memory(u64 address)
{
	return (void *)(monitor.config.direct_map + (uintptr_t)address);
}

static inline u64 monitor_address(const void *memory)
{
	return (uintptr_t)memory - monitor.config.direct_map;
}

static inline bool range_has(const struct range *range, u64 linear)
{
	return linear - range->base < range->size;
}

static inline bool enclave_has(const struct enclave *enclave, u64 linear)
{
	return range_has(&enclave->id.user, linear) ||
	       range_has(&enclave->id.runtime, linear);
}

static inline u64 enclave_end(const struct enclave *enclave)
{
	return max_t(u64, enclave->id.user.base + enclave->id.user.size,
		     enclave->id.runtime.base + enclave->id.runtime.size);
}

static inline bool enclave_is(const struct enclave *enclave, u64 attribute)
{
	return enclave->id.attributes & attribute;
}

static inline struct tcs_notes *tcs_notes(struct esgx_tcs *tcs)
{
	return (void *)((u8 *)tcs + ESGX_EEXTEND_BYTES);
}

/* x86 cannot forbid reading what it may write. */
static inline bool rights_are_valid(u64 flags)
{
	return (flags & SECINFO_RW) != ESGX_SECINFO_W;
}

/* dispatch.c */
struct call_args {
	u64 rcx, rdx, r8;
};

/* Around BearSSL, which would spoil vector registers and leave keys in them. */
void monitor_borrow_vectors(void);
void monitor_return_vectors(void);

/* epcm.c */
static inline struct epcm_entry *epcm_of(u64 address)
{
	return &monitor.epcm[address / PAGE];
}

enum page_kind epcm_kind(u64 address);
enum page_kind epcm_kind_of_secinfo(u64 flags);
/* What enclave code may do with the page. */
u64 epcm_rights(const struct epcm_entry *page);
u32 epcm_check_free(u64 address);
/* The caller must platform_flush_guest() before it trusts the contents. */
u32 epcm_take(u64 address, struct epcm_entry entry);
/* The caller has flushed every enclave that mapped it. */
void epcm_give_back(u64 address);

/* #GP unless it is aligned and within a page; #PF unless that is the guest's. */
u32 guest_check(u64 address, size_t size, size_t alignment);
u32 guest_read(void *to, u64 address, size_t size, size_t alignment);
u32 guest_write(u64 address, const void *from, size_t size, size_t alignment);
#define guest_get(object, address) \
	guest_read(object, address, sizeof(*(object)), __alignof__(*(object)))
u32 guest_get_secinfo(u64 *flags, u64 address, u64 allowed);
u32 secinfo_parse(u64 *flags, const struct esgx_secinfo *secinfo, u64 allowed);

/* pagetable.c */
#define PTE_PRESENT BIT_ULL(0)
#define PTE_WRITE BIT_ULL(1)
/* With accessed and dirty, so that the processor never writes to a table. */
#define PTE_USER (BIT_ULL(2) | BIT_ULL(5) | BIT_ULL(6))
#define PTE_NO_EXECUTE BIT_ULL(63)
#define PTE_ADDRESS ((BIT_ULL(52) - PAGE) & ~monitor.config.private_bit)
/* Ours. An enclave's page keeps its entry even while it is not present. */
#define PTE_ENCLAVE BIT_ULL(9)
#define PTE_METADATA BIT_ULL(10) /* a frozen enclave's TCS and SSA pages */
#define PTE_DENIED_SHIFT 52 /* the rights that ESYNC has withheld */
#define PTE_DENIED (ESGX_SECINFO_RWX << PTE_DENIED_SHIFT)

#define TABLE_ENTRIES 512
#define LEAF_TABLE_SPAN (TABLE_ENTRIES * PAGE)

u32 pagetable_create(struct enclave *enclave);
void pagetable_destroy(struct enclave *enclave);
/* The place of a page's entry, or NULL if it has none yet. */
u64 *pagetable_slot(const struct enclave *enclave, u64 linear);
/* The same, but NULL only if the pool is empty. */
u64 *pagetable_make_slot(struct enclave *enclave, u64 linear);
u64 pagetable_get(const struct enclave *enclave, u64 linear);
/* Moves @linear up to the next entry below @end that is in use, if any. */
u64 *pagetable_next(const struct enclave *enclave, u64 *linear, u64 end);
/* Frees the empty tables outside the ranges. The caller flushes. */
void pagetable_prune(struct enclave *enclave);
void pagetable_flush(const struct enclave *enclave);

static inline void pagetable_store(struct enclave *enclave, u64 linear,
				   u64 *slot, u64 entry)
{
	if (entry)
		entry |= monitor.config.private_bit;
	__atomic_store_n(slot, entry, __ATOMIC_RELEASE);
	if (enclave->user_entries && !enclave->user_level &&
	    range_has(&enclave->id.user, linear))
		__atomic_store_n(
			&enclave->user_entries[linear / PAGE % TABLE_ENTRIES],
			entry, __ATOMIC_RELEASE);
}

/* enclave.c */
u32 enclave_create(u64 secs, const struct enclave_identity *id,
		   enum enclave_state state);
u32 enclave_find(struct enclave **enclave, u64 secs);
/* The enclave that holds @page, which @secs names if it is not 0. */
u32 enclave_find_holder(struct enclave **enclave, u64 page, u64 secs);
u32 enclave_check_state(const struct enclave *enclave,
			enum enclave_state state);
/* Checks that @page can go at @linear, takes it and maps it. */
u32 enclave_add_page(struct enclave *enclave, u64 linear, u64 page,
		     enum page_kind kind, u64 flags);
/* Maps @page as the EPCM now says. The caller flushes if rights are lost. */
void enclave_map_page(struct enclave *enclave, u64 page);
/* These two are for a page that is known to be there. */
struct epcm_entry *enclave_page(const struct enclave *enclave, u64 linear);
void *enclave_memory(const struct enclave *enclave, u64 linear);
void enclave_link_tcs(struct enclave *enclave, u64 linear);
void enclave_unlink_tcs(struct enclave *enclave, u64 linear);

static inline u32 enclave_number(const struct enclave *enclave)
{
	return monitor_address(enclave) / PAGE;
}

/* frame.c */
#define MAX_FRAME_PAGES (2 * (ESGX_RUNTIME_MAX_NSSA + 1))

bool tcs_is_valid(const struct enclave *enclave, const struct esgx_tcs *tcs,
		  u64 linear);
/* Lists the pages that the monitor may write to while @tcs is in use. */
unsigned int frame_pages(const struct enclave *enclave,
			 const struct esgx_tcs *tcs,
			 u64 pages[MAX_FRAME_PAGES]);
/* Such a page, or the TCS, of a thread that is inside. It must stay as it is. */
bool frame_is_pinned(const struct enclave *enclave, u64 linear);
struct esgx_gprsgx *frame_registers(const struct enclave *enclave, u64 frame);

/* build.c */
u32 monitor_ecreate(const struct call_args *args);
u32 monitor_eadd(const struct call_args *args);
u32 monitor_eaddb(const struct call_args *args);
u32 monitor_eextend(const struct call_args *args);
u32 monitor_einit(const struct call_args *args);

/* encls.c */
u32 monitor_eaug(const struct call_args *args);
u32 monitor_emodpr(const struct call_args *args);
u32 monitor_emodt(const struct call_args *args);
u32 monitor_edbgrd(const struct call_args *args);
u32 monitor_edbgwr(const struct call_args *args);
u32 monitor_eremove(const struct call_args *args);
u32 monitor_edestroy(const struct call_args *args);

/* sync.c */
u32 monitor_esync(const struct call_args *args);
void sync_forget_host(struct enclave *enclave);
/* False while threads of another address space are inside. */
bool sync_switch_host(struct enclave *enclave, u64 address_space);

/* enter.c. Drops the lock while the enclave runs. */
u32 monitor_enclu(const struct call_args *args);

/* keys.c */
int keys_init(void);
/* For an enclave that starts now. */
bool keys_last_one_boot(u64 attributes);

#endif
