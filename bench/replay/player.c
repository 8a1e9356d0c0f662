// SPDX-License-Identifier: GPL-2.0-or-later

#include <err.h>
#include <fcntl.h>
#include <errno.h>
#include <libaio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "player.h"

struct slot {
	struct iocb control;
	struct request request;
	bool busy;
	char *buffer;
	size_t capacity;
};

struct player {
	const char *path;
	int device;
	io_context_t ring;
	player_check *check;
	void *context;
	unsigned int depth, in_flight;
	struct slot *prepared;
	struct slot slots[MAX_DEPTH];
};

struct player *player_open(const char *path, bool write, unsigned int depth,
			   player_check *check, void *context)
{
	struct player *player = allocate(1, sizeof(*player));
	int error;

	player->path = path;
	player->depth = depth;
	player->check = check;
	player->context = context;
	/* O_EXCL refuses a block device that is mounted or mapped. */
	player->device =
		open(path, O_DIRECT | (write ? O_RDWR | O_EXCL : O_RDONLY));
	if (player->device < 0)
		err(EXIT_DEVICE, "cannot open %s for direct I/O", path);
	error = io_setup((int)depth, &player->ring);
	if (error)
		errx(EXIT_DEVICE, "io_setup: %s", strerror(-error));
	return player;
}

void player_close(struct player *player)
{
	io_destroy(player->ring);
	close(player->device);
	for (unsigned int i = 0; i < player->depth; i++)
		free(player->slots[i].buffer);
	free(player);
}

uint64_t player_device_bytes(const struct player *player)
{
	off_t size = lseek(player->device, 0, SEEK_END);

	if (size < 0)
		err(EXIT_DEVICE, "cannot find the size of %s", player->path);
	return size;
}

static void fail(const struct player *player, struct request request,
		 long result)
{
	errx(EXIT_DEVICE, "%s: %s %u bytes at %ju: %s", player->path,
	     request.write ? "writing" : "reading", request.size,
	     (uintmax_t)request.offset,
	     result < 0 ? strerror((int)-result) : "cut short");
}

static void reap(struct player *player)
{
	struct io_event events[MAX_DEPTH];
	int count = io_getevents(player->ring, 1, MAX_DEPTH, events, NULL);

	if (count < 0 && count != -EINTR)
		errx(EXIT_DEVICE, "io_getevents: %s", strerror(-count));
	for (int i = 0; i < count; i++) {
		struct slot *slot = events[i].data;

		if (events[i].res != slot->request.size)
			fail(player, slot->request, (long)events[i].res);
		if (!slot->request.write && player->check)
			player->check(player->context, slot->request,
				      slot->buffer);
		slot->busy = false;
		player->in_flight--;
	}
}

static bool conflict(struct request a, struct request b)
{
	return (a.write || b.write) && a.offset < b.offset + b.size &&
	       b.offset < a.offset + a.size;
}

static struct slot *find_slot(struct player *player, struct request request)
{
	struct slot *idle = NULL;

	for (unsigned int i = 0; i < player->depth; i++) {
		struct slot *slot = &player->slots[i];

		if (!slot->busy)
			idle = idle ?: slot;
		else if (conflict(slot->request, request))
			return NULL;
	}
	return idle;
}

char *player_prepare(struct player *player, struct request request)
{
	struct slot *slot;

	while (!(slot = find_slot(player, request)))
		reap(player);
	if (slot->capacity < request.size) {
		free(slot->buffer);
		slot->capacity = request.size;
		slot->buffer = aligned_alloc(BLOCK_BYTES, request.size);
		if (!slot->buffer)
			err(EXIT_INPUT, "no memory for buffers: lower --depth");
	}
	slot->request = request;
	player->prepared = slot;
	return slot->buffer;
}

void player_submit(struct player *player)
{
	struct slot *slot = player->prepared;
	struct iocb *control = &slot->control;
	int result;

	(slot->request.write ? io_prep_pwrite : io_prep_pread)(
		control, player->device, slot->buffer, slot->request.size,
		(long long)slot->request.offset);
	control->data = slot;
	result = io_submit(player->ring, 1, &control);
	if (result != 1)
		fail(player, slot->request, result);
	slot->busy = true;
	player->in_flight++;
}

void player_drain(struct player *player)
{
	while (player->in_flight)
		reap(player);
}

void player_flush(struct player *player)
{
	player_drain(player);
	if (fdatasync(player->device))
		err(EXIT_DEVICE, "%s: flushing", player->path);
}
