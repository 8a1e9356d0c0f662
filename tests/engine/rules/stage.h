/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A simulated volume that a scene drives step by step. Every check of the
 * simulator applies, with a crash at each change to the disk or the anchor, so
 * a scene only has to lead the engine to where its rule matters.
 */
#ifndef RULES_STAGE_H
#define RULES_STAGE_H

#include "tests/engine/sim/audit.h"
#include "tests/engine/sim/calls.h"
#include "tests/engine/sim/recovery.h"

/* Of the default plan. */
#define SIZE 96
#define SPARE 16
#define REQUEST 4

#define ANYWHERE U64_MAX

struct stage {
	/* A scene may change these before begin(), or before an open. */
	struct sim_plan plan;
	struct sealed_limits limits;
	struct sealed_options options;

	struct sim_host host;
	struct sim_mount mount;
	bool stalling;
	enum sim_event stalled_event;
	u64 stalled_address;
	u32 stalled;
};

struct scene {
	const char *name;
	void (*play)(struct stage *stage);
};

/* Each list ends with a NULL name. */
extern const struct scene write_scenes[], journal_scenes[], space_scenes[],
	anchor_scenes[], open_scenes[], guarantee_scenes[], heal_scenes[],
	outage_scenes[], clean_scenes[], carry_scenes[], detach_scenes[],
	rekey_scenes[], scale_scenes[], partial_scenes[];

#define expect(condition) \
	sim_check(condition, "%s:%d: %s", __FILE__, __LINE__, #condition)
#define expect_equal(a, b) check_equal(a, b, __FILE__, __LINE__, #a)
#define must(call) expect_equal(call, 0)
void check_equal(s64 found, s64 wanted, const char *file, int line,
		 const char *what);

void play(const struct scene *scene, u64 seed);

/* A blank disk, with no crashes. */
void set_up(struct stage *stage);
/* Formats, and makes the mount ready for an open. */
void format(struct stage *stage);
/* Formats and opens. */
void begin(struct stage *stage);
/* The same, and fills the volume with one commit by checkpoint. */
void begin_full(struct stage *stage);
/* Cuts the power, and makes the mount ready for an open. */
void restart(struct stage *stage, enum sim_loss loss);
void reopen(struct stage *stage);
/* The host puts this disk in the place of a restarted volume's. */
void swap_disk(struct stage *stage, struct sealed_disk *disk);
/* Opens and closes another guest's volume on @disk, which is then destroyed. */
int visit(struct stage *stage, struct sealed_disk *disk, bool read_only);

/* Lets every task do all that it can. */
void settle(void);
/* Holds up each such event that starts at @address, until proceed(). */
void stall(struct stage *stage, enum sim_event event, u64 address);
void proceed(struct stage *stage);

/* In requests of REQUEST blocks. */
int write_range(struct sim_mount *mount, u64 block, u64 count);
/* Random requests within the first @blocks. */
int scribble(struct sim_mount *mount, u64 blocks, u64 requests);
void commit_range(struct stage *stage, u64 block, u64 count);
u32 version_at(struct stage *stage, u64 block);
u64 counted(struct stage *stage, enum sealed_counter counter);
u64 label_address(struct stage *stage);
/* Where a new volume puts the first cluster that is written whole. */
u64 first_cluster(const struct stage *stage);
/* Checks many crashes at this instant. */
void expect_survival(struct stage *stage);

/* A call in a fibre of its own, which has got as far as it can on return. */
struct job {
	struct sim_mount *mount;
	int (*call)(struct sim_mount *mount, u64 first, u64 second);
	u64 first, second;
	bool done;
	int error;
};

void start(struct job *job, struct stage *stage,
	   int (*call)(struct sim_mount *, u64, u64), u64 first, u64 second);
void start_flush(struct job *job, struct stage *stage);
int finish(struct job *job);

#endif
