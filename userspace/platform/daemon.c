// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon.h"

#include <event2/event.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "daemon_hold.h"
#include "socket.h"

#define MAGIC_BYTES sizeof(((struct sealed_framing *)NULL)->magic)
#define HALF_MESSAGE_SECONDS 10
/* Descriptors for listeners, stores and the caller's own use. */
#define SPARE_FILES 128
/* So that a flood of connections keeps no request waiting. */
#define ACCEPTS_PER_TURN 16
/* A batch that has so many is served before more cargo is read. */
#define BATCH_PARCELS (SEALED_MAX_HELD_PARCELS / 2)

struct connection {
	struct sealed_server *server;
	struct sealed_caller caller;
	/* For a server that identifies nobody. */
	struct sealed_seat own_seat;
	struct event *event;
	/* NULL unless the socket has taken only part of a reply. */
	struct event *writable;
	int socket;
	/* When it connected, was last answered, or began its request. */
	u64 since_tick;
	/* NULL, as is @request, until a request's magic has arrived. */
	const struct sealed_framing *framing;
	char magic[MAGIC_BYTES];
	/* The reply follows it, in one allocation. */
	u8 *request;
	/* Of the frame that is arriving, and of the parcels after a reply. */
	size_t received, sent;
	struct sealed_hold hold;
	bool is_in_parcel;
	char peer[SEALED_ADDRESS_TEXT_BYTES];
};

struct listener {
	struct list_head link;
	struct sealed_server *server;
	struct event *event;
	char address[];
};

struct sealed_server {
	struct sealed_server_config config;
	struct sealed_server_stats stats;
	struct event_base *base;
	struct event *terminate, *interrupt, *clock, *turn;
	/* Seconds spent listening: a stalled store makes no client idle. */
	u64 tick;
	bool stopping;
	struct list_head listeners;
	struct sealed_queue queue;
	struct sealed_holds holds;
	/* The next batch, with room for every connection. */
	struct sealed_call *calls;
	size_t count, batch_parcels;
};

static struct connection *connection_of(const struct sealed_call *call)
{
	return container_of(call->caller, struct connection, caller);
}

static bool is_in_message(const struct connection *connection)
{
	return connection->received || connection->hold.count;
}

static int hold_parcels(struct connection *connection, unsigned int count)
{
	struct sealed_server *server = connection->server;
	int error =
		sealed_hold_resize(&server->holds, &connection->hold, count);

	server->stats.held_parcels = server->holds.parcels;
	return error;
}

static void free_event(struct event *event)
{
	if (event)
		event_free(event);
}

static bool awaits_reply(const struct connection *connection)
{
	return connection->framing &&
	       connection->received == connection->framing->request_bytes;
}

static void disconnect(struct connection *connection)
{
	connection->server->stats.connections--;
	sealed_queue_remove(&connection->caller);
	hold_parcels(connection, 0);
	free_event(connection->event);
	free_event(connection->writable);
	close(connection->socket);
	free(connection->request);
	free(connection);
}

static void refuse(struct connection *connection, u64 *counter,
		   const char *reason)
{
	sealed_daemon_log_limited("closed the connection from %s: %s",
				  connection->peer, reason);
	++*counter;
	disconnect(connection);
}

static void refuse_parcels(struct connection *connection)
{
	refuse(connection, &connection->server->stats.over_memory,
	       "too many parcels are on their way");
}

/* May close other connections, but none that is in the batch. */
static bool make_room(struct connection *connection, unsigned int count)
{
	struct sealed_holds *holds = &connection->server->holds;
	struct sealed_hold *hold = &connection->hold, *other;

	while ((other = sealed_hold_in_way(holds, hold, count))) {
		if (other == hold)
			return false;
		refuse_parcels(container_of(other, struct connection, hold));
	}
	return !hold_parcels(connection, count);
}

struct sealed_parcel *sealed_call_enclose(struct sealed_call *call,
					  unsigned int count)
{
	struct connection *connection = connection_of(call);

	call->parcels = NULL;
	call->parcel_count = 0;
	call->enclosed = make_room(connection, count) ? count : 0;
	return call->enclosed ? connection->hold.parcels : NULL;
}

static size_t reply_offset(const struct sealed_framing *framing)
{
	return DIV_ROUND_UP(framing->request_bytes, sizeof(max_align_t)) *
	       sizeof(max_align_t);
}

static bool choose_framing(struct connection *connection)
{
	const struct sealed_framing *const *each;

	for (each = connection->server->config.framings; *each; each++) {
		if (memcmp((*each)->magic, connection->magic, MAGIC_BYTES) != 0)
			continue;
		connection->request =
			calloc(1, reply_offset(*each) + (*each)->reply_bytes);
		if (!connection->request)
			return false;
		memcpy(connection->request, connection->magic, MAGIC_BYTES);
		connection->framing = *each;
		return true;
	}
	return false;
}

/* Whether all @size bytes are there. If not, @connection may be gone. */
static bool receive(struct connection *connection, void *buffer, size_t size)
{
	struct sealed_server *server = connection->server;
	ssize_t got = recv(connection->socket, buffer + connection->received,
			   size - connection->received, 0);

	if (got > 0) {
		if (!is_in_message(connection))
			connection->since_tick = server->tick;
		connection->received += got;
		return connection->received == size;
	}
	if (got && (errno == EAGAIN || errno == EINTR))
		return false;
	if (is_in_message(connection))
		refuse(connection, &server->stats.half_message,
		       "it ended in the middle of a message");
	else
		disconnect(connection);
	return false;
}

static struct sealed_call call_of(struct connection *connection)
{
	return (struct sealed_call){
		.framing = connection->framing,
		.request = connection->request,
		.reply =
			connection->request + reply_offset(connection->framing),
		.peer = connection->peer,
		.parcels = connection->hold.parcels,
		.parcel_count = connection->hold.count,
		.caller = &connection->caller,
	};
}

static void add_to_batch(struct connection *connection)
{
	struct sealed_server *server = connection->server;

	sealed_hold_set_loose(&server->holds, &connection->hold, false);
	server->batch_parcels += connection->hold.count;
	server->calls[server->count++] = call_of(connection);
}

static void take_request(struct connection *connection)
{
	struct sealed_server *server = connection->server;
	const struct sealed_server_config *config = &server->config;
	struct sealed_caller *caller = &connection->caller;
	struct sealed_seat *seat = &connection->own_seat;
	struct sealed_call call = call_of(connection);

	if (config->identify)
		seat = config->identify(config->context, &call, caller->seat);
	if (sealed_queue_enter(&server->queue, caller, seat)) {
		add_to_batch(connection);
		return;
	}
	server->stats.stranger_requests++;
	/* Whatever else it sends would wake the loop again and again. */
	event_del(connection->event);
}

/* These three return false if that is all for now. @connection may be gone. */

static bool begin_parcel(struct connection *connection)
{
	struct sealed_server *server = connection->server;
	struct sealed_hold *hold = &connection->hold;

	if (hold->count == SEALED_MAX_PARCELS) {
		refuse(connection, &server->stats.garbage,
		       "it sent more parcels than a commit may have");
		return false;
	}
	if (!make_room(connection, hold->count + 1)) {
		refuse_parcels(connection);
		return false;
	}
	sealed_hold_set_loose(&server->holds, hold, true);
	memcpy(hold->parcels[hold->count - 1].magic, connection->magic,
	       MAGIC_BYTES);
	connection->is_in_parcel = true;
	return true;
}

static bool begin_frame(struct connection *connection)
{
	struct sealed_server *server = connection->server;

	if (connection->received < MAGIC_BYTES &&
	    !receive(connection, connection->magic, MAGIC_BYTES))
		return false;
	if (!memcmp(connection->magic, SEALED_PARCEL_MAGIC, MAGIC_BYTES))
		return (connection->hold.count ||
			server->batch_parcels < BATCH_PARCELS) &&
		       begin_parcel(connection);
	if (choose_framing(connection))
		return true;
	refuse(connection, &server->stats.garbage,
	       "it does not speak the anchor protocol");
	return false;
}

static bool finish_parcel(struct connection *connection)
{
	struct sealed_hold *hold = &connection->hold;

	if (!receive(connection, &hold->parcels[hold->count - 1],
		     sizeof(*hold->parcels)))
		return false;
	connection->is_in_parcel = false;
	connection->received = 0;
	/* R31: a stranger's turn costs about as much as it would with no parcels. */
	return connection->caller.seat;
}

static void on_readable(int socket, short what, void *argument)
{
	struct connection *connection = argument;

	if (awaits_reply(connection))
		return;
	while (!connection->framing)
		if (!(connection->is_in_parcel ? finish_parcel(connection) :
						 begin_frame(connection)))
			return;
	if (receive(connection, connection->request,
		    connection->framing->request_bytes))
		take_request(connection);
}

static void refuse_deaf(struct connection *connection)
{
	refuse(connection, &connection->server->stats.not_reading,
	       "it does not read its replies");
}

static void await_request(struct connection *connection)
{
	free_event(connection->writable);
	connection->writable = NULL;
	hold_parcels(connection, 0);
	free(connection->request);
	connection->request = NULL;
	connection->framing = NULL;
	connection->received = 0;
	if (event_add(connection->event, NULL))
		disconnect(connection);
}

static void on_writable(int socket, short what, void *argument)
{
	struct connection *connection = argument;
	const struct sealed_hold *hold = &connection->hold;
	size_t left = hold->count * sizeof(*hold->parcels) - connection->sent;
	ssize_t sent = send(socket, (u8 *)hold->parcels + connection->sent,
			    left, MSG_NOSIGNAL);

	if (sent == (ssize_t)left)
		await_request(connection);
	else if (sent >= 0)
		connection->sent += sent;
	else if (errno != EAGAIN)
		disconnect(connection);
}

/* A socket's buffer always has room for a reply, but not for its parcels. */
static void send_rest_later(struct connection *connection, size_t sent)
{
	struct sealed_server *server = connection->server;

	connection->sent = sent;
	sealed_hold_set_loose(&server->holds, &connection->hold, true);
	connection->writable = event_new(server->base, connection->socket,
					 EV_WRITE | EV_PERSIST, on_writable,
					 connection);
	if (!connection->writable || event_add(connection->writable, NULL) ||
	    event_del(connection->event))
		disconnect(connection);
}

static void send_reply(const struct sealed_call *call)
{
	struct connection *connection = connection_of(call);
	struct iovec parts[] = {
		{ call->reply, call->framing->reply_bytes },
		{ connection->hold.parcels,
		  call->enclosed * sizeof(struct sealed_parcel) },
	};
	struct msghdr message = { .msg_iov = parts,
				  .msg_iovlen = ARRAY_SIZE(parts) };
	ssize_t sent = sendmsg(connection->socket, &message, MSG_NOSIGNAL);
	ssize_t beyond = sent - parts[0].iov_len;

	connection->since_tick = connection->server->tick;
	sealed_queue_answered(&connection->caller);
	if (beyond == (ssize_t)parts[1].iov_len)
		await_request(connection);
	else if (beyond >= 0)
		send_rest_later(connection, beyond);
	else if (sent >= 0 || errno == EAGAIN)
		refuse_deaf(connection);
	else
		disconnect(connection);
}

static void name_peer(struct connection *connection,
		      const struct sealed_address *peer)
{
	struct ucred process;
	socklen_t process_size = sizeof(process);

	if (peer->storage.ss_family == AF_UNIX &&
	    !getsockopt(connection->socket, SOL_SOCKET, SO_PEERCRED, &process,
			&process_size))
		snprintf(connection->peer, sizeof(connection->peer),
			 "unix:uid=%u,pid=%d", process.uid, process.pid);
	else
		sealed_address_format(peer, connection->peer);
}

static void welcome(struct sealed_server *server, int socket,
		    const struct sealed_address *peer)
{
	struct connection *connection = calloc(1, sizeof(*connection));

	if (!connection) {
		close(socket);
		return;
	}
	connection->server = server;
	connection->socket = socket;
	connection->since_tick = server->tick;
	name_peer(connection, peer);
	sealed_hold_init(&connection->hold, &connection->caller);
	sealed_queue_add(&server->queue, &connection->caller);
	server->stats.connections++;
	connection->event = event_new(server->base, socket,
				      EV_READ | EV_PERSIST, on_readable,
				      connection);
	if (!connection->event || event_add(connection->event, NULL))
		disconnect(connection);
	/* A stranger makes way, so that strangers lock nobody out. */
	else if (server->stats.connections > server->config.max_connections)
		refuse(list_first_entry(&server->queue.strangers,
					struct connection, caller.link),
		       &server->stats.over_limit,
		       "too many connections; see --max-connections");
}

static void on_connecting(int listening, short what, void *argument)
{
	struct listener *listener = argument;

	for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
		struct sealed_address peer = { .size = sizeof(peer.storage) };
		int socket = accept4(listening, (void *)&peer.storage,
				     &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (socket >= 0) {
			welcome(listener->server, socket, &peer);
			continue;
		}
		if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS ||
		    errno == ENOMEM) {
			/* It stays readable, so rest it until the next tick. */
			sealed_daemon_log_limited(
				"cannot accept a connection: %m");
			event_del(listener->event);
		}
		return;
	}
}

static void expire(struct sealed_server *server, struct list_head *list)
{
	struct connection *connection, *next;

	list_for_each_entry_safe(connection, next, list, caller.link) {
		u64 seconds = server->tick - connection->since_tick;
		bool idle = seconds > server->config.idle_seconds;
		bool stalled = idle || seconds > HALF_MESSAGE_SECONDS;

		if (connection->writable && stalled)
			refuse_deaf(connection);
		else if (awaits_reply(connection))
			continue;
		else if (is_in_message(connection) && stalled)
			refuse(connection, &server->stats.half_message,
			       "it stalled in the middle of a message");
		else if (idle)
			refuse(connection, &server->stats.idle,
			       "idle for too long; see --idle-timeout");
	}
}

static void on_tick(int unused, short what, void *argument)
{
	struct sealed_server *server = argument;
	struct listener *listener;

	server->tick++;
	expire(server, &server->queue.strangers);
	expire(server, &server->queue.seated);
	list_for_each_entry(listener, &server->listeners, link)
		event_add(listener->event, NULL);
}

/* Waking the loop is all that it is for. */
static void on_turn(int unused, short what, void *argument)
{
}

static void on_signal(int number, short what, void *argument)
{
	struct sealed_server *server = argument;

	server->stopping = true;
}

static void fit_file_limit(struct sealed_server_config *config)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	if (files.rlim_max >= (u64)config->max_connections + SPARE_FILES)
		return;
	config->max_connections = max_t(s64, files.rlim_max - SPARE_FILES, 1);
	sealed_daemon_log("the limit on open files allows only %u connections",
			  config->max_connections);
}

static bool add_events(struct sealed_server *server)
{
	const struct timeval second = { .tv_sec = 1 };
	struct event_base *base = server->base;

	server->terminate = evsignal_new(base, SIGTERM, on_signal, server);
	server->interrupt = evsignal_new(base, SIGINT, on_signal, server);
	server->clock = event_new(base, -1, EV_PERSIST, on_tick, server);
	server->turn = evtimer_new(base, on_turn, NULL);
	return server->turn && server->terminate &&
	       !event_add(server->terminate, NULL) && server->interrupt &&
	       !event_add(server->interrupt, NULL) && server->clock &&
	       !event_add(server->clock, &second);
}

struct sealed_server *
sealed_server_create(const struct sealed_server_config *wanted)
{
	struct sealed_server *server = calloc(1, sizeof(*server));
	struct sealed_server_config *config;

	if (!server)
		goto fail;
	INIT_LIST_HEAD(&server->listeners);
	INIT_LIST_HEAD(&server->holds.loose);
	sealed_queue_init(&server->queue);
	config = &server->config;
	*config = *wanted;
	if (!config->max_connections)
		config->max_connections = SEALED_DEFAULT_MAX_CONNECTIONS;
	if (!config->idle_seconds)
		config->idle_seconds = SEALED_DEFAULT_IDLE_SECONDS;
	fit_file_limit(config);
	signal(SIGPIPE, SIG_IGN);

	server->calls = calloc(config->max_connections, sizeof(*server->calls));
	server->base = event_base_new();
	if (server->calls && server->base && add_events(server))
		return server;
fail:
	sealed_daemon_log("cannot start serving: %m");
	sealed_server_destroy(server);
	return NULL;
}

int sealed_server_listen(struct sealed_server *server, const char *address)
{
	int socket = sealed_socket_listen(address);
	size_t size = strlen(address) + 1;
	struct listener *listener;

	if (socket < 0) {
		sealed_daemon_log("cannot listen on %s: %s", address,
				  sealed_socket_explain(socket));
		return socket;
	}
	listener = malloc(sizeof(*listener) + size);
	if (listener)
		listener->event = event_new(server->base, socket,
					    EV_READ | EV_PERSIST, on_connecting,
					    listener);
	if (!listener || !listener->event) {
		sealed_daemon_log("cannot listen on %s: %m", address);
		free(listener);
		close(socket);
		return -ENOMEM;
	}
	listener->server = server;
	memcpy(listener->address, address, size);
	list_add_tail(&listener->link, &server->listeners);
	return event_add(listener->event, NULL) ? -ENOMEM : 0;
}

/* Waits for something, then looks again for as long as that finds requests. */
static int gather(struct sealed_server *server)
{
	s64 delay_us = sealed_queue_delay_us(&server->queue);
	const struct timeval delay = { .tv_usec = delay_us };
	int flags = EVLOOP_ONCE | (delay_us ? 0 : EVLOOP_NONBLOCK);
	size_t before;

	if (delay_us > 0 && event_add(server->turn, &delay))
		return -EIO;
	do {
		before = server->count;
		if (event_base_loop(server->base, flags) < 0)
			return -EIO;
		flags = EVLOOP_ONCE | EVLOOP_NONBLOCK;
	} while (server->count > before &&
		 server->count < server->stats.connections);
	return 0;
}

static void serve_batch(struct sealed_server *server)
{
	u64 start_us = sealed_daemon_clock_us();
	struct sealed_caller *stranger;
	unsigned int earned = 0;

	while ((stranger = sealed_queue_admit(&server->queue)))
		add_to_batch(container_of(stranger, struct connection, caller));
	if (!server->count)
		return;
	server->config.serve(server->config.context, server->calls,
			     server->count);
	for (size_t i = 0; i < server->count; i++) {
		earned += server->calls[i].earned_seat;
		send_reply(&server->calls[i]);
	}
	server->count = 0;
	server->batch_parcels = 0;
	sealed_queue_end_batch(&server->queue,
			       sealed_daemon_clock_us() - start_us, earned);
}

int sealed_server_run(struct sealed_server *server)
{
	while (!server->stopping) {
		if (gather(server)) {
			sealed_daemon_log("cannot wait for requests: %m");
			return -EIO;
		}
		serve_batch(server);
	}
	return 0;
}

void sealed_server_destroy(struct sealed_server *server)
{
	struct connection *connection, *next_connection;
	struct listener *listener, *next_listener;

	if (!server)
		return;
	list_splice_tail_init(&server->queue.strangers, &server->queue.seated);
	list_for_each_entry_safe(connection, next_connection,
				 &server->queue.seated, caller.link)
		disconnect(connection);
	list_for_each_entry_safe(listener, next_listener, &server->listeners,
				 link) {
		if (!strncmp(listener->address, "unix:", 5))
			unlink(listener->address + 5);
		event_del(listener->event);
		close(event_get_fd(listener->event));
		event_free(listener->event);
		free(listener);
	}
	free_event(server->turn);
	free_event(server->clock);
	free_event(server->interrupt);
	free_event(server->terminate);
	if (server->base)
		event_base_free(server->base);
	free(server->calls);
	free(server);
}

struct event_base *sealed_server_events(struct sealed_server *server)
{
	return server->base;
}

const struct sealed_server_stats *
sealed_server_stats(const struct sealed_server *server)
{
	return &server->stats;
}
