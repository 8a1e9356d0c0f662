// SPDX-License-Identifier: GPL-2.0-or-later
#include "inspect.h"

#include "dm-sealed/core/store/journal_reader.h"

/* The editor may be paused, and a walk must be quick to stop. */
#define MEND_WAIT_MS 100

struct sealed_inspection {
	struct sealed_volume *volume;
	bool repairs;
	struct sealed_walk_report findings;
	struct sealed_transfer *transfer;
	void **buffers; /* one for each level of the map */

	u64 size_blocks; /* when the census began */
	u64 next_leaf;
	u64 counted_leaf; /* a bad node before this has been counted */
	u64 next_index[SEALED_TREE_LEVELS]; /* of a node that is not checked */
	struct sealed_path path, again;
	struct sealed_identity to_mend;
	enum {
		MEND_NONE,
		MEND_WANTED,
		MEND_ASKED
	} mend;

	struct sealed_label label, stored_label;
};

struct sealed_inspection *sealed_inspection_create(struct sealed_volume *volume,
						   bool repairs)
{
	struct sealed_inspection *inspection =
		sealed_alloc(sizeof(*inspection));
	struct sealed_shared *shared = &volume->shared;

	if (!inspection)
		return NULL;
	inspection->volume = volume;
	inspection->buffers = sealed_blocks_alloc(NULL, SEALED_MAP_LEVELS);
	inspection->transfer = sealed_transfer_create(NULL, shared->disk);
	if (!inspection->buffers || !inspection->transfer) {
		sealed_inspection_destroy(inspection);
		return NULL;
	}
	inspection->repairs = repairs && !shared->read_only;
	if (inspection->repairs) {
		sealed_lock(shared);
		sealed_census_begin(volume->census);
		inspection->size_blocks =
			sealed_commits_shape(volume->commits)->size_blocks;
		sealed_unlock(shared);
	}
	return inspection;
}

void sealed_inspection_destroy(struct sealed_inspection *inspection)
{
	if (!inspection)
		return;
	if (inspection->repairs) {
		sealed_lock(&inspection->volume->shared);
		sealed_census_cancel(inspection->volume->census);
		sealed_unlock(&inspection->volume->shared);
	}
	sealed_transfer_destroy(inspection->transfer);
	sealed_blocks_free(inspection->buffers);
	sealed_free(inspection);
}

static bool can_repair(const struct sealed_inspection *inspection)
{
	return inspection->repairs && !inspection->volume->shared.stop_error;
}

static void count(struct sealed_walk_report *findings, int error, u32 blocks)
{
	if (error == -SEALED_ERR_CORRUPT)
		findings->damaged += blocks;
	else
		findings->unreadable += blocks;
}

static struct sealed_identity node_over(const struct sealed_shared *shared,
					u64 leaf, u32 level)
{
	return (struct sealed_identity){
		SEALED_KIND_TREE, level, sealed_tree_index(shared, leaf, level)
	};
}

/* The lowest on a path will do, since its ancestors are stored with it. */
static void want_mend(struct sealed_inspection *inspection,
		      struct sealed_identity node)
{
	if (inspection->mend == MEND_NONE && can_repair(inspection)) {
		inspection->to_mend = node;
		inspection->mend = MEND_WANTED;
	}
}

static int await_mend(struct sealed_inspection *inspection) __drops_mutex
{
	struct sealed_shared *shared = &inspection->volume->shared;
	struct sealed_tree *tree = inspection->volume->tree;
	u64 start_us = 0;

	while (inspection->mend != MEND_NONE && can_repair(inspection)) {
		if (inspection->mend == MEND_WANTED &&
		    sealed_tree_want_mend(tree, inspection->to_mend))
			inspection->mend = MEND_ASKED;
		if (inspection->mend == MEND_ASKED &&
		    !sealed_tree_next_mend(tree))
			break;
		start_us = start_us ?: sealed_clock_us();
		if (sealed_clock_us() - start_us >= MEND_WAIT_MS * 1000)
			return -EAGAIN;
		sealed_wait_ms(shared, &shared->progress, MEND_WAIT_MS);
	}
	inspection->mend = MEND_NONE;
	return 0;
}

/*
 * A dirty node's stored version is what a crash brings back, if it is the anchored
 * one. Any other may have been freed already.
 */
static bool is_needed(const struct sealed_volume *volume,
		      const struct sealed_path *path, u32 level)
{
	const struct sealed_pointer *pointer = &path->pointers[level];

	return sealed_pointer_is_stored(pointer) &&
	       (!path->dirty[level] ||
		!sealed_keys_made_since(
			&volume->shared.keys, pointer,
			sealed_checkpoints_anchored(volume->checkpoints)
				->nonces));
}

/* A node that was replaced while we read it has not failed (R3). */
static bool is_current(struct sealed_inspection *inspection, u64 leaf,
		       u32 level) __drops_mutex
{
	struct sealed_path *again = &inspection->again;

	sealed_tree_path(inspection->volume->tree, inspection->transfer, leaf,
			 again);
	return again->level <= level &&
	       is_needed(inspection->volume, again, level) &&
	       sealed_pointer_equal(&again->pointers[level],
				    &inspection->path.pointers[level]);
}

/* The search has read one copy at most, and perhaps before the walk began. */
static void check_copies(struct sealed_inspection *inspection, u64 leaf,
			 u32 level) __drops_mutex
{
	struct sealed_pointer pointer = inspection->path.pointers[level];
	struct sealed_volume *volume = inspection->volume;
	struct sealed_shared *shared = &volume->shared;
	struct sealed_identity node = node_over(shared, leaf, level);

	if (sealed_pointer_copies(&pointer) == 1 &&
	    !inspection->path.dirty[level]) {
		if (level && sealed_commits_sizing(volume->commits)->features &
				     SEALED_FEATURE_TWINS)
			want_mend(inspection, node);
		return;
	}
	for (u32 copy = 0; copy < sealed_pointer_copies(&pointer); copy++) {
		int error = sealed_node_read(shared, inspection->transfer, node,
					     pointer, copy,
					     inspection->buffers[0]);

		if (!error || !is_current(inspection, leaf, level))
			continue;
		sealed_report_bad(shared, node, error);
		count(&inspection->findings, error, 1);
		inspection->findings.repaired += can_repair(inspection);
		want_mend(inspection, node);
	}
}

static void check_nodes(struct sealed_inspection *inspection, u64 leaf,
			u32 level) __drops_mutex
{
	const struct sealed_path *path = &inspection->path;

	for (; level <= SEALED_TREE_TOP; level++) {
		u64 index = sealed_tree_index(&inspection->volume->shared, leaf,
					      level);

		if (index < inspection->next_index[level])
			break;
		inspection->next_index[level] = index + 1;
		if (is_needed(inspection->volume, path, level))
			check_copies(inspection, leaf, level);
	}
}

/* Returns true if the editor has been asked to give the node up. */
static bool note_bad_node(struct sealed_inspection *inspection, u64 leaf,
			  int error)
{
	struct sealed_shared *shared = &inspection->volume->shared;
	const struct sealed_path *path = &inspection->path;
	struct sealed_identity node = node_over(shared, leaf, path->level);

	if (leaf < inspection->counted_leaf)
		return false;
	inspection->counted_leaf = path->next_leaf;
	count(&inspection->findings, error,
	      sealed_pointer_copies(&path->pointers[path->level]));
	/* Otherwise the walk's own search meets it next, and reports it. */
	if (error != -SEALED_ERR_CORRUPT || !can_repair(inspection))
		return false;
	sealed_report_bad(shared, node, error);
	want_mend(inspection, node);
	return true;
}

int sealed_inspect_leaf(struct sealed_inspection *inspection,
			u64 leaf) __drops_mutex
{
	struct sealed_volume *volume = inspection->volume;
	struct sealed_path *path = &inspection->path;
	int error;

	if (leaf < inspection->next_leaf)
		return 0;
	do {
		error = await_mend(inspection);
		if (error)
			return error;
		error = sealed_tree_path(volume->tree, inspection->transfer,
					 leaf, path);
	} while (error && note_bad_node(inspection, leaf, error));

	/* What a bad node hides, from us or from the walk, may not have leaked. */
	if (inspection->repairs && (error || leaf > inspection->next_leaf))
		sealed_census_cancel(volume->census);
	else if (inspection->repairs)
		sealed_path_visit(&volume->shared, path, sealed_census_note,
				  volume->census);
	inspection->next_leaf = path->next_leaf;
	check_nodes(inspection, leaf, path->level + !path->slots);
	return 0;
}

struct damage {
	struct sealed_walk_report map, journal;
	struct sealed_identity first; /* that is damaged, if any is */
};

/* Recurses once for each of the map's four levels. */
static void check_map(struct sealed_inspection *inspection,
		      struct sealed_identity identity,
		      struct sealed_pointer pointer, struct damage *damage)
{
	struct sealed_shared *shared = &inspection->volume->shared;
	struct sealed_pointer *slots = inspection->buffers[identity.level];
	u32 fanout = sealed_fanout(&shared->geometry);
	int error;

	if (sealed_pointer_is_hole(&pointer))
		return;
	sealed_lock(shared);
	error = sealed_node_read(shared, inspection->transfer, identity,
				 pointer, 0, slots);
	sealed_unlock(shared);
	if (error) {
		if (!damage->map.damaged)
			damage->first = identity;
		count(&damage->map, error, 1);
		return;
	}

	for (u32 i = 0; identity.level && i < fanout; i++) {
		struct sealed_identity child = { SEALED_KIND_MAP,
						 identity.level - 1,
						 identity.index * fanout + i };

		check_map(inspection, child, slots[i], damage);
	}
}

/* No lock. */
static int check_commit(struct sealed_inspection *inspection,
			struct damage *damage)
{
	const struct sealed_shared *shared = &inspection->volume->shared;
	const struct sealed_label *label = &inspection->label;
	struct sealed_identity root = { SEALED_KIND_MAP, SEALED_MAP_LEVELS - 1,
					0 };
	struct sealed_journal_reader *reader;
	struct sealed_pointer pointer;
	int error;

	error = sealed_journal_reader_open(shared->disk, &shared->geometry,
					   &shared->keys, &reader);
	if (error)
		return error;
	sealed_journal_reader_overlay(reader, &inspection->volume->overlay);
	*damage = (struct damage){};
	check_map(inspection, root, label->roots.map, damage);

	error = sealed_journal_read_label(reader, &label->info.id,
					  &inspection->stored_label, &pointer);
	if (!error)
		error = sealed_journal_walk_back(reader, label, pointer, NULL,
						 NULL);
	damage->journal = *sealed_journal_reader_findings(reader);
	if (error)
		count(&damage->journal,
		      error == -EIO ? error : -SEALED_ERR_CORRUPT, 1);
	if (!damage->map.damaged && damage->journal.damaged)
		damage->first =
			(struct sealed_identity){ SEALED_KIND_JOURNAL, 0,
						  label->info.id.position };
	sealed_journal_reader_close(reader);
	return 0;
}

/* Whether a later commit has freed anything that the walk's label needs (R3). */
static bool is_outdated(const struct sealed_inspection *inspection)
{
	const struct sealed_label *now =
		sealed_commits_anchored(inspection->volume->commits);
	const struct sealed_label *then = &inspection->label;

	return !sealed_pointer_equal(&now->roots.map, &then->roots.map) ||
	       now->replay_position != then->replay_position ||
	       (then->replay_position > then->info.id.position &&
		now->info.id.position != then->info.id.position);
}

static u64 bad_blocks(const struct sealed_walk_report *findings)
{
	return findings->damaged + findings->unreadable;
}

/* All three take effect with the next commit, which is then by checkpoint. */
static int repair(struct sealed_inspection *inspection,
		  const struct damage *damage) __drops_mutex
{
	struct sealed_walk_report *findings = &inspection->findings;
	struct sealed_volume *volume = inspection->volume;
	int error = sealed_allocator_prepare(
		volume->allocators[SEALED_REGION_DATA], U32_MAX);

	if (error)
		return error;
	if (inspection->next_leaf << volume->shared.geometry.fanout_shift <
	    inspection->size_blocks)
		sealed_census_cancel(volume->census);
	findings->reclaimed = sealed_census_close(volume->census);
	findings->repaired +=
		bad_blocks(&damage->map) + bad_blocks(&damage->journal);
	if (bad_blocks(&damage->map))
		sealed_map_renew(volume->map);
	if (findings->reclaimed || bad_blocks(&damage->journal))
		sealed_commits_note_repair(volume->commits);
	sealed_commits_allow_upkeep(volume->commits);
	/* The walk has not seen those anchored nodes that have newer versions. */
	if (!sealed_pointer_equal(sealed_tree_root(volume->tree),
				  &inspection->label.roots.tree))
		sealed_commits_note_repair(volume->commits);
	return 0;
}

static int check_the_rest(struct sealed_inspection *inspection) __drops_mutex
{
	struct sealed_walk_report *findings = &inspection->findings;
	struct sealed_volume *volume = inspection->volume;
	struct damage damage;
	int error;

	do {
		inspection->label = *sealed_commits_anchored(volume->commits);
		sealed_unlock(&volume->shared);
		error = check_commit(inspection, &damage);
		sealed_lock(&volume->shared);
		if (error)
			return error;
	} while (bad_blocks(&damage.map) + bad_blocks(&damage.journal) &&
		 is_outdated(inspection));

	findings->damaged += damage.map.damaged + damage.journal.damaged;
	findings->unreadable +=
		damage.map.unreadable + damage.journal.unreadable;
	if (damage.map.damaged || damage.journal.damaged)
		sealed_report_bad(&volume->shared, damage.first,
				  -SEALED_ERR_CORRUPT);
	return can_repair(inspection) ? repair(inspection, &damage) : 0;
}

int sealed_inspect_the_rest(struct sealed_inspection *inspection,
			    struct sealed_walk_report *findings)
{
	struct sealed_shared *shared = &inspection->volume->shared;
	int error;

	sealed_lock(shared);
	error = await_mend(inspection);
	if (!error)
		error = check_the_rest(inspection);
	sealed_unlock(shared);
	*findings = inspection->findings;
	return error;
}
