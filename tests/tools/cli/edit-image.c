// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Gives an image the history that only a mapping, a later release or a hostile
 * host could: edit-image IMAGE KEY-FILE ANCHOR STEP...
 *
 *   write:BLOCK:COUNT:BYTE   discard:BLOCK:COUNT   commit   scrub   resize
 *   defrag, which prints how many blocks it moved
 *   small-queue, as the first step: a large commit then goes into the tree
 *   unfinished   feature   slot-memory:KIB
 *
 * It ends as a crash does, without committing.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "sealed/volume.h"
#include "userspace/libsealed/file.h"
#include "userspace/libsealed/header.h"
#include "userspace/platform/disk.h"
#include "userspace/platform/socket.h"

static struct sealed_unlocked unlocked;
static struct sealed_config config = { .name = "edit-image" };
static u8 fill_byte;

static void must(s64 result, const char *what)
{
	if (result < 0)
		errx(1, "%s: %s", what, strerror(-result));
}

static void unlock(const char *image, const char *key_file)
{
	static struct sealed_header_copies copies;
	struct sealed_secret secret;
	s64 size = sealed_read_file(key_file, 4096, (char **)&secret.bytes);

	must(size, key_file);
	secret.size = size;
	must(sealed_disk_open(image, true, &config.disk), image);
	must(sealed_header_load(sealed_disk_fd(config.disk), &copies), image);
	must(sealed_header_peek(&copies, &unlocked.header), image);
	memcpy(config.uuid, unlocked.header.uuid, sizeof(config.uuid));
	must(sealed_header_unlock(&copies, config.uuid, &secret,
				  SEALED_ANY_SLOT, &unlocked),
	     image);
	free(secret.bytes);
	config.key = unlocked.key;
}

static struct sealed_volume *volume(void)
{
	static struct sealed_volume *opened;

	if (!opened)
		must(sealed_volume_open(&config, &opened), "open");
	return opened;
}

static void fill(struct sealed_request *request, u32 index, void *data)
{
	memset(data, fill_byte, SEALED_BLOCK_BYTES);
}

static u64 next_number(char **text)
{
	if (!*text)
		errx(1, "a step lacks a number");
	return strtoull(strsep(text, ":"), NULL, 0);
}

static void write_blocks(char *numbers)
{
	u64 block = next_number(&numbers), end = block + next_number(&numbers);

	fill_byte = next_number(&numbers);
	for (; block < end; block++) {
		struct sealed_request request = { .block = block,
						  .count = 1,
						  .copy = fill };

		must(sealed_volume_write(volume(), &request), "write");
	}
}

static void discard_blocks(char *numbers)
{
	u64 block = next_number(&numbers), count = next_number(&numbers);

	must(sealed_volume_discard(volume(), block, count), "discard");
}

static void scrub(void)
{
	struct sealed_walk_report report;
	struct sealed_extent extent;
	struct sealed_walk *walk;
	int result;

	must(sealed_walk_start(volume(), true, &walk), "scrub");
	do
		result = sealed_walk_next(walk, &extent) ?:
				 sealed_walk_finish(walk, &report);
	while (result > 0 || result == -EAGAIN);
	must(result, "scrub");
	sealed_walk_end(walk);
}

static void defrag(void)
{
	struct sealed_status status;

	must(sealed_volume_defrag(volume(), 0), "defrag");
	do {
		usleep(10000);
		sealed_volume_status(volume(), &status);
	} while (status.defragging);
	dprintf(STDOUT_FILENO, "%llu\n", status.counters[SEALED_COUNT_MOVED]);
}

static void change_header(const char *step, char *numbers)
{
	if (!strcmp(step, "unfinished"))
		unlocked.header.flags |= SEALED_HEADER_UNFINISHED;
	else if (!strcmp(step, "feature"))
		unlocked.header.features |= BIT_ULL(63);
	else if (!strcmp(step, "slot-memory"))
		sealed_put32(unlocked.header.slots[0] + 4,
			     next_number(&numbers));
	else
		errx(1, "no step is called %s", step);
	must(sealed_header_store(sealed_disk_fd(config.disk), &unlocked), step);
}

int main(int argc, char **argv)
{
	if (argc < 5)
		errx(1, "usage: edit-image IMAGE KEY-FILE ANCHOR STEP...");
	unlock(argv[1], argv[2]);
	must(sealed_link_create(argv[3], 60000, &config.link), argv[3]);
	for (int i = 4; i < argc; i++) {
		char *numbers = argv[i], *step = strsep(&numbers, ":");

		if (!strcmp(step, "write"))
			write_blocks(numbers);
		else if (!strcmp(step, "discard"))
			discard_blocks(numbers);
		else if (!strcmp(step, "scrub"))
			scrub();
		else if (!strcmp(step, "defrag"))
			defrag();
		else if (!strcmp(step, "resize"))
			must(sealed_volume_resize(volume(), NULL, 0), step);
		else if (!strcmp(step, "small-queue"))
			config.limits.queue_entries = 1;
		else if (!strcmp(step, "commit"))
			must(sealed_volume_commit(volume(),
						  SEALED_REASON_COMMAND, 0),
			     step);
		else
			change_header(step, numbers);
	}
	_Exit(0);
}
