// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A connection to whichever of several addresses answers.
 */
#include <stdlib.h>
#include <unistd.h>

#include "sealed/crypto.h"
#include "socket.h"

struct sealed_link {
	/* Set for a local link, which never has a socket. */
	void (*serve)(void *context, const void *request, void *reply);
	void *context;
	/* Negative unless connected to the current address. */
	int socket;
	unsigned int timeout_ms;
	unsigned int count;
	unsigned int current;
	const char *addresses[SEALED_MAX_ANCHORS];
	char text[];
};

int sealed_link_create(const char *addresses, unsigned int timeout_ms,
		       struct sealed_link **result)
{
	size_t size = strlen(addresses) + 1;
	u32 draw = 0;
	/* Clients that share a list spread over it. */
	int error = sealed_addresses_check(addresses) ?:
			    sealed_random(&draw, sizeof(draw));
	struct sealed_link *link;

	*result = NULL;
	if (error)
		return error;
	link = calloc(1, sizeof(*link) + size);
	if (!link)
		return -ENOMEM;
	link->socket = -1;
	link->timeout_ms = timeout_ms ?: SEALED_LINK_DEFAULT_TIMEOUT_MS;
	for (char *rest = memcpy(link->text, addresses, size); rest;)
		link->addresses[link->count++] = strsep(&rest, ",");
	link->current = draw % link->count;
	*result = link;
	return 0;
}

int sealed_link_create_local(void (*serve)(void *context, const void *request,
					   void *reply),
			     void *context, struct sealed_link **link)
{
	*link = malloc(sizeof(**link));
	if (!*link)
		return -ENOMEM;
	**link = (struct sealed_link){
		.serve = serve,
		.context = context,
		.socket = -1,
		.count = 1,
	};
	return 0;
}

static void hang_up(struct sealed_link *link)
{
	if (link->socket >= 0)
		close(link->socket);
	link->socket = -1;
}

void sealed_link_destroy(struct sealed_link *link)
{
	if (link)
		hang_up(link);
	free(link);
}

unsigned int sealed_link_addresses(const struct sealed_link *link)
{
	return link->count;
}

void sealed_link_reset(struct sealed_link *link)
{
	hang_up(link);
	link->current = (link->current + 1) % link->count;
}

int sealed_link_call(struct sealed_link *link, const void *request,
		     size_t request_size, void *reply, size_t reply_size)
{
	int error = -EHOSTUNREACH;

	if (link->serve) {
		link->serve(link->context, request, reply);
		return 0;
	}
	for (unsigned int tried = 0; tried < link->count;) {
		bool reused = link->socket >= 0;

		if (!reused)
			link->socket = sealed_socket_connect(
				link->addresses[link->current],
				link->timeout_ms);
		error = link->socket;
		if (error >= 0)
			error = sealed_socket_send(link->socket, request,
						   request_size);
		if (!error)
			error = sealed_socket_receive(link->socket, reply,
						      reply_size);
		if (!error)
			break;
		/* A service that closed an idle connection has not failed. */
		if (reused && error != -ETIMEDOUT) {
			hang_up(link);
		} else {
			sealed_link_reset(link);
			tried++;
		}
	}
	return error;
}

int sealed_link_exchange(struct sealed_link *link, const void *request,
			 void *reply, size_t size)
{
	return sealed_link_call(link, request, size, reply, size);
}

int sealed_link_send(struct sealed_link *link, const void *bytes, size_t size)
{
	int error = sealed_socket_send(link->socket, bytes, size);

	if (error)
		hang_up(link);
	return error;
}

int sealed_link_receive(struct sealed_link *link, void *bytes, size_t size)
{
	int error = sealed_socket_receive(link->socket, bytes, size);

	if (error)
		hang_up(link);
	return error;
}
