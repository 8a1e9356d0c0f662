/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the supported kernels, 6.1 and later, differ. */
#ifndef SEALED_COMPAT_H
#define SEALED_COMPAT_H

#include <linux/blkdev.h>
#include <linux/fs_struct.h>
#include <linux/kernel.h>
#include <linux/uuid.h>
#include <linux/version.h>
#include <linux/workqueue.h>

/* 6.1 has hex2bin() only in kernel.h, and 7.3 only here. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#include <linux/hex.h>
#endif

/* Before 6.5. */
#ifndef BLK_OPEN_WRITE
#define BLK_OPEN_WRITE FMODE_WRITE
#endif

/* These names came in 6.17, but not to every build of it. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define WQ_PERCPU 0
#define system_dfl_wq system_unbound_wq
#endif

/* Before 7.3, kernel threads shared the root of process 1. */
#ifndef scoped_with_init_fs
#define scoped_with_init_fs()
#endif

static inline void sealed_limit_write_zeroes(struct queue_limits *limits,
					     unsigned int sectors)
{
	limits->max_write_zeroes_sectors = sectors;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0)
	/* Limits in which these two differ are refused. */
	limits->max_hw_wzeroes_unmap_sectors = sectors;
	limits->max_wzeroes_unmap_sectors = sectors;
#endif
}

/* Since 6.11, a mapping has its disk's write cache even if it takes no flushes. */
static inline void sealed_limit_write_through(struct queue_limits *limits)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
	limits->features &= ~(BLK_FEAT_WRITE_CACHE | BLK_FEAT_FUA);
#endif
}

#endif
