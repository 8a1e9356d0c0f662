// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The connection to the anchor. Only workers exchange messages, so that a Unix
 * path always resolves against the root of process 1.
 */

#include <linux/inet.h>
#include <linux/kref.h>
#include <linux/net.h>
#include <linux/nsproxy.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/tcp.h>
#include <linux/un.h>
#include <net/net_namespace.h>
#include <net/sock.h>
#include <uapi/linux/vm_sockets.h>

#include "backend.h"
#include "compat.h"

/* For each of connecting, sending and receiving. */
#define STEP_TIMEOUT (5 * HZ)

struct link_address {
	union {
		struct sockaddr generic;
		struct sockaddr_storage inet;
		struct sockaddr_un local;
		struct sockaddr_vm vsock;
	};
	int size;
};

struct sealed_route {
	struct kref references;
	struct net *net;
	u32 count;
	struct link_address addresses[];
};

struct sealed_link {
	spinlock_t lock; /* for the next two */
	struct sealed_route *live;
	struct sealed_route *offered; /* its table keeps the reference */
	bool shut_down; /* READ_ONCE */

	/* The rest belongs to whoever exchanges. */
	struct sealed_route *route;
	bool wants_offered;
	u32 first, preferred;
	struct socket *socket; /* to the preferred address, or NULL */
};

static int resolve(struct net *net, const struct sealed_endpoint *endpoint,
		   struct link_address *address)
{
	char port[sizeof("65535")];

	switch (endpoint->transport) {
	case SEALED_TRANSPORT_UNIX:
		address->local.sun_family = AF_UNIX;
		strscpy(address->local.sun_path, endpoint->name, UNIX_PATH_MAX);
		address->size = sizeof(address->local);
		return 0;
	case SEALED_TRANSPORT_VSOCK:
		address->vsock.svm_family = AF_VSOCK;
		address->vsock.svm_cid = endpoint->cid;
		address->vsock.svm_port = endpoint->port;
		address->size = sizeof(address->vsock);
		return 0;
	default:
		snprintf(port, sizeof(port), "%hu", (u16)endpoint->port);
		address->size = sizeof(address->inet);
		return inet_pton_with_scope(net, AF_UNSPEC, endpoint->name,
					    port, &address->inet);
	}
}

static struct sealed_route *get_route(struct sealed_route *route)
{
	kref_get(&route->references);
	return route;
}

static void free_route(struct kref *references)
{
	struct sealed_route *route =
		container_of(references, typeof(*route), references);

	put_net(route->net);
	kfree(route);
}

void sealed_route_put(struct sealed_route *route)
{
	if (route)
		kref_put(&route->references, free_route);
}

struct sealed_route *sealed_route_create(const struct sealed_table *table)
{
	u32 count = table->anchor_count;
	struct sealed_route *route;

	route = kzalloc(struct_size(route, addresses, count), GFP_KERNEL);
	if (!route)
		return ERR_PTR(-ENOMEM);
	kref_init(&route->references);
	route->net = get_net(current->nsproxy->net_ns);
	route->count = count;
	for (u32 i = 0; i < count; i++) {
		if (resolve(route->net, &table->anchors[i],
			    &route->addresses[i])) {
			sealed_route_put(route);
			return ERR_PTR(-EINVAL);
		}
	}
	return route;
}

static void disconnect(struct sealed_link *link)
{
	if (link->socket)
		sock_release(link->socket);
	link->socket = NULL;
}

/* Takes up what loading, resuming and removing tables have changed. */
static void choose_route(struct sealed_link *link)
{
	struct sealed_route *old = link->route;

	spin_lock(&link->lock);
	if (!link->offered)
		link->wants_offered = false;
	link->route =
		get_route(link->wants_offered ? link->offered : link->live);
	spin_unlock(&link->lock);

	if (link->route != old) {
		disconnect(link);
		/* Volumes that share a list of addresses spread over it. */
		link->first = get_random_u32() % (link->route->count ?: 1);
		link->preferred = link->first;
	}
	sealed_route_put(old);
}

static void next_address(struct sealed_link *link)
{
	disconnect(link);
	if (++link->preferred >= link->route->count)
		link->preferred = 0;
	if (link->preferred == link->first)
		link->wants_offered = !link->wants_offered;
}

static int open_connection(struct sealed_link *link)
{
	struct link_address *address = &link->route->addresses[link->preferred];
	int family = address->generic.sa_family;
	struct socket *socket;
	int error;

	error = sock_create_kern(link->route->net, family, SOCK_STREAM, 0,
				 &socket);
	if (error)
		return error;
	link->socket = socket;
	socket->sk->sk_allocation = GFP_NOIO;
	socket->sk->sk_sndtimeo = STEP_TIMEOUT;
	socket->sk->sk_rcvtimeo = STEP_TIMEOUT;
	if (family == AF_INET || family == AF_INET6) {
		tcp_sock_set_nodelay(socket->sk);
		/* No timer may outlive our reference to the namespace. */
		sock_no_linger(socket->sk);
	}
	/* The type of the address changed in 6.19. */
	scoped_with_init_fs()
		error = kernel_connect(socket, (void *)address, address->size,
				       0);
	return error;
}

static int outcome(int moved, size_t size)
{
	if (moved == size)
		return 0;
	if (moved == -EAGAIN)
		return -ETIMEDOUT;
	return moved < 0 ? moved : -ECONNRESET;
}

static int send_bytes(struct socket *socket, void *bytes, size_t size)
{
	struct msghdr message = { .msg_flags = MSG_NOSIGNAL };
	struct kvec vector = { bytes, size };

	return outcome(kernel_sendmsg(socket, &message, &vector, 1, size),
		       size);
}

static int receive_bytes(struct socket *socket, void *bytes, size_t size)
{
	struct kvec vector = { bytes, size };
	struct msghdr message = {};

	return outcome(kernel_recvmsg(socket, &message, &vector, 1, size,
				      MSG_WAITALL),
		       size);
}

static int send_and_receive(struct socket *socket, const void *request,
			    void *reply, size_t size)
{
	return send_bytes(socket, (void *)request, size) ?:
		       receive_bytes(socket, reply, size);
}

static int try_address(struct sealed_link *link, const void *request,
		       void *reply, size_t size)
{
	if (link->socket) {
		int error =
			send_and_receive(link->socket, request, reply, size);

		if (!error || error == -ETIMEDOUT)
			return error;
		/* An old connection that broke says nothing about a new one. */
		disconnect(link);
	}
	return open_connection(link) ?:
		       send_and_receive(link->socket, request, reply, size);
}

int sealed_link_exchange(struct sealed_link *link, const void *request,
			 void *reply, size_t size)
{
	/* Not every allocation in the network stack heeds sk_allocation. */
	unsigned int scope = memalloc_noio_save();
	int error = -EDESTADDRREQ;

	choose_route(link);
	for (u32 tried = 0; error && tried < link->route->count; tried++) {
		if (READ_ONCE(link->shut_down))
			break;
		error = try_address(link, request, reply, size);
		if (error)
			next_address(link);
	}
	memalloc_noio_restore(scope);
	return error;
}

static int move_bytes(struct sealed_link *link,
		      int (*move)(struct socket *, void *, size_t), void *bytes,
		      size_t size)
{
	unsigned int scope = memalloc_noio_save();
	int error = -ENOTCONN;

	if (link->socket && !READ_ONCE(link->shut_down))
		error = move(link->socket, bytes, size);
	if (error == -ETIMEDOUT)
		next_address(link);
	else if (error)
		disconnect(link);
	memalloc_noio_restore(scope);
	return error;
}

int sealed_link_send(struct sealed_link *link, const void *bytes, size_t size)
{
	unsigned int scope = memalloc_noio_save();

	/* Or a volume whose commits are all carried would never follow a reload. */
	choose_route(link);
	memalloc_noio_restore(scope);
	return move_bytes(link, send_bytes, (void *)bytes, size);
}

int sealed_link_receive(struct sealed_link *link, void *bytes, size_t size)
{
	return move_bytes(link, receive_bytes, bytes, size);
}

void sealed_link_reset(struct sealed_link *link)
{
	unsigned int scope = memalloc_noio_save();

	next_address(link);
	memalloc_noio_restore(scope);
}

void sealed_link_redirect(struct sealed_link *link, struct sealed_route *route)
{
	get_route(route);
	spin_lock(&link->lock);
	if (link->offered == route)
		link->offered = NULL;
	swap(link->live, route);
	spin_unlock(&link->lock);
	sealed_route_put(route);
}

void sealed_link_offer(struct sealed_link *link, struct sealed_route *route)
{
	spin_lock(&link->lock);
	link->offered = route;
	spin_unlock(&link->lock);
}

void sealed_link_withdraw(struct sealed_link *link, struct sealed_route *route)
{
	spin_lock(&link->lock);
	if (link->offered == route)
		link->offered = NULL;
	spin_unlock(&link->lock);
}

void sealed_link_shut_down(struct sealed_link *link)
{
	WRITE_ONCE(link->shut_down, true);
}

struct sealed_link *sealed_link_create(struct sealed_route *route)
{
	struct sealed_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (link) {
		spin_lock_init(&link->lock);
		link->live = get_route(route);
	}
	return link;
}

void sealed_link_destroy(struct sealed_link *link)
{
	if (!link)
		return;
	disconnect(link);
	sealed_route_put(link->route);
	sealed_route_put(link->live);
	kfree(link);
}
