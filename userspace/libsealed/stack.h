/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The filesystems, mappings and loop devices that are stacked on a block device. */
#ifndef SEALED_STACK_H
#define SEALED_STACK_H

#include <stdbool.h>
#include <sys/types.h>

struct sealed_layer {
	dev_t device;
	const char *node; /* NULL if it has none here */
	bool is_top; /* no mapping or loop device is on it */
	/* If it is mounted in this namespace; otherwise NULL and -1. */
	const char *folder, *type;
	int root;
};

typedef void sealed_layer_fn(void *context, const struct sealed_layer *layer);

/* Goes from the top down to @device itself. A layer lasts for its call. */
void sealed_walk_stack(dev_t device, sealed_layer_fn *visit, void *context);
/* sync() for one stack, which waits for no others. */
void sealed_sync_stack(dev_t device);

#endif
