// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * load commit ADDRESS ANCHOR.PUB VOLUMES SECONDS
 *	Enrolls that many volumes, each with its own connection, and has each
 *	commit again as soon as it is answered. Every reply is verified.
 * load bare DATABASE SECONDS
 *	The yardstick: durable updates of one row, with the daemon's settings.
 *
 * Both print: updates, seconds, then median and 99th percentile microseconds.
 */
#include <err.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "sealed/anchor_proof.h"
#include "userspace/platform/daemon.h"
#include "userspace/platform/keyfile.h"
#include "userspace/platform/socket.h"

#define MAX_SAMPLES (1 << 22)
#define TIMEOUT_MS 60000

struct volume {
	int socket;
	u8 uuid[SEALED_UUID_BYTES];
	u8 key[SEALED_KEY_BYTES];
	struct sealed_register value;
	struct sealed_anchor_message request;
	u64 sent_us;
};

static u32 samples_us[MAX_SAMPLES];
static size_t updates;

static void must(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s (%d)", what, error);
}

static void count_update(u64 start_us)
{
	samples_us[updates++ % MAX_SAMPLES] =
		sealed_daemon_clock_us() - start_us;
}

static int compare_samples(const void *a, const void *b)
{
	return (int)(*(const u32 *)a - *(const u32 *)b);
}

static void print_result(u64 start_us)
{
	double seconds = (sealed_daemon_clock_us() - start_us) / 1e6;
	size_t count = min_t(size_t, updates, MAX_SAMPLES);

	qsort(samples_us, count, sizeof(*samples_us), compare_samples);
	printf("%zu %f %u %u\n", updates, seconds, samples_us[count / 2],
	       samples_us[count * 99 / 100]);
}

static void send_request(struct volume *volume)
{
	must(sealed_socket_send(volume->socket, &volume->request,
				sizeof(volume->request)),
	     "send");
}

static void begin_enroll(struct volume *volume, const char *address,
			 const u8 *service)
{
	struct sealed_anchor_message *request = &volume->request;

	volume->socket = sealed_socket_connect(address, TIMEOUT_MS);
	must(min_t(int, volume->socket, 0), "connect");
	volume->value.epoch = 1;
	must(sealed_random(volume->uuid, sizeof(volume->uuid)), "draw an id");
	must(sealed_random(volume->key, sizeof(volume->key)), "draw a key");
	must(sealed_anchor_begin(request, volume->uuid, SEALED_ANCHOR_ENROLL,
				 NULL, &volume->value),
	     "make a request");
	must(sealed_envelope_seal(request, service, volume->key), "seal");
	must(sealed_anchor_add_mac(request, volume->key), "authenticate");
	send_request(volume);
}

static void end_enroll(struct volume *volume)
{
	struct sealed_anchor_message reply;

	must(sealed_socket_receive(volume->socket, &reply, sizeof(reply)),
	     "receive");
	must(sealed_anchor_claim(&volume->request, &reply), "enroll");
}

static void begin_commit(struct volume *volume)
{
	struct sealed_register next = volume->value;

	volume->sent_us = sealed_daemon_clock_us();
	next.sequence++;
	next.position++;
	sealed_put64(next.digest, volume->sent_us);
	must(sealed_anchor_build(&volume->request, volume->key, volume->uuid,
				 SEALED_ANCHOR_ADVANCE, &volume->value, &next),
	     "make a request");
	send_request(volume);
}

static void end_commit(struct volume *volume)
{
	struct sealed_anchor_message reply;

	must(sealed_socket_receive(volume->socket, &reply, sizeof(reply)),
	     "receive");
	must(sealed_anchor_check(&volume->request, &reply, volume->key,
				 &volume->value),
	     "commit");
	count_update(volume->sent_us);
}

static void keep_committing(struct volume *volumes, size_t count, u64 length_us)
{
	u64 start_us = sealed_daemon_clock_us();
	int poller = epoll_create1(0);
	struct epoll_event events[64];

	for (size_t i = 0; i < count; i++) {
		struct epoll_event event = { EPOLLIN, { .ptr = &volumes[i] } };

		must(epoll_ctl(poller, EPOLL_CTL_ADD, volumes[i].socket,
			       &event),
		     "poll");
		begin_commit(&volumes[i]);
	}
	while (count) {
		int ready = epoll_wait(poller, events, ARRAY_SIZE(events),
				       TIMEOUT_MS);

		must(ready <= 0, "get an answer");
		for (int i = 0; i < ready; i++) {
			end_commit(events[i].data.ptr);
			if (sealed_daemon_clock_us() - start_us < length_us)
				begin_commit(events[i].data.ptr);
			else
				count--;
		}
	}
	print_result(start_us);
}

static void run_volumes(const char *address, const char *key_file, size_t count,
			u64 length_us)
{
	struct volume *volumes = calloc(count, sizeof(*volumes));
	u8 service[SEALED_PUBLIC_KEY_BYTES];
	struct rlimit files;

	must(!volumes, "allocate");
	must(sealed_public_key_read(key_file, service), "read the public key");
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	for (size_t i = 0; i < count; i++)
		begin_enroll(&volumes[i], address, service);
	for (size_t i = 0; i < count; i++)
		end_enroll(&volumes[i]);
	/* The caller reads the daemon's counters now. */
	puts("enrolled");
	fflush(stdout);
	getchar();
	keep_committing(volumes, count, length_us);
	free(volumes);
}

static void run_bare(const char *path, u64 length_us)
{
	sqlite3_stmt *update;
	sqlite3 *database;
	u64 start_us, now_us;

	must(sqlite3_open(path, &database), "open the database");
	must(sqlite3_exec(
		     database,
		     "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
		     "CREATE TABLE IF NOT EXISTS bare (id PRIMARY KEY, value);"
		     "REPLACE INTO bare VALUES (1, 0)",
		     NULL, NULL, NULL),
	     "make a table");
	must(sqlite3_prepare_v2(database,
				"UPDATE bare SET value = randomblob(136)", -1,
				&update, NULL),
	     "prepare");
	start_us = sealed_daemon_clock_us();
	while ((now_us = sealed_daemon_clock_us()) - start_us < length_us) {
		must(sqlite3_step(update) != SQLITE_DONE, "update");
		sqlite3_reset(update);
		count_update(now_us);
	}
	print_result(start_us);
	sqlite3_finalize(update);
	sqlite3_close(database);
}

int main(int argc, char **argv)
{
	u64 length_us = strtod(argv[argc - 1], NULL) * 1e6;

	if (argc == 6 && !strcmp(argv[1], "commit"))
		run_volumes(argv[2], argv[3], strtoul(argv[4], NULL, 10),
			    length_us);
	else if (argc == 4 && !strcmp(argv[1], "bare"))
		run_bare(argv[2], length_us);
	else
		errx(EXIT_FAILURE, "see the top of bench/anchor/load.c");
	return EXIT_SUCCESS;
}
