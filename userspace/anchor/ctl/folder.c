// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The commands that work on the state folder itself.
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "anchorctl.h"
#include "userspace/anchor/stores/floor.h"
#include "userspace/platform/keyfile.h"

_Noreturn void anchorctl_exit_errno(int error, const char *path)
{
	errx(error == -EACCES ? EXIT_PERMISSION : EXIT_USAGE, "%s: %s", path,
	     strerror(-error));
}

static void read_store_name(const struct request *request,
			    char name[SEALED_TEXT_FILE_BYTES])
{
	char path[PATH_MAX];
	int error;

	snprintf(path, sizeof(path), "%s/store", request->state_dir);
	error = sealed_text_read(path, name);
	if (error == -ENOENT)
		errx(EXIT_USAGE,
		     "%s is not an anchor's state folder; give --state",
		     request->state_dir);
	if (error)
		anchorctl_exit_errno(error, path);
	if (!strcmp(name, "tpm2"))
		errx(EXIT_USAGE,
		     "the TPM store accepts only its latest state, so it has no backup: mirror its disk");
}

/* For as long as this process lives. Returns the folder. */
static int lock_out_daemon(const struct request *request,
			   char store_name[SEALED_TEXT_FILE_BYTES])
{
	int folder =
		open(request->state_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		anchorctl_exit_errno(-errno, request->state_dir);
	read_store_name(request, store_name);
	if (flock(folder, LOCK_EX | LOCK_NB))
		errx(EXIT_BUSY, "stop the sealed-anchord in %s first",
		     request->state_dir);
	return folder;
}

/* Root may have made it for a daemon that is not root. */
static void hand_over(int folder, const char *name)
{
	struct stat owner;

	if (fstat(folder, &owner) ||
	    fchownat(folder, name, owner.st_uid, -1, AT_SYMLINK_NOFOLLOW))
		anchorctl_exit_errno(-errno, name);
}

int anchorctl_accept_older(const struct request *request)
{
	char name[SEALED_TEXT_FILE_BYTES];
	int folder = lock_out_daemon(request, name);
	int error = anchord_floor_clear(request->state_dir);

	if (error)
		anchorctl_exit_errno(error, request->state_dir);
	hand_over(folder, ANCHORD_FLOOR_FILE);
	warnx("the next start accepts the store as it finds it. Disks as old as that store will pass: restore each volume now");
	return EXIT_SUCCESS;
}

static void copy_file(const char *from, const char *to, const char *name,
		      bool needed)
{
	char path[PATH_MAX], text[SEALED_TEXT_FILE_BYTES + 1];
	size_t size;
	int error;

	snprintf(path, sizeof(path), "%s/%s", from, name);
	error = sealed_text_read(path, text);
	if (error == -ENOENT && !needed)
		return;
	if (!error) {
		size = strlen(text);
		text[size++] = '\n';
		snprintf(path, sizeof(path), "%s/%s", to, name);
		error = sealed_file_write(path, text, size, 0600);
	}
	sealed_wipe(text, sizeof(text));
	if (error)
		anchorctl_exit_errno(error, path);
}

int anchorctl_backup(const struct request *request)
{
	const char *from = request->state_dir, *to = request->words[0];
	char name[SEALED_TEXT_FILE_BYTES];

	read_store_name(request, name);
	umask(0077);
	if (mkdir(to, 0700))
		anchorctl_exit_errno(-errno, to);
	/* First, so that an unfinished backup never starts as a new anchor. */
	copy_file(from, to, "store", true);
	copy_file(from, to, "anchor.key", true);
	copy_file(from, to, "anchor.pub", false);
	copy_file(from, to, "admin.pub", true);
	copy_file(from, to, "enclave.trust", false);
	copy_file(from, to, "hardware.trust", false);
	copy_file(from, to, "hardware.pub", false);
	if (!strcmp(name, "sqlite")) {
		anchorctl_copy_database(from, to);
	} else {
		copy_file(from, to, ANCHORD_FLOOR_FILE, false);
		warnx("%s has the keys; save the records with `etcdctl snapshot save`",
		      to);
	}
	return EXIT_SUCCESS;
}

int anchorctl_salvage(const struct request *request)
{
	char name[SEALED_TEXT_FILE_BYTES];
	int folder = lock_out_daemon(request, name);

	if (strcmp(name, "sqlite") != 0)
		errx(EXIT_USAGE, "salvage is for the sqlite store");
	umask(0077);
	anchorctl_salvage_database(request->state_dir);
	hand_over(folder, "anchor.db");
	return EXIT_SUCCESS;
}
