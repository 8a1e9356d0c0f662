/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A host has what outlasts a power cut: a volume's disk, its anchor, and the
 * model that judges both. A mount is one guest that has the volume open.
 */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include "model.h"
#include "network.h"
#include "sealed/volume.h"

struct sim_plan {
	struct sealed_geometry geometry;
	struct sealed_sizing sizing;
	u64 disk_blocks;
	u64 max_disk_blocks; /* 0 if the disk never grows */
};

struct sim_host {
	u8 key[SEALED_KEY_BYTES]; /* the one that the anchor knows */
	u8 header_key[SEALED_KEY_BYTES]; /* ahead of that, as a change begins */
	struct sealed_header header;
	struct sealed_sizing sizing; /* at format */
	struct sealed_disk *disk;
	struct sim_anchor anchor;
	struct model model;
	/* As last acknowledged, and as last asked for. */
	struct sealed_shape shape, next_shape;
	u64 forced_commits; /* before the model's base */
	/* It has lied or tampered, so a refusal is as good as the right answer. */
	bool dishonest;
	/* One block has gone bad that the volume must be able to do without. */
	bool rotten;
	/* Of checking, at a change to disk or anchor, what a crash would leave. */
	u32 crash_odds;
};

struct sim_mount {
	struct sim_host *host;
	struct sim_guest guest;
	struct sealed_link link;
	struct sealed_config config;
	struct sealed_volume *volume;
	struct sealed_commit_info opened;
	bool has_holder; /* as a filesystem would be */
	bool writes_in_part; /* now and then */
	/* Optional: sees each event after the mount's own checks. */
	struct sim_observer observer;

	/* What the workload has done, which excuses some errors or bans I/O. */
	bool stopped, held, paused, interrupted, timeouts, forcing;
	bool reshaping; /* a resize or an upgrade has failed, and may yet commit */
	u32 atomic_edges; /* odd from the call of begin to the return of end */
	struct sealed_register
		departed; /* these two are from the last detach */
	u32 ticket;
	u64 errors_at_open;
	u64 corruption_notices, no_space_notices;
};

/* A blank disk, and an anchor that has not heard of it. */
void sim_host_init(struct sim_host *host, const struct sim_plan *plan);
/* Shares the model, which must not change while the copy lives. */
void sim_host_copy(struct sim_host *copy, const struct sim_host *host,
		   enum sim_loss loss);
void sim_host_destroy(struct sim_host *host);
/* Both copies, durably. */
void sim_write_header(struct sim_host *host);
/* Formats, writes the header and enrolls. */
int sim_format(struct sim_mount *mount);
/* What sealedctl's restore does to the anchor, or a backup of its store. */
void sim_set_anchor(struct sim_host *host, const struct sealed_register *value);

/* The least limits and no faults, until the caller changes them. */
void sim_mount_init(struct sim_mount *mount, struct sim_host *host);
/* Makes the calling fibre one of the mount's guest. */
struct sealed_volume *sim_enter(struct sim_mount *mount);
/* Whether G3 lets this mount commit with no flush. */
bool sim_may_force(const struct sim_mount *mount, enum sealed_policy policy);
bool sim_is_network_error(const struct sim_mount *mount, int error);
/* Only opens: see sim_open() in recovery.h. */
int sim_mount_open(struct sim_mount *mount);
void sim_close(struct sim_mount *mount);
void sim_power_cut(struct sim_mount *mount, enum sim_loss loss);
struct sealed_status sim_status(struct sim_mount *mount);

#endif
