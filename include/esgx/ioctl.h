/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What /dev/sgx_enclave adds to the ioctls of Linux's <asm/sgx.h>. Their
 * offsets count from SECS.base, in the runtime range too, and ADD_PAGES also
 * takes ESGX_PT_HANDLER.
 */
#ifndef ESGX_IOCTL_H
#define ESGX_IOCTL_H

#include <linux/ioctl.h>

#include "esgx/arch.h"

#define ESGX_IOC_MAGIC 0xA4

/* After ECLONE: this thread's next fork() clones the enclave into the child. */
#define ESGX_IOC_CLONE_BIND \
	_IOW(ESGX_IOC_MAGIC, 0x08, struct esgx_clone_metadata)
/* Thaws the enclave without a clone. */
#define ESGX_IOC_CLONE_ABORT _IO(ESGX_IOC_MAGIC, 0x09)
/* 0 if the last clone succeeded: fork() cannot report that it did not. */
#define ESGX_IOC_CLONE_RESULT _IO(ESGX_IOC_MAGIC, 0x0a)

#endif
