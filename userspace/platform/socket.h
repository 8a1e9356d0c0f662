/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stream sockets named unix:PATH, tcp:HOST:PORT or vsock:CID:PORT. Calls return
 * a negative errno on failure: -EINVAL for a malformed address, -ENAMETOOLONG
 * for too long a path, -EHOSTUNREACH for a name that does not resolve.
 */
#ifndef SEALED_SOCKET_H
#define SEALED_SOCKET_H

#include <sys/socket.h>

#include "sealed/base.h"

#define SEALED_ADDRESS_TEXT_BYTES 128

struct sealed_address {
	struct sockaddr_storage storage;
	socklen_t size;
};

/* One address, with no commas. A host name gives its first address. */
int sealed_address_parse(const char *text, struct sealed_address *address);
/* In numbers, as a table line needs it. */
void sealed_address_format(const struct sealed_address *address,
			   char text[SEALED_ADDRESS_TEXT_BYTES]);

/* Returns a non-blocking socket. Replaces a Unix socket that nobody serves. */
int sealed_socket_listen(const char *address);
/* Returns a socket, on which each later call also has @timeout_ms. */
int sealed_socket_connect(const char *address, unsigned int timeout_ms);
/* All or an error: -ETIMEDOUT, or -ECONNRESET at the end of the stream. */
int sealed_socket_send(int socket, const void *data, size_t size);
int sealed_socket_receive(int socket, void *data, size_t size);

#endif
