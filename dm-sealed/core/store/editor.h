/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Changing the tree, which one task may do, inside background I/O. It bears with a
 * disk that fails. A node that it needs and that is bad for good, it gives up: all
 * below is then lost, and the blocks there leak until a census (R33).
 */
#ifndef SEALED_STORE_EDITOR_H
#define SEALED_STORE_EDITOR_H

#include "allocator.h"
#include "census.h"

struct sealed_editor;

struct sealed_editor_parts {
	struct sealed_tree *tree;
	struct sealed_commits *commits;
	struct sealed_space *space;
	struct sealed_map *map;
	struct sealed_census *census;
	struct sealed_allocator *allocator; /* of nodes */
	struct sealed_node_writer *writer;
};

/* Destroy accepts NULL. */
struct sealed_editor *
sealed_editor_create(struct sealed_shared *shared,
		     const struct sealed_editor_parts *parts, u32 cache_blocks);
void sealed_editor_destroy(struct sealed_editor *editor);

/* As sealed_tree_leaf(). */
int sealed_editor_peek(struct sealed_editor *editor, u64 index,
		       const struct sealed_pointer **slots,
		       u64 *next) __drops_mutex;
/*
 * These pointers are good until the next peek, edit, mend or checkpoint. Only those
 * that the queue hides may be changed (R48).
 */
int sealed_editor_edit(struct sealed_editor *editor, u64 index,
		       struct sealed_pointer **slots) __drops_mutex;
/* Makes sure that the space knows the block that @pointer names, if any. */
int sealed_editor_load_map(struct sealed_editor *editor,
			   enum sealed_region region,
			   const struct sealed_pointer *pointer) __drops_mutex;
/* Sees to the node that sealed_tree_next_mend() gives. */
int sealed_editor_mend(struct sealed_editor *editor) __drops_mutex;

/*
 * The cleaner may ask, for one leaf at a time, that the next commit store it anew.
 * A bad node on the way there is given up, as it would be for a write.
 */
void sealed_editor_want_leaf(struct sealed_editor *editor, u64 index);
bool sealed_editor_owes_leaf(const struct sealed_editor *editor);
int sealed_editor_renew_leaf(struct sealed_editor *editor) __drops_mutex;

/* Anybody may ask this, for a transaction that turns the feature on. */
void sealed_editor_start_twins(struct sealed_editor *editor);
/* After that, and before its checkpoint: has each inner node stored anew. */
int sealed_editor_add_twins(struct sealed_editor *editor) __drops_mutex;

/* About how many nodes a checkpoint would write, those of the space map too. */
u32 sealed_editor_unwritten(const struct sealed_editor *editor);
/* Writes every dirty node. They keep their blocks until the next is anchored. */
int sealed_editor_checkpoint(struct sealed_editor *editor) __drops_mutex;

#endif
