/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The serving loop of a daemon in the flush path, on one thread.
 *
 * It gathers every whole request that has arrived, at most one for each
 * connection, hands them over together, and then sends the replies. Requests
 * that arrive meanwhile wait in their sockets and form the next batch.
 * daemon_queue.h says which of them have to wait longer.
 *
 * Parcels may come before any request, and follow any reply. daemon_hold.h bounds
 * their memory.
 */
#ifndef SEALED_DAEMON_H
#define SEALED_DAEMON_H

#include "sealed/anchor.h"

struct event_base;
struct sealed_caller;
struct sealed_server;

/* A request's first four bytes choose its protocol, which fixes its size. */
struct sealed_framing {
	char magic[4];
	size_t request_bytes;
	size_t reply_bytes;
};

struct sealed_call {
	const struct sealed_framing *framing;
	/* Both are aligned for any type. The reply starts as zeros. */
	const void *request;
	void *reply;
	const char *peer;
	/* Those that came before the request. */
	const struct sealed_parcel *parcels;
	unsigned int parcel_count;
	/* How many follow the reply. serve() may take them back by zeroing it. */
	unsigned int enclosed;
	struct sealed_caller *caller;
	/* Set by serve(), if answering it has made a new seat. */
	bool earned_seat;
};

/* The right of one connection to go first. It starts as zeros. */
struct sealed_seat {
	struct sealed_caller *holder;
};

struct sealed_server_config {
	/* Ends with NULL, and outlives the server. */
	const struct sealed_framing *const *framings;
	/* Fills in every reply. It may block. */
	void (*serve)(void *context, struct sealed_call *calls, size_t count);
	/*
	 * The seat that @call proves a right to, or NULL. It must be quick, and
	 * seats must outlive the server. @held is the connection's own, or NULL.
	 * Without this, every connection that sends a request has a seat.
	 */
	struct sealed_seat *(*identify)(void *context,
					const struct sealed_call *call,
					const struct sealed_seat *held);
	void *context;
	/* 0 means the default. */
	unsigned int max_connections;
	unsigned int idle_seconds;
};

#define SEALED_DEFAULT_MAX_CONNECTIONS 16384
#define SEALED_DEFAULT_IDLE_SECONDS 300

struct sealed_server_stats {
	u64 connections;
	/* Requests that had to wait in line. */
	u64 stranger_requests;
	/* In connections' memory. */
	u64 held_parcels;
	/* Connections that we closed, by cause. */
	u64 over_limit;
	u64 over_memory;
	u64 idle;
	u64 half_message;
	u64 garbage;
	u64 not_reading;
};

/* One line on standard error, after the program's name. */
__printf(1, 2) void sealed_daemon_log(const char *format, ...);
/* For lines that strangers can cause: at most 20 a second. */
__printf(1, 2) void sealed_daemon_log_limited(const char *format, ...);

/* Monotonic. */
u64 sealed_daemon_clock_us(void);

/*
 * Keeps secrets out of core dumps, locks memory and marks the process an I/O
 * flusher. What the process has no privilege for is logged and left out.
 */
void sealed_daemon_protect(void);

/* These log their failures. */
struct sealed_server *
sealed_server_create(const struct sealed_server_config *config);
int sealed_server_listen(struct sealed_server *server, const char *address);
/* Returns 0 after SIGTERM or SIGINT. */
int sealed_server_run(struct sealed_server *server);
/* Accepts NULL. Removes its Unix sockets. */
void sealed_server_destroy(struct sealed_server *server);

/*
 * For serve(): room for @count parcels, at least 1, that will follow the reply.
 * They replace those that came with the call. NULL if memory is short.
 */
struct sealed_parcel *sealed_call_enclose(struct sealed_call *call,
					  unsigned int count);

/* For the caller's own timers and listeners. */
struct event_base *sealed_server_events(struct sealed_server *server);
const struct sealed_server_stats *
sealed_server_stats(const struct sealed_server *server);

#endif
