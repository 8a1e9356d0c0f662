/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An errno is all that device-mapper passes from the kernel to sealedctl, so
 * each cause has one of its own. Calls return them negated.
 */
#ifndef SEALED_ERRORS_H
#define SEALED_ERRORS_H

#include "sealed/base.h"

#define SEALED_ERR_KEY EKEYREJECTED
#define SEALED_ERR_NOT_SEALED EMEDIUMTYPE
#define SEALED_ERR_OTHER_VOLUME EREMCHG
#define SEALED_ERR_SHORT_DISK ERANGE
#define SEALED_ERR_ROLLBACK ESTALE
#define SEALED_ERR_CORRUPT EBADMSG
#define SEALED_ERR_UNREACHABLE EHOSTUNREACH
#define SEALED_ERR_FALSE_ANCHOR EPROTO
#define SEALED_ERR_ANCHOR_BEHIND ETIME
/* The engine cannot check this answer's signature; sealedctl does (R20). */
#define SEALED_ERR_NOT_ENROLLED EUNATCH
#define SEALED_ERR_RETIRED EKEYREVOKED
#define SEALED_ERR_FENCED ENOLINK
#define SEALED_ERR_UNSUPPORTED EPROTONOSUPPORT
#define SEALED_ERR_DETACHED ENOTCONN

/* The cause and the cure for one of the above, negated; otherwise NULL. */
const char *sealed_error_text(int error);

#endif
