/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads an image from esgx-sign through /dev/sgx_enclave, and calls into it.
 * Calls return 0 or a negative errno, and say on standard error what failed.
 */
#ifndef ESGX_LOADER_H
#define ESGX_LOADER_H

#include <asm/sgx.h>
#include <sys/types.h>

#include "esgx/image.h"

/* Used by one of the host's threads at a time. */
struct esgx_thread {
	struct esgx_clone_metadata metadata __attribute__((aligned(64)));
	/* After -EFAULT, this has the exception's vector and address. */
	struct sgx_enclave_run run;
	struct esgx_enclave *enclave;
	/* What the enclave returned or yielded. */
	u64 value;
	/* After esgx_fork(): the child's id, 0 in the child, -1 on failure. */
	pid_t child;
	u64 left;
};

/* It must not move while it is loaded. */
struct esgx_enclave {
	int fd;
	u8 *base;
	size_t size;
	vdso_sgx_enter_enclave_t enter;
	unsigned int thread_count;
	struct esgx_thread threads[ESGX_IMAGE_MAX_THREADS];
};

int esgx_load(struct esgx_enclave *enclave, const char *path);
void esgx_unload(struct esgx_enclave *enclave);

int esgx_enter(struct esgx_thread *thread, u32 leaf, u64 first, u64 second);

/**
 * esgx_call() - run esgx_main(), or continue from esgx_yield()
 *
 * If the enclave forks, this returns in two processes.
 *
 * Return: ESGX_LEFT_RETURN or ESGX_LEFT_YIELD, with @thread->value; -EFAULT
 * for an exception that the enclave left to us; -ECANCELED once it has aborted;
 * -EBUSY if the thread was interrupted and not resumed. Prints nothing.
 */
static inline int esgx_call(struct esgx_thread *thread, u64 first, u64 second)
{
	return esgx_enter(thread, ESGX_EENTER, first, second);
}

/*
 * The same, but continues after -EFAULT. Call it from the function that got
 * that error: the enclave leaves onto the stack that it was entered from.
 */
static inline int esgx_resume(struct esgx_thread *thread)
{
	return esgx_enter(thread, ESGX_ERESUME, 0, 0);
}

#endif
