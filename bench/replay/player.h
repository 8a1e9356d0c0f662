/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps requests in flight on a device. One that overlaps an earlier write, or
 * a write that overlaps anything, waits for it: the result is that of running
 * them in order, at any depth.
 */
#ifndef REPLAY_PLAYER_H
#define REPLAY_PLAYER_H

#include "trace.h"

#define MAX_DEPTH 256

struct player;

/* Called for each read as it ends, before any later write to it starts. */
typedef void player_check(void *context, struct request request,
			  const char *data);

struct player *player_open(const char *path, bool write, unsigned int depth,
			   player_check *check, void *context);
void player_close(struct player *player);
uint64_t player_device_bytes(const struct player *player);
/* Waits until @request may start. Returns the buffer that it will use. */
char *player_prepare(struct player *player, struct request request);
/* Starts the prepared request. */
void player_submit(struct player *player);
void player_drain(struct player *player);
/* Covers all that was submitted. */
void player_flush(struct player *player);

#endif
