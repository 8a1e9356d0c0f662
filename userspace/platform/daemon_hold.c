// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon_hold.h"

#include <stdlib.h>

void sealed_hold_init(struct sealed_hold *hold,
		      const struct sealed_caller *owner)
{
	*hold = (struct sealed_hold){ .owner = owner };
	INIT_LIST_HEAD(&hold->link);
}

struct sealed_hold *sealed_hold_in_way(struct sealed_holds *holds,
				       struct sealed_hold *hold,
				       unsigned int count)
{
	struct sealed_hold *other;

	if (holds->parcels - hold->count + count <= SEALED_MAX_HELD_PARCELS)
		return NULL;
	list_for_each_entry(other, &holds->loose, link)
		if (!other->owner->seat)
			return other;
	/* R31 */
	if (!hold->owner->seat || list_empty(&holds->loose))
		return hold;
	return list_first_entry(&holds->loose, struct sealed_hold, link);
}

int sealed_hold_resize(struct sealed_holds *holds, struct sealed_hold *hold,
		       unsigned int count)
{
	struct sealed_parcel *parcels = NULL;

	if (count) {
		parcels = reallocarray(hold->parcels, count, sizeof(*parcels));
		if (!parcels)
			return -ENOMEM;
	} else {
		free(hold->parcels);
		list_del_init(&hold->link);
	}
	holds->parcels = holds->parcels - hold->count + count;
	hold->parcels = parcels;
	hold->count = count;
	return 0;
}

void sealed_hold_set_loose(struct sealed_holds *holds, struct sealed_hold *hold,
			   bool loose)
{
	if (!loose)
		list_del_init(&hold->link);
	else if (hold->count && list_empty(&hold->link))
		list_add_tail(&hold->link, &holds->loose);
}
