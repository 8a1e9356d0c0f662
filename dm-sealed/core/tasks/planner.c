// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A sweep goes through the tree once, and gives each cluster a home. When no cluster
 * of the disk is free, as in a full volume that has aged without a cleaner, it stops
 * for an evacuation: another pass through the tree, which moves the strays in one
 * stretch of the disk to single free blocks elsewhere. The stretch is as long as
 * the free space, so each block of the disk is evacuated once, whatever its size.
 */
#include "planner.h"

#include "dm-sealed/core/store/sort.h"

#include "cluster.h"

/* Leaves, or bitmaps. */
#define GENTLE_READS 8

struct sealed_planner {
	struct sealed_volume *volume;
	struct sealed_transfer *transfer;
	struct sealed_read_ahead *ahead;
	u32 window;
	struct sealed_cluster cluster;
	u64 order[SEALED_IO_MAX_BLOCKS];
	u64 hints[SEALED_IO_MAX_BLOCKS];

	bool thorough, clears_zone;
	u64 position;
	u64 unfound; /* of the unlisted strays at its start */
	u64 leaving, left; /* in this sweep, and in the last */
	u64 moves_head; /* when it last had all its moves committed */

	bool evacuating;
	u64 evacuation_position;
	u64 stretch, stretch_end; /* addresses */
	u64 evacuated_blocks; /* the stretches of this sweep, together */
	u64 hole; /* where the search for a free block goes on */
};

struct sealed_planner *sealed_planner_create(struct sealed_volume *volume,
					     u32 window)
{
	struct sealed_shared *shared = &volume->shared;
	struct sealed_planner *planner =
		sealed_alloc_counted(&shared->memory_bytes, sizeof(*planner));

	if (!planner)
		return NULL;
	planner->volume = volume;
	planner->window = window;
	planner->transfer =
		sealed_transfer_create(&shared->memory_bytes, shared->disk);
	planner->ahead = sealed_read_ahead_create(shared, volume->tree, window);
	if (planner->transfer && planner->ahead)
		return planner;
	sealed_planner_destroy(planner);
	return NULL;
}

void sealed_planner_destroy(struct sealed_planner *planner)
{
	if (!planner)
		return;
	sealed_read_ahead_destroy(planner->ahead);
	sealed_transfer_destroy(planner->transfer);
	sealed_free(planner);
}

static bool has_room(const struct sealed_planner *planner,
		     struct sealed_effort effort, u32 count)
{
	const struct sealed_moves *moves = planner->volume->moves;

	return sealed_moves_planned(moves) + count <= effort.moves &&
	       sealed_moves_room(moves) >= count;
}

static u64 leaf_of(const struct sealed_planner *planner, u64 block)
{
	return block >> planner->volume->shared.geometry.fanout_shift;
}

static bool is_beside(const struct sealed_queue *queue, u32 index, u64 block,
		      u64 address)
{
	const struct sealed_entry *entry;

	if (index >= sealed_queue_length(queue))
		return false;
	entry = sealed_queue_at(queue, index);
	return entry->block == (block ^ 1) &&
	       sealed_pointer_address(&entry->pointer) == (address ^ 1);
}

/* A block that is in its place, and has its neighbour there too, is at home. */
void sealed_list_replayed(struct sealed_volume *volume)
{
	const struct sealed_queue *queue = volume->queue;
	u64 zone = sealed_space_zone(volume->space);

	for (u32 i = 0; i < sealed_queue_length(queue) &&
			sealed_strays_unlisted(volume->strays);
	     i++) {
		const struct sealed_entry *entry = sealed_queue_at(queue, i);
		u64 address = sealed_pointer_address(&entry->pointer);

		if (address < zone ||
		    ((address - entry->block) % SEALED_CLUSTER_BLOCKS == 0 &&
		     (is_beside(queue, i - 1, entry->block, address) ||
		      is_beside(queue, i + 1, entry->block, address))))
			continue;
		sealed_strays_count(volume->strays, -1);
		sealed_strays_add(volume->strays, entry->block);
	}
}

/* Gathering takes a cluster now, and may give back only single blocks. */
static bool has_clusters_to_spare(const struct sealed_volume *volume)
{
	const struct sealed_region_counts *counts =
		sealed_space_counts(volume->space, SEALED_REGION_DATA);

	return counts->free_clusters * SEALED_CLUSTER_BLOCKS >=
	       counts->free_blocks / 4;
}

/* Only its own block, if it can: the others are not beside it in the log. */
static void plan_for_hint(struct sealed_planner *planner, u64 hint,
			  struct sealed_effort effort)
{
	const struct sealed_cluster *cluster = &planner->cluster;
	struct sealed_volume *volume = planner->volume;
	u8 own = 1 << hint % SEALED_CLUSTER_BLOCKS;
	u8 wanted = cluster->strays & own ?: cluster->strays;
	u8 able = sealed_cluster_can_go_home(cluster, wanted);

	if (!(cluster->movable & own) || !wanted)
		return;
	if (able == wanted &&
	    has_room(planner, effort, sealed_cluster_count(able))) {
		sealed_cluster_send_home(cluster, able);
		return;
	}
	if (!has_room(planner, effort, SEALED_CLUSTER_BLOCKS)) {
		sealed_strays_add(volume->strays, hint);
		return;
	}
	/* What is in its place is most likely a stray on its way out. */
	if (cluster->home && !(hint & SEALED_STRAY_RETRIED))
		sealed_strays_add(volume->strays, hint | SEALED_STRAY_RETRIED);
	else if (!has_clusters_to_spare(volume) ||
		 !sealed_cluster_gather(cluster, U64_MAX))
		sealed_strays_count(volume->strays, 1);
}

u32 sealed_plan_listed(struct sealed_planner *planner, u32 listed,
		       struct sealed_effort effort) __drops_mutex
{
	struct sealed_volume *volume = planner->volume;
	u32 room = min_t(u32, effort.moves, sealed_moves_room(volume->moves));
	u32 count = min_t(u32, listed, room - (SEALED_CLUSTER_BLOCKS - 1));

	for (u32 i = 0; i < count; i++) {
		planner->hints[i] = sealed_strays_take(volume->strays);
		sealed_sort_insert(
			planner->order, i,
			sealed_sort_key(
				planner->hints[i] & ~SEALED_STRAY_RETRIED, i));
	}
	for (u32 i = 0; !effort.gentle && i < count; i++)
		sealed_read_ahead_want(
			planner->ahead,
			leaf_of(planner, sealed_sort_value(planner->order[i])));
	sealed_read_ahead_load(planner->ahead);

	for (u32 i = 0; i < count; i++) {
		u64 block = sealed_sort_value(planner->order[i]), next;
		const struct sealed_pointer *leaf;

		sealed_tree_leaf(volume->tree, planner->transfer,
				 leaf_of(planner, block), &leaf, &next);
		if (!leaf)
			continue;
		sealed_cluster_survey(&planner->cluster, volume, block, leaf);
		plan_for_hint(
			planner,
			planner->hints[sealed_sort_index(planner->order[i])],
			effort);
	}
	return count;
}

void sealed_sweep_begin(struct sealed_planner *planner, bool thorough,
			bool clears_zone)
{
	planner->thorough = thorough;
	planner->clears_zone = clears_zone;
	planner->position = 0;
	planner->unfound = sealed_strays_unlisted(planner->volume->strays);
	planner->leaving = 0;
	planner->moves_head = sealed_moves_head(planner->volume->moves);
	planner->evacuating = false;
	planner->evacuated_blocks = 0;
}

static u64 disk_blocks(const struct sealed_planner *planner)
{
	return sealed_commits_shape(planner->volume->commits)->disk_blocks;
}

/* Twice round the disk, since strays go to stretches that are done, too. */
static bool may_evacuate(const struct sealed_planner *planner)
{
	return planner->evacuated_blocks < 2 * disk_blocks(planner);
}

/* True if its home was in the log's zone, and it has been given another. */
static bool evict(const struct sealed_planner *planner)
{
	const struct sealed_cluster *cluster = &planner->cluster;
	u64 zone = sealed_space_zone(planner->volume->space);

	return planner->clears_zone && cluster->home >= zone &&
	       cluster->movable == cluster->stored &&
	       sealed_cluster_count(cluster->stored) > 1 &&
	       sealed_cluster_gather(cluster, zone);
}

/* False if it needs a free cluster, and should wait for one. */
static bool house(struct sealed_planner *planner)
{
	const struct sealed_cluster *cluster = &planner->cluster;
	u8 able = sealed_cluster_can_go_home(cluster, cluster->strays);

	if (able != cluster->strays) {
		if (sealed_cluster_gather(cluster, U64_MAX))
			return true;
		if (may_evacuate(planner))
			return false;
	}
	sealed_cluster_send_home(cluster, able);
	planner->leaving += sealed_cluster_count(cluster->strays & ~able);
	return true;
}

/* False as above. */
static bool tidy(struct sealed_planner *planner)
{
	const struct sealed_cluster *cluster = &planner->cluster;
	u64 found = sealed_cluster_count(cluster->strays);

	if (!evict(planner)) {
		if (!found ||
		    (!planner->thorough && sealed_cluster_is_a_run(cluster)))
			return true;
		if (!house(planner))
			return false;
	}
	found = min_t(u64, found, planner->unfound);
	planner->unfound -= found;
	sealed_strays_count(planner->volume->strays, -(s64)found);
	return true;
}

static bool in_stretch(const struct sealed_planner *planner, u64 address)
{
	return address >= planner->stretch && address < planner->stretch_end;
}

/* A free block outside the stretch, or 0. */
static u64 find_hole(struct sealed_planner *planner)
{
	const struct sealed_geometry *geometry =
		&planner->volume->shared.geometry;
	const struct sealed_space *space = planner->volume->space;
	u32 first = sealed_region_span(geometry, SEALED_REGION_DATA).first;
	u32 groups = sealed_space_groups(space);

	for (u32 tries = 0; tries < groups + 3; tries++) {
		u32 group = sealed_group_of(geometry, planner->hole);
		u32 offset = max_t(u32, first,
				   sealed_offset_of(geometry, planner->hole));

		if (group >= groups) {
			planner->hole = sealed_group_address(geometry, 0);
			continue;
		}
		if (!sealed_space_seek_free(space, SEALED_REGION_DATA, group,
					    false, &offset)) {
			planner->hole =
				sealed_group_address(geometry, group + 1);
			continue;
		}
		planner->hole = sealed_group_address(geometry, group) + offset;
		if (!in_stretch(planner, planner->hole))
			return planner->hole;
		planner->hole = planner->stretch_end;
	}
	return 0;
}

/* False if no block is free. */
static bool evacuate(struct sealed_planner *planner)
{
	const struct sealed_cluster *cluster = &planner->cluster;

	for (u32 i = 0; i < SEALED_CLUSTER_BLOCKS; i++) {
		u64 address = cluster->addresses[i];

		if (!(cluster->movable >> i & 1) ||
		    !in_stretch(planner, address) ||
		    address == cluster->home + i)
			continue;
		address = sealed_cluster_can_go_home(cluster, 1 << i) ?
				  cluster->home + i :
				  find_hole(planner);
		if (!address)
			return false;
		sealed_cluster_move(cluster, i, address);
	}
	return true;
}

static void begin_evacuation(struct sealed_planner *planner)
{
	struct sealed_volume *volume = planner->volume;
	u64 first = sealed_group_address(&volume->shared.geometry, 0);
	u64 length = max_t(u64, SEALED_CLUSTER_BLOCKS,
			   sealed_space_free_blocks(volume->space,
						    SEALED_REGION_DATA) &
				   -(u64)SEALED_CLUSTER_BLOCKS);

	planner->stretch = max_t(u64, planner->stretch_end, first);
	if (planner->stretch >= disk_blocks(planner))
		planner->stretch = first;
	planner->stretch_end = planner->stretch + length;
	planner->hole = planner->stretch_end;
	/* Or a volume with no free block would be swept once for each cluster. */
	planner->evacuated_blocks +=
		max_t(u64, length,
		      sealed_commits_shape(volume->commits)->spare_blocks +
			      sealed_request_blocks(&volume->shared.geometry));
	planner->evacuation_position = 0;
	planner->evacuating = true;
	sealed_count(&volume->shared, SEALED_COUNT_EVACUATIONS, 1);
}

/* A pass is over, or cannot go on. */
static enum sealed_sweep_result make_room(struct sealed_planner *planner,
					  bool is_over)
{
	u64 head = sealed_moves_head(planner->volume->moves);
	bool has_moved = head != planner->moves_head;

	planner->moves_head = head;
	if (planner->evacuating)
		planner->evacuating = has_moved && !is_over;
	else if (!has_moved)
		begin_evacuation(planner);
	return has_moved ? SEALED_SWEEP_NEEDS_COMMIT : SEALED_SWEEP_GOES_ON;
}

static enum sealed_sweep_result end_sweep(struct sealed_planner *planner)
{
	sealed_strays_count(planner->volume->strays,
			    planner->leaving - planner->unfound);
	planner->left = planner->leaving;
	if (planner->clears_zone)
		sealed_placement_note_cleared_zone(planner->volume->placement);
	return SEALED_SWEEP_IS_DONE;
}

/* Returns true if the whole map was loaded already. */
static bool load_map(struct sealed_planner *planner, u32 reads) __drops_mutex
{
	struct sealed_shared *shared = &planner->volume->shared;
	const struct sealed_space *space = planner->volume->space;
	int error;

	if (!sealed_space_unloaded_groups(space))
		return true;
	for (u32 group = 0; reads && group < sealed_space_groups(space);
	     group++) {
		if (sealed_space_is_loaded(space, group))
			continue;
		reads--;
		/* It only reads, and may wait for the apply task. */
		sealed_background_end(shared);
		error = sealed_map_load_group(planner->volume->map, group);
		/* The disk is failing, and this sweep gives up. */
		if (sealed_background_return(shared) || error) {
			planner->leaving = planner->unfound;
			planner->evacuating = false;
			planner->position = U64_MAX;
			return true;
		}
	}
	return false;
}

enum sealed_sweep_result sealed_sweep(struct sealed_planner *planner,
				      struct sealed_effort effort) __drops_mutex
{
	struct sealed_volume *volume = planner->volume;
	u64 size = sealed_commits_shape(volume->commits)->size_blocks;
	u32 reads = effort.gentle ? GENTLE_READS : planner->window;
	u64 *block;

	if (!load_map(planner, reads))
		return SEALED_SWEEP_GOES_ON;
	block = planner->evacuating ? &planner->evacuation_position :
				      &planner->position;
	if (!effort.gentle && *block < size)
		sealed_read_ahead_range(planner->ahead,
					leaf_of(planner, *block),
					leaf_of(planner, size - 1) + 1);

	for (; reads && *block < size; reads--) {
		const struct sealed_pointer *leaf;
		u64 next;

		sealed_tree_leaf(volume->tree, planner->transfer,
				 leaf_of(planner, *block), &leaf, &next);
		next <<= volume->shared.geometry.fanout_shift;
		for (; leaf && *block < next; *block += SEALED_CLUSTER_BLOCKS) {
			if (!has_room(planner, effort, SEALED_CLUSTER_BLOCKS))
				return SEALED_SWEEP_GOES_ON;
			sealed_cluster_survey(&planner->cluster, volume, *block,
					      leaf);
			if (!(planner->evacuating ? evacuate(planner) :
						    tidy(planner)))
				return make_room(planner, false);
		}
		*block = next;
	}
	if (*block < size)
		return SEALED_SWEEP_GOES_ON;
	return planner->evacuating ? make_room(planner, true) :
				     end_sweep(planner);
}

u64 sealed_sweep_position(const struct sealed_planner *planner)
{
	return planner->position;
}

u64 sealed_sweep_left(const struct sealed_planner *planner)
{
	return planner->left;
}
