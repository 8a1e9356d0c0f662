// SPDX-License-Identifier: GPL-2.0-or-later
#include "freeze.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "file.h"
#include "mapping.h"
#include "stack.h"

#define MAX_FILESYSTEMS 256

struct keeper {
	const struct sealed_handle *handle;
	dev_t volume;
	int failure, count;
	/* From the top down. */
	struct frozen {
		dev_t device;
		int root;
		bool thaws_early;
	} frozen[MAX_FILESYSTEMS];
};

static bool is_claimed(const char *node)
{
	int fd = open(node, O_RDONLY | O_EXCL | O_CLOEXEC);

	if (fd < 0)
		return errno == EBUSY;
	close(fd);
	return false;
}

/* A process that writes to a frozen filesystem cannot even be killed. */
static bool takes_our_messages(const struct sealed_layer *layer)
{
	struct btrfs_ioctl_fs_info_args ours = { 0 }, logs = { 0 };
	struct stat root, log;

	if (fstat(STDERR_FILENO, &log) || !S_ISREG(log.st_mode))
		return false;
	/* Each subvolume has a device number of its own. */
	if (!strcmp(layer->type, "btrfs"))
		return !ioctl(layer->root, BTRFS_IOC_FS_INFO, &ours) &&
		       !ioctl(STDERR_FILENO, BTRFS_IOC_FS_INFO, &logs) &&
		       !memcmp(ours.fsid, logs.fsid, sizeof(ours.fsid));
	return !fstat(layer->root, &root) && log.st_dev == root.st_dev;
}

static int freeze(struct keeper *keeper, const struct sealed_layer *layer)
{
	int root, error;

	if (keeper->count == MAX_FILESYSTEMS)
		return -EMFILE;
	root = dup(layer->root);
	if (root < 0)
		return -errno;
	if (ioctl(root, FIFREEZE, 0)) {
		error = -errno;
		close(root);
		return error;
	}
	/*
	 * ext4 writes its superblock as it thaws. And what is higher up may lie on
	 * a second volume too, whose backup could not freeze it again.
	 */
	keeper->frozen[keeper->count++] = (struct frozen){
		layer->device,
		root,
		.thaws_early = layer->device == keeper->volume &&
			       !strcmp(layer->type, "xfs"),
	};
	return 0;
}

static void freeze_layer(void *context, const struct sealed_layer *layer)
{
	struct keeper *keeper = context;
	const struct sealed_handle *handle = keeper->handle;
	int error;

	for (int i = 0; i < keeper->count; i++)
		if (keeper->frozen[i].device == layer->device)
			return;
	if (!layer->folder && layer->is_top && layer->node &&
	    is_claimed(layer->node))
		note(handle,
		     "%s is in use, but not mounted where this command can freeze it; its image is as after a crash",
		     layer->node);
	if (!layer->folder || keeper->failure)
		return;
	if (takes_our_messages(layer)) {
		note(handle,
		     "not freezing %s, since standard error is a file on it; its image is as after a crash",
		     layer->folder);
		return;
	}
	error = freeze(keeper, layer);
	if (error == -EBUSY)
		note(handle, "%s is frozen already, and stays so",
		     layer->folder);
	else if (error && error != -EOPNOTSUPP)
		keeper->failure =
			fail(handle, error,
			     "freezing %s: %s; --no-freeze goes without",
			     layer->folder, strerror(-error));
}

static void thaw(struct keeper *keeper, bool all)
{
	for (int i = keeper->count - 1; i >= 0; i--) {
		struct frozen *next = &keeper->frozen[i];

		if (next->root < 0 || !(all || next->thaws_early))
			continue;
		ioctl(next->root, FITHAW, 0);
		close(next->root);
		next->root = -1;
	}
}

static void try_to_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	sealed_write_fully(fd, text, strlen(text), SEALED_STREAM);
	close(fd);
}

/* Of what kills by signal, group, name, control group or want of memory. */
static void get_out_of_reach(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "sealed-thaw");
	try_to_write("/sys/fs/cgroup/cgroup.procs", "0");
	try_to_write("/proc/self/oom_score_adj", "-1000");
}

/* Sends how the freeze went. A byte back is the cut, and the end is the end. */
static void keep(const struct sealed_handle *handle, dev_t device, int socket)
{
	struct keeper keeper = { .handle = handle, .volume = device };
	char cut;

	get_out_of_reach();
	/* Nobody should have to wait for the thaw to see the end of our output. */
	close(STDOUT_FILENO);
	sealed_walk_stack(device, freeze_layer, &keeper);
	close(STDERR_FILENO);
	send(socket, &keeper.failure, sizeof(keeper.failure), MSG_NOSIGNAL);
	while (sealed_read_fully(socket, &cut, 1, SEALED_STREAM) == 1)
		thaw(&keeper, false);
	thaw(&keeper, true);
}

/* Freezing and thawing flush, and a flush waits for an absent anchor for ever. */
static bool await_keeper(const struct freezer *freezer,
			 const struct sealed_handle *handle)
{
	u64 patience = given(handle, O(WAIT)) ?
			       handle->options.number[OPTION_WAIT] :
			       SEALED_DEFAULT_WAIT_SECONDS;
	struct pollfd answer = { .fd = freezer->socket, .events = POLLIN };
	u64 seconds = 0;

	while (poll(&answer, 1, 1000) <= 0) {
		seconds = mapping_is_waiting(handle) ? seconds + 1 : 0;
		if (seconds > patience)
			return false;
	}
	return true;
}

static void let_go(struct freezer *freezer)
{
	close(freezer->socket);
	freezer->keeper = 0;
}

int freezer_start(struct freezer *freezer, const struct sealed_handle *handle,
		  dev_t device)
{
	int ends[2], failure;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail_errno(handle, -errno, "freezing %s", handle->name);
	*freezer = (struct freezer){ fork(), ends[0] };
	if (!freezer->keeper) {
		close(ends[0]);
		keep(handle, device, ends[1]);
		_exit(0);
	}
	failure = freezer->keeper < 0 ?
			  fail_errno(handle, -errno, "freezing %s",
				     handle->name) :
			  0;
	close(ends[1]);
	if (!failure && !await_keeper(freezer, handle))
		failure = fail_mapping(handle, -SEALED_ERR_UNREACHABLE);
	if (failure)
		let_go(freezer);
	else if (sealed_read_fully(freezer->socket, &failure, sizeof(failure),
				   SEALED_STREAM) != sizeof(failure))
		failure = fail(
			handle, -EINTR,
			"freezing %s was cut short; thaw what is on it with fsfreeze -u",
			handle->name);
	return failure;
}

void freezer_cut_is_made(const struct freezer *freezer)
{
	if (freezer->keeper)
		send(freezer->socket, "", 1, MSG_NOSIGNAL);
}

void freezer_end(struct freezer *freezer, const struct sealed_handle *handle)
{
	int status = 0;

	if (!freezer->keeper)
		return;
	shutdown(freezer->socket, SHUT_WR);
	if (!await_keeper(freezer, handle))
		note(handle,
		     "%s is waiting for its anchor or its disk, and thaws by itself when that is back",
		     handle->name);
	else if (waitpid(freezer->keeper, &status, 0) > 0 && status)
		note(handle,
		     "sealed-thaw was killed; thaw what is on %s with fsfreeze -u",
		     handle->name);
	let_go(freezer);
}
