// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading and writing the nodes of both the tree and the space map. */
#include "engine.h"

int sealed_node_read(struct sealed_volume *volume,
		     struct sealed_transfer *transfer,
		     struct sealed_identity identity,
		     struct sealed_pointer pointer, void *block)
{
	int error;

	sealed_unlock(volume);
	error = sealed_transfer_read_one(
		transfer, sealed_pointer_address(&pointer), block);
	if (!error)
		error = sealed_unseal(&volume->keys, identity, &pointer, block);
	sealed_lock(volume);

	sealed_count(volume,
		     identity.kind == SEALED_KIND_TREE ?
			     SEALED_COUNT_NODE_READS :
			     SEALED_COUNT_MAP_READS,
		     1);
	return error;
}

int sealed_node_write_outgoing(struct sealed_volume *volume)
{
	struct sealed_apply *apply = &volume->apply;
	int error = sealed_gate_yield(volume);
	int disk_error;

	sealed_unlock(volume);
	for (u32 i = 0; i < apply->outgoing_count && !error; i++) {
		struct sealed_outgoing *node = &apply->outgoing[i];

		if (sealed_pointer_is_hole(&node->pointer))
			continue;
		error = sealed_seal(&volume->keys, node->identity,
				    &node->pointer, node->plaintext,
				    apply->buffers[i]);
		if (!error)
			sealed_transfer_write(
				&apply->transfer,
				sealed_pointer_address(&node->pointer),
				apply->buffers[i]);
	}
	disk_error = sealed_transfer_wait(&apply->transfer);
	sealed_lock(volume);
	return error ?: disk_error;
}
