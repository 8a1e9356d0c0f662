/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The mapping that handle->name names. */
#ifndef SEALED_MAPPING_H
#define SEALED_MAPPING_H

#include "handle.h"
#include "mapper.h"

/* For a negative errno from mapper.h. */
int fail_mapping(const struct sealed_handle *handle, int error);
/* Fails unless it is open, and is --uuid's if that was given. */
int mapping_find_any(const struct sealed_handle *handle,
		     struct sealed_mapping *mapping);
/* The same, and fails for an ephemeral one. */
int mapping_find(const struct sealed_handle *handle,
		 struct sealed_mapping *mapping);
/* For its anchor or its disk. Quiet. */
bool mapping_is_waiting(const struct sealed_handle *handle);
/* Sends a message that may commit, with --wait. Quiet. */
int mapping_commit(const struct sealed_handle *handle, const char *message,
		   char *reply);
/* From the reply to a hold or a detach. */
int mapping_take_evidence(const struct sealed_handle *handle,
			  const struct sealed_mapping *mapping,
			  const char *reply, struct sealed_evidence *evidence);
/* Opens the disk under it, or returns -1. */
int mapping_open_disk(const struct sealed_mapping *mapping);

/* Sets @mapping->is_open if the name is taken; clears away half a mapping. */
int mapping_claim(const struct sealed_handle *handle,
		  struct sealed_mapping *mapping);
/* The same, and fails if it is taken. */
int mapping_claim_new(const struct sealed_handle *handle);
/* An open that was killed may have left a table that holds the disk. Quiet. */
void mapping_drop_unfinished(const struct sealed_handle *handle);
/* These two take handle->device from device_open(), and close it. */
int mapping_create(struct sealed_handle *handle);
int mapping_make_table(struct sealed_handle *handle,
		       struct sealed_table *table);
/* This takes it from device_load(). */
int mapping_create_ephemeral(struct sealed_handle *handle,
			     const struct sealed_sizing *sizing,
			     const struct sealed_shape *shape);
/* ephemeral.c: all that open does with "ephemeral". */
int mapping_open_ephemeral(struct sealed_handle *handle);

#define SPARE_TEXT_BYTES 32
/* As the target reads it. */
const char *mapping_spare_text(const struct sealed_sizing *sizing,
			       char text[SPARE_TEXT_BYTES]);
/* Adds the list @anchors as one argument, with its names resolved. */
int mapping_add_anchors(const struct sealed_handle *handle, const char *anchors,
			struct sealed_table *table);
/* What the table calls one of TABLE_OPTIONS. NULL for any other option. */
const char *mapping_option_word(int option);

/* Leaves nothing unwritten in the filesystems above it. */
int mapping_commit_and_sync(const struct sealed_handle *handle);
/* Runs @work as one transaction (R12). @cure ends the message of an abort. */
int mapping_run_atomically(const struct sealed_handle *handle,
			   struct sealed_work *work, const char *cure);

#endif
