// SPDX-License-Identifier: GPL-2.0-or-later
#include "stack.h"

#include <blkid/blkid.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "file.h"

/* Reads the one line of a file in sysfs. The caller frees it. */
static char *read_attribute(const char *folder, const char *name)
{
	char path[PATH_MAX], *text;
	s64 size;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	size = sealed_read_file(path, PATH_MAX, &text);
	if (size >= 0)
		text[size - (size > 0)] = '\0';
	return text;
}

static bool is_loop_on(const char *folder, dev_t device)
{
	char *path = read_attribute(folder, "loop/backing_file");
	struct stat file;
	bool is_on = path && !stat(path, &file) &&
		     (S_ISBLK(file.st_mode) ? file.st_rdev : file.st_dev) ==
			     device;

	free(path);
	return is_on;
}

/*
 * @pattern matches folders in sysfs. With @under, only loop devices on it count.
 * Returns how many it walked.
 */
static int walk_matches(const char *pattern, dev_t under,
			sealed_layer_fn *visit, void *context)
{
	int count = 0;
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *number = read_attribute(found.gl_pathv[i], "dev"), *rest;

		if (number &&
		    (!under || is_loop_on(found.gl_pathv[i], under))) {
			unsigned int high = strtoul(number, &rest, 10);

			sealed_walk_stack(makedev(high,
						  strtoul(rest + 1, NULL, 10)),
					  visit, context);
			count++;
		}
		free(number);
	}
	globfree(&found);
	return count;
}

/* Another mount may cover the folder. btrfs does not tell its device. */
static bool is_root_of(int fd, const struct mntent *mount, dev_t device)
{
	struct statfs filesystem;
	struct stat root;

	if (!strcmp(mount->mnt_type, "btrfs"))
		return !fstatfs(fd, &filesystem) &&
		       filesystem.f_type == BTRFS_SUPER_MAGIC;
	return !fstat(fd, &root) && root.st_dev == device;
}

static int open_root(const struct mntent *mount, dev_t device)
{
	struct stat source;
	int fd;

	if (stat(mount->mnt_fsname, &source) || !S_ISBLK(source.st_mode) ||
	    source.st_rdev != device)
		return -1;
	fd = open(mount->mnt_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || is_root_of(fd, mount, device))
		return fd;
	close(fd);
	return -1;
}

static void visit_layer(dev_t device, bool is_top, sealed_layer_fn *visit,
			void *context)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char text[3 * PATH_MAX], *node = blkid_devno_to_devname(device);
	struct sealed_layer layer = { device, node, is_top, .root = -1 };
	struct mntent mount;

	while (mounts && !layer.folder &&
	       getmntent_r(mounts, &mount, text, sizeof(text))) {
		layer.root = open_root(&mount, device);
		if (layer.root >= 0) {
			layer.folder = mount.mnt_dir;
			layer.type = mount.mnt_type;
		}
	}
	if (mounts)
		endmntent(mounts);
	visit(context, &layer);
	if (layer.folder)
		close(layer.root);
	free(node);
}

void sealed_walk_stack(dev_t device, sealed_layer_fn *visit, void *context)
{
	char pattern[64];
	int above;

	snprintf(pattern, sizeof(pattern), "/sys/dev/block/%u:%u/holders/*",
		 major(device), minor(device));
	above = walk_matches(pattern, 0, visit, context);
	above += walk_matches("/sys/block/loop*", device, visit, context);
	visit_layer(device, !above, visit, context);
}

static void sync_layer(void *context, const struct sealed_layer *layer)
{
	int fd = layer->node ? open(layer->node, O_RDONLY | O_CLOEXEC) : -1;

	/* For btrfs, which its devices do not lead to. */
	if (layer->folder)
		syncfs(layer->root);
	if (fd < 0)
		return;
	/* This reaches the device's filesystem in any namespace, and its cache. */
	ioctl(fd, BLKFLSBUF, 0);
	close(fd);
}

void sealed_sync_stack(dev_t device)
{
	sealed_walk_stack(device, sync_layer, NULL);
}
