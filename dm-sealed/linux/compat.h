/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where the supported kernels differ. */
#ifndef SEALED_COMPAT_H
#define SEALED_COMPAT_H

#include <linux/blkdev.h>

#ifndef BLK_OPEN_WRITE
#define BLK_OPEN_WRITE FMODE_WRITE
#endif

#endif
