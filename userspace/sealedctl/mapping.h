/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mapping that job->name names. */
#ifndef SEALEDCTL_MAPPING_H
#define SEALEDCTL_MAPPING_H

#include "sealedctl.h"
#include "userspace/lib/mapper.h"

/* For a negative errno from mapper.h. */
int fail_mapping(const struct job *job, int error);
/* Fails unless it is open, and is --uuid's if that was given. */
int mapping_find(const struct job *job, struct sealed_mapping *mapping);
/* Sends a message that may commit, with --wait. Returns a negative errno. */
int mapping_commit(const struct job *job, const char *message, char *reply);
/* Opens the disk under it, or returns -1. */
int mapping_open_disk(const struct sealed_mapping *mapping);

/* Sets @mapping->is_open if the name is taken; clears away half a mapping. */
int mapping_claim(const struct job *job, struct sealed_mapping *mapping);
/* An open that was killed may have left a table that holds the disk. Quiet. */
void mapping_drop_unfinished(const struct job *job);
/* These two take job->device from device_open(), and close it. */
int mapping_create(struct job *job);
int mapping_print_table(struct job *job);

/* Runs job->child as one transaction (R12). */
int run_atomically(struct job *job);

#endif
