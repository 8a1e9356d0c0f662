/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The few kernel names that shared code uses, for builds outside the kernel.
 * Include base.h instead of this. Nothing here needs a C library to link.
 */
#ifndef SEALED_KERNEL_IDIOM_H
#define SEALED_KERNEL_IDIOM_H

#include <assert.h>
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;
typedef int32_t s32;
typedef long long s64;

#define U32_MAX (~0U)
#define U64_MAX (~0ULL)

#define __printf(text, first) __attribute__((format(printf, text, first)))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT_ULL(n) (1ULL << (n))
#define DIV_ROUND_UP(n, d) (((n) + (d)-1) / (d))
#define div64_u64(n, d) ((u64)(n) / (u64)(d))
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer)-offsetof(type, member)))

#define READ_ONCE(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)
#define WRITE_ONCE(word, value) \
	__atomic_store_n(&(word), value, __ATOMIC_RELAXED)

/* Unlike the kernel's, these evaluate an argument twice. */
#define min_t(type, a, b) ((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define max_t(type, a, b) ((type)(a) > (type)(b) ? (type)(a) : (type)(b))
#define clamp_t(type, value, low, high) \
	min_t(type, max_t(type, value, low), high)

#define hweight64(word) ((unsigned int)__builtin_popcountll(word))
#define __ffs64(word) ((unsigned int)__builtin_ctzll(word))

static inline int fls64(u64 word)
{
	return word ? 64 - __builtin_clzll(word) : 0;
}

struct list_head {
	struct list_head *next, *prev;
};

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	head->next = head;
	head->prev = head;
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add(struct list_head *item, struct list_head *after)
{
	item->prev = after;
	item->next = after->next;
	item->next->prev = item;
	after->next = item;
}

static inline void list_add_tail(struct list_head *item, struct list_head *head)
{
	list_add(item, head->prev);
}

static inline void list_del_init(struct list_head *item)
{
	item->prev->next = item->next;
	item->next->prev = item->prev;
	INIT_LIST_HEAD(item);
}

static inline void list_move(struct list_head *item, struct list_head *head)
{
	list_del_init(item);
	list_add(item, head);
}

static inline void list_move_tail(struct list_head *item,
				  struct list_head *head)
{
	list_del_init(item);
	list_add_tail(item, head);
}

static inline void list_splice_tail_init(struct list_head *from,
					 struct list_head *to)
{
	if (list_empty(from))
		return;
	from->next->prev = to->prev;
	to->prev->next = from->next;
	from->prev->next = to;
	to->prev = from->prev;
	INIT_LIST_HEAD(from);
}

#define list_entry(item, type, member) container_of(item, type, member)
#define list_first_entry(head, type, member) \
	list_entry((head)->next, type, member)
#define list_last_entry(head, type, member) \
	list_entry((head)->prev, type, member)
#define list_first_entry_or_null(head, type, member) \
	(list_empty(head) ? NULL : list_first_entry(head, type, member))
#define list_next_entry(item, member) \
	list_entry((item)->member.next, typeof(*(item)), member)

#define list_for_each_entry(item, head, member)                        \
	for ((item) = list_first_entry(head, typeof(*(item)), member); \
	     &(item)->member != (head);                                \
	     (item) = list_next_entry(item, member))

#define list_for_each_entry_safe(item, following, head, member)        \
	for ((item) = list_first_entry(head, typeof(*(item)), member); \
	     &(item)->member != (head) &&                              \
	     ((following) = list_next_entry(item, member), true);      \
	     (item) = (following))

#endif
