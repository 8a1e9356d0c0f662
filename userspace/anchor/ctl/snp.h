/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * check-report, which judges an SEV-SNP report in a file. It needs no daemon.
 */
#ifndef ANCHORCTL_SNP_H
#define ANCHORCTL_SNP_H

#include <popt.h>

#include "anchorctl.h"

extern struct poptOption anchorctl_snp_options[];

bool anchorctl_has_snp_options(void);
int anchorctl_check_report(const struct request *request);

#endif
