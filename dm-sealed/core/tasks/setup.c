// SPDX-License-Identifier: GPL-2.0-or-later
#include "setup.h"

#include "admit.h"
#include "apply.h"
#include "clean.h"
#include "commit.h"
#include "copy.h"
#include "limits.h"
#include "readers.h"
#include "writeback.h"

int sealed_setup_create(const struct sealed_config *config,
			const struct sealed_header *header,
			struct sealed_volume **result)
{
	struct sealed_volume *volume = sealed_alloc(sizeof(*volume));
	struct sealed_shared *shared;
	int error = -ENOMEM;

	if (!volume)
		return error;
	shared = &volume->shared;
	shared->name = config->name;
	shared->disk = config->disk;
	shared->geometry = header->geometry;
	shared->read_only = config->read_only;
	shared->ephemeral = config->ephemeral;
	shared->options = config->options;
	shared->state_reason = "";
	shared->memory_bytes = sizeof(*volume);
	sealed_stripes_init(shared);
	mutex_init(&shared->mutex);
	init_waitqueue_head(&shared->room);
	init_waitqueue_head(&shared->progress);
	init_waitqueue_head(&shared->nodes);

	shared->scheduler = sealed_scheduler_create(shared);
	shared->flushes = sealed_flushes_create(shared);
	if (shared->scheduler && shared->flushes)
		error = sealed_keys_init(&shared->keys, header, config->key);
	if (!error)
		error = sealed_client_create(
			shared, config->expect ? NULL : config->link,
			config->key, header->uuid, &volume->client);
	if (error) {
		sealed_setup_destroy(volume);
		return error;
	}
	*result = volume;
	return 0;
}

int sealed_setup_reserve(struct sealed_volume *volume,
			 u64 disk_blocks) __drops_mutex
{
	u32 groups = sealed_group_count(&volume->shared.geometry, disk_blocks);
	int error = sealed_space_reserve(volume->space, groups);

	if (!error)
		error = sealed_map_reserve(volume->map, groups);
	return error ?: sealed_trim_reserve(volume->trim, groups);
}

/* From here on, nothing fails but for lack of memory. */
static bool create_space(struct sealed_volume *volume,
			 const struct sealed_label *label, u32 window)
{
	u64 disk_blocks = label->info.shape.disk_blocks;
	struct sealed_shared *shared = &volume->shared;
	int error;

	volume->space = sealed_space_create(shared, &label->roots);
	volume->map = sealed_map_create(shared, volume->space, volume->tree,
					volume->commits, window);
	volume->census = sealed_census_create(shared, volume->space);
	volume->trim = sealed_trim_create(shared, volume->space);
	if (!volume->space || !volume->map || !volume->census || !volume->trim)
		return false;

	sealed_lock(shared);
	error = sealed_setup_reserve(volume, disk_blocks);
	if (!error)
		sealed_space_grow(volume->space, disk_blocks);
	sealed_unlock(shared);
	if (error)
		return false;

	for (int region = 0; region < SEALED_REGIONS; region++) {
		volume->allocators[region] = sealed_allocator_create(
			shared, volume->space, volume->map, region,
			region == SEALED_REGION_DATA ? label->cursor : 0);
		if (!volume->allocators[region])
			return false;
	}
	return true;
}

static bool create_editor(struct sealed_volume *volume, u32 cache_blocks)
{
	struct sealed_shared *shared = &volume->shared;
	u32 window = sealed_tree_window(cache_blocks);
	struct sealed_editor_parts parts = {
		.tree = volume->tree,
		.commits = volume->commits,
		.space = volume->space,
		.map = volume->map,
		.census = volume->census,
		.allocator = volume->allocators[SEALED_REGION_NODES],
		.writer = sealed_node_writer_create(shared, volume->unflushed,
						    window),
	};

	volume->node_writer = parts.writer;
	volume->editor = sealed_editor_create(shared, &parts, cache_blocks);
	volume->read_ahead =
		sealed_read_ahead_create(shared, volume->tree, window);
	return volume->node_writer && volume->editor && volume->read_ahead;
}

static bool create_for_writing(struct sealed_volume *volume,
			       const struct sealed_limits *limits,
			       const struct sealed_label *label,
			       const struct sealed_pointer *pointer)
{
	struct sealed_shared *shared = &volume->shared;

	if (!create_space(volume, label,
			  sealed_tree_window(limits->cache_blocks)))
		return false;
	volume->staging = sealed_staging_create(shared, volume->space,
						limits->staging_blocks);
	volume->journal = sealed_journal_create(shared, label, pointer,
						sealed_limits_moves(limits));
	volume->checkpoints = sealed_checkpoints_create(shared, label);
	volume->strays = sealed_strays_create(shared, limits->queue_entries,
					      label->strays);
	volume->placement = sealed_placement_create(
		shared, volume->space, volume->allocators[SEALED_REGION_DATA],
		volume->strays);
	volume->moves = sealed_moves_create(shared, volume->space,
					    sealed_limits_moves(limits));
	volume->claims = sealed_claims_create(shared);
	if (!volume->staging || !volume->journal || !volume->checkpoints ||
	    !volume->strays || !volume->placement || !volume->moves ||
	    !volume->claims)
		return false;
	volume->unflushed = sealed_unflushed_create(shared, volume->staging,
						    volume->journal);
	return volume->unflushed && create_editor(volume, limits->cache_blocks);
}

static bool create_for_reading(struct sealed_volume *volume,
			       const struct sealed_limits *limits,
			       const struct sealed_label *label)
{
	struct sealed_shared *shared = &volume->shared;

	volume->commits = sealed_commits_create(shared, label);
	volume->queue = sealed_queue_create(shared, limits->queue_entries,
					    limits->discard_ranges);
	volume->tree = sealed_tree_create(shared, &label->roots.tree, limits);
	volume->readers = sealed_readers_create(volume, limits->readers);
	volume->admission = sealed_admission_create(shared);
	return volume->commits && volume->queue && volume->tree &&
	       volume->readers && volume->admission;
}

static bool add_task(struct sealed_volume *volume,
		     const struct sealed_task_type *type, void *task)
{
	return task &&
	       !sealed_scheduler_add(volume->shared.scheduler, type, task);
}

static bool create_tasks(struct sealed_volume *volume,
			 const struct sealed_limits *limits)
{
	volume->commit = sealed_commit_create(volume);
	if (!add_task(volume, &sealed_commit_type, volume->commit))
		return false;
	if (volume->shared.read_only)
		return true;

	volume->apply = sealed_apply_create(volume, limits);
	if (!add_task(volume, &sealed_apply_type, volume->apply))
		return false;
	/* Two, so that the disk has the next request before it ends one. */
	for (u32 i = 0; i < ARRAY_SIZE(volume->writeback); i++) {
		volume->writeback[i] = sealed_writeback_create(volume);
		if (!add_task(volume, &sealed_writeback_type,
			      volume->writeback[i]))
			return false;
	}
	volume->clean = sealed_clean_create(volume, limits);
	return add_task(volume, &sealed_clean_type, volume->clean) &&
	       add_task(volume, &sealed_check_type,
			sealed_clean_copier(volume->clean));
}

int sealed_setup_complete(struct sealed_volume *volume,
			  const struct sealed_limits *wanted,
			  const struct sealed_label *label,
			  const struct sealed_pointer *pointer)
{
	struct sealed_shared *shared = &volume->shared;
	struct sealed_limits limits = *wanted;
	u64 bytes = sealed_limits_fit(&limits, &shared->geometry, label,
				      shared->read_only);

	if (limits.available_bytes && bytes > limits.available_bytes / 8 * 7) {
		sealed_log(SEALED_LOG_ERROR, shared->name,
			   "needs %llu MiB of memory, and %llu are available",
			   bytes >> 20, limits.available_bytes >> 20);
		return -ENOMEM;
	}
	if (!create_for_reading(volume, &limits, label))
		return -ENOMEM;
	if (!shared->read_only &&
	    !create_for_writing(volume, &limits, label, pointer))
		return -ENOMEM;
	return create_tasks(volume, &limits) ? 0 : -ENOMEM;
}

void sealed_setup_destroy(struct sealed_volume *volume)
{
	/* First, since the tasks use all the rest. */
	sealed_scheduler_destroy(volume->shared.scheduler);

	sealed_clean_destroy(volume->clean);
	sealed_apply_destroy(volume->apply);
	for (u32 i = 0; i < ARRAY_SIZE(volume->writeback); i++)
		sealed_writeback_destroy(volume->writeback[i]);
	sealed_commit_destroy(volume->commit);
	sealed_free(volume->admission);
	sealed_free(volume->shared.flushes);
	sealed_readers_destroy(volume->readers);

	sealed_read_ahead_destroy(volume->read_ahead);
	sealed_editor_destroy(volume->editor);
	sealed_unflushed_destroy(volume->unflushed);
	sealed_census_destroy(volume->census);
	sealed_tree_destroy(volume->tree);
	sealed_queue_destroy(volume->queue);
	sealed_free(volume->commits);
	sealed_free(volume->checkpoints);
	sealed_free(volume->claims);
	sealed_journal_destroy(volume->journal);
	sealed_staging_destroy(volume->staging);
	sealed_node_writer_destroy(volume->node_writer);
	for (int region = 0; region < SEALED_REGIONS; region++)
		sealed_free(volume->allocators[region]);
	sealed_moves_destroy(volume->moves);
	sealed_free(volume->placement);
	sealed_free(volume->strays);
	sealed_trim_destroy(volume->trim);
	sealed_map_destroy(volume->map);
	sealed_space_destroy(volume->space);

	sealed_blocks_free(volume->overlay.blocks);
	sealed_client_destroy(volume->client);
	sealed_keys_exit(&volume->shared.keys);
	mutex_destroy(&volume->shared.mutex);
	sealed_free(volume);
}

void sealed_volume_close(struct sealed_volume *volume)
{
	sealed_lock(&volume->shared);
	sealed_stop_for_close(&volume->shared);
	sealed_unlock(&volume->shared);
	sealed_setup_destroy(volume);
}
