/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The memory of one simulated machine, which a power cut takes away. */
#ifndef SIM_GUEST_H
#define SIM_GUEST_H

#include "fibres.h"
#include "sealed/platform.h"

/* What becomes of memory that the engine only tries to get. */
enum sim_memory {
	SIM_MEMORY_FICKLE, /* it is refused, and asked back, at random */
	SIM_MEMORY_AMPLE,
	SIM_MEMORY_SHORT,
};

struct sim_guest {
	struct list_head allocations;
	u64 bytes;
	enum sim_memory memory;
	/* If not 0, counts allocations down to one that fails. */
	u32 failing_allocation;
	/* The same for calls to the cipher. */
	u32 failing_cipher;
	bool allocation_failed, cipher_failed;
	u32 errors_logged;
	u32 mutex_waiters;
	/* A false invariant is counted, as in the kernel, and fails no test. */
	bool may_break;
	u32 bugs;
};

void sim_guest_init(struct sim_guest *guest);
/* Ends its fibres and frees its memory. */
void sim_guest_destroy(struct sim_guest *guest);
/* sealed_alloc() for an object that needs more than free() at a power cut. */
void *sim_guest_alloc(size_t size, void (*release)(void *));
/* A platform call that may take long, so that no mutex may be held. */
void sim_blocking_call(const char *what);

#endif
