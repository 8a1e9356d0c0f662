// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The engine on real threads and a real file, for ThreadSanitizer: fibres only
 * switch at platform calls, so they cannot see a data race.
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "dm-sealed/core/tasks/volume.h"
#include "link.h"
#include "unit.h"
#include "userspace/platform/disk.h"
#include "userspace/platform/log.h"

#define CLIENTS 4
#define CALLS 1500
#define REQUEST_SHIFT 3
#define BLOCKS_EACH 200
#define DISK_BLOCKS 4096

struct call {
	struct sealed_request request;
	u32 versions[1 << REQUEST_SHIFT];
	sem_t done;
	int error;
};

/* Each writes its own blocks alone, so it knows what they hold. */
struct client {
	pthread_t thread;
	u64 first_block;
	u32 versions[BLOCKS_EACH];
	unsigned int random;
};

static struct sealed_volume *volume;
static struct client clients[CLIENTS];
static atomic_int running;

/* cmocka's own assertions work only on its thread. */
#define require(condition) sealed_assert(condition)

static struct call *call_of(struct sealed_request *request)
{
	return container_of(request, struct call, request);
}

static void copy_in(struct sealed_request *request, u32 index, void *data)
{
	memset(data, 0, SEALED_BLOCK_BYTES);
	sealed_put32(data, call_of(request)->versions[index]);
}

static void copy_out(struct sealed_request *request, u32 index, void *data)
{
	call_of(request)->versions[index] = data ? sealed_get32(data) : 0;
}

static void finish(struct sealed_request *request, int error)
{
	call_of(request)->error = error;
	sem_post(&call_of(request)->done);
}

static void call_and_wait(struct call *call,
			  void (*start)(struct sealed_volume *,
					struct sealed_request *))
{
	call->request.copy = copy_out;
	call->request.done = finish;
	sem_init(&call->done, 0, 0);
	start(volume, &call->request);
	sem_wait(&call->done);
	sem_destroy(&call->done);
	require(!call->error);
}

static void check_blocks(struct client *client, u64 offset, u64 count)
{
	struct call call = { .request = { .block = client->first_block + offset,
					  .count = count } };

	call_and_wait(&call, sealed_volume_read);
	require(!memcmp(call.versions, client->versions + offset,
			count * sizeof(u32)));
}

static void make_call(struct client *client, u32 version)
{
	u64 count = 1 + rand_r(&client->random) % (1 << REQUEST_SHIFT);
	u64 offset = rand_r(&client->random) % (BLOCKS_EACH - count + 1);
	u64 block = client->first_block + offset;
	struct call call = {
		.request = { .block = block, .count = count, .copy = copy_in }
	};
	u32 choice = rand_r(&client->random) % 64;

	if (choice % 16 == 1)
		sealed_cache_shrink(sealed_tree_cache(volume->tree), count);
	if (!choice) {
		call_and_wait(&call, sealed_volume_flush);
	} else if (choice < 4) {
		require(!sealed_volume_discard(volume, block, count));
		memset(client->versions + offset, 0, count * sizeof(u32));
	} else if (choice < 16) {
		check_blocks(client, offset, count);
	} else if (choice < 24) {
		/* Races with its owner's writes. */
		call.request.block =
			(block + BLOCKS_EACH) % ((CLIENTS - 1) * BLOCKS_EACH);
		call_and_wait(&call, sealed_volume_read);
	} else {
		for (u64 i = 0; i < count; i++)
			call.versions[i] = client->versions[offset + i] =
				version;
		require(!sealed_volume_write(volume, &call.request));
	}
}

static void *run_client(void *argument)
{
	for (u32 version = 1; version <= CALLS; version++)
		make_call(argument, version);
	running--;
	return NULL;
}

static void walk_volume(void)
{
	struct sealed_extent extent;
	struct sealed_walk_report findings;
	struct sealed_walk *walk;

	require(!sealed_walk_start(volume, true, &walk));
	while (sealed_walk_next(walk, &extent) > 0)
		require(!extent.error);
	require(!sealed_walk_finish(walk, &findings));
	require(!findings.damaged && !findings.unreadable);
	sealed_walk_end(walk);
}

static void operate(const struct sealed_options *options)
{
	struct sealed_register evidence;
	struct sealed_status status;
	u8 mac[SEALED_DIGEST_BYTES];

	require(!sealed_volume_atomic_begin(volume, 0));
	walk_volume();
	require(!sealed_volume_atomic_end(volume, 0));
	require(!sealed_volume_hold(volume, 0, &evidence, mac));
	sealed_volume_status(volume, &status);
	sealed_volume_release(volume);
	sealed_volume_pause(volume);
	sealed_volume_set_options(volume, options);
	sealed_volume_resume(volume);
	require(!sealed_volume_resize(volume, NULL, 0));
	usleep(20000);
}

/* Its end may fall before the close or after the next open. */
static void start_rekey(struct sealed_config *config)
{
	static const u8 key[SEALED_KEY_BYTES] = "another test fixture";
	static struct sealed_header header;
	u8 mac[SEALED_DIGEST_BYTES];
	struct sealed_register value;
	u32 ticket;

	header = *config->header;
	require(!sealed_header_set_old_key(&header, key, config->key));
	config->header = &header;
	config->key = key;
	require(!sealed_volume_detach(volume, false, 0, &value, &ticket, mac));
	value.epoch++;
	link_enroll(config->link, key, header.uuid, &value);
	require(!sealed_volume_rekey(volume, key, 0));
}

static void race_clients(struct sealed_config *config)
{
	assert_int_equal(sealed_volume_open(config, &volume), 0);
	running = CLIENTS;
	for (u32 i = 0; i < CLIENTS; i++) {
		clients[i] = (struct client){ .first_block = i * BLOCKS_EACH,
					      .random = i };
		pthread_create(&clients[i].thread, NULL, run_client,
			       &clients[i]);
	}
	operate(&config->options);
	start_rekey(config);
	while (running)
		operate(&config->options);
	for (u32 i = 0; i < CLIENTS; i++)
		pthread_join(clients[i].thread, NULL);
	assert_int_equal(sealed_volume_commit(volume, SEALED_REASON_CLOSE, 0),
			 0);
	sealed_volume_close(volume);

	assert_int_equal(sealed_volume_open(config, &volume), 0);
	for (u32 i = 0; i < CLIENTS; i++)
		for (u64 offset = 0; offset < BLOCKS_EACH; offset++)
			check_blocks(&clients[i], offset, 1);
	sealed_volume_close(volume);
}

static void run_on_new_volume(u8 ring_shift, const struct sealed_limits *limits)
{
	static const u8 key[SEALED_KEY_BYTES] = "a test fixture";
	static const struct sealed_sizing sizing = { SEALED_SPARE_PERCENT, 100,
						     SEALED_POLICY_FAIL,
						     SEALED_FEATURE_TWINS };
	struct sealed_header header = {
		.version = SEALED_FORMAT_VERSION,
		.geometry = { ring_shift, 10, 4, REQUEST_SHIFT, 40 },
	};
	struct sealed_link link;
	struct sealed_config config = {
		.name = "volume",
		.link = &link,
		.key = key,
		.header = &header,
		.options = { true, 0, 1 },
		.limits = *limits,
	};
	int fd = memfd_create("volume", 0);
	struct sealed_commit_info info;
	char path[32];

	assert_int_equal(ftruncate(fd, DISK_BLOCKS * SEALED_BLOCK_BYTES), 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(sealed_disk_open(path, true, &config.disk), 0);
	assert_int_equal(sealed_volume_format(config.disk, &header, key,
					      &sizing, &info),
			 0);
	link_enroll(&link, key, header.uuid, &info.id);
	race_clients(&config);
	sealed_disk_close(config.disk);
	close(fd);
}

static void threads_with_the_least_limits(void **state)
{
	run_on_new_volume(3, &(struct sealed_limits){ 1, 1, 1, 1, 1, 0, 32 });
}

static void threads_with_the_default_limits(void **state)
{
	run_on_new_volume(7, &(struct sealed_limits){ 0 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_with_the_least_limits),
		cmocka_unit_test(threads_with_the_default_limits),
	};

	sealed_log_set_level(SEALED_LOG_WARNING);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
