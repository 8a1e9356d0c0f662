// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Events that copy the machine's memory. Two copies of an open volume would
 * count up through the same nonces (G1).
 */

#include <linux/notifier.h>
#include <linux/random.h>
#include <linux/suspend.h>

#include "device.h"

static int machine_was_copied(struct notifier_block *block,
			      unsigned long action, void *data)
{
	sealed_devices_fence(
		"the machine was resumed from a snapshot of its memory");
	return NOTIFY_DONE;
}

/* Workers run on after the image is taken, and later again from the image. */
static int power_changes(struct notifier_block *block, unsigned long action,
			 void *data)
{
	if (action == PM_HIBERNATION_PREPARE && !sealed_devices_bar_writers()) {
		DMERR("cannot hibernate: close every writable volume first");
		return notifier_from_errno(-EBUSY);
	}
	/* A machine that was woken from its image passes here too. */
	if (action == PM_POST_HIBERNATION)
		sealed_devices_admit_writers();
	return NOTIFY_DONE;
}

static struct notifier_block vmfork_notifier = {
	.notifier_call = machine_was_copied,
};

static struct notifier_block power_notifier = {
	.notifier_call = power_changes,
};

int sealed_machine_init(void)
{
	int error = register_random_vmfork_notifier(&vmfork_notifier);

	if (error)
		return error;
	error = register_pm_notifier(&power_notifier);
	if (error)
		unregister_random_vmfork_notifier(&vmfork_notifier);
	return error;
}

void sealed_machine_exit(void)
{
	unregister_pm_notifier(&power_notifier);
	unregister_random_vmfork_notifier(&vmfork_notifier);
}
