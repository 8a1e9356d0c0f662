// SPDX-License-Identifier: GPL-2.0-or-later
#include "key_source.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "file.h"
#include "handle.h"

#define SECOND_US 1000000ULL
/* With --wait, a try that hangs is ended, so that there can be another. */
#define SHORTEST_TRY_US (5 * SECOND_US)
#define LONGEST_TRY_US (120 * SECOND_US)
#define LONGEST_PAUSE_US (8 * SECOND_US)

/* Whatever hands out a key only when asked, and may not be ready. */
struct broker {
	const char *kind, *title; /* for messages */
	const char *socket; /* or else */
	char *const *argv;
	const char *volume;
	u64 end_us; /* of this try, or 0 */
	char problem[128]; /* with the last one */
};

static const char *volume_name(const struct sealed_handle *handle)
{
	if (handle->name)
		return handle->name;
	if (handle->user && handle->user->volume_name)
		return handle->user->volume_name;
	return basename(handle->device.path ?: "");
}

static int left_ms(const struct broker *broker)
{
	u64 now_us = sealed_clock_us();

	if (!broker->end_us)
		return -1;
	return now_us < broker->end_us ? (broker->end_us - now_us) / 1000 : 0;
}

/* Reads to the end, or to one byte more than a key may have. */
static int receive(const struct broker *broker, int fd,
		   struct sealed_secret *key)
{
	struct pollfd input = { .fd = fd, .events = POLLIN };

	while (key->size <= SEALED_MAX_KEY_BYTES) {
		ssize_t got = poll(&input, 1, left_ms(broker));

		if (!got)
			return -ETIMEDOUT;
		if (got > 0)
			got = read(fd, key->bytes + key->size,
				   SEALED_MAX_KEY_BYTES + 1 - key->size);
		if (!got)
			return 0;
		if (got > 0)
			key->size += got;
		else if (errno != EINTR)
			return -errno;
	}
	return -EFBIG;
}

/* crypttab(5): a server learns which key is wanted from its peer's name. */
static int bind_as_cryptsetup(int fd, const char *volume)
{
	struct sockaddr_un own = { .sun_family = AF_UNIX };
	u64 draw;
	int length, error = sealed_random(&draw, sizeof(draw));

	if (error)
		return error;
	length = snprintf(own.sun_path + 1, sizeof(own.sun_path) - 1,
			  "%llx/cryptsetup/%s", draw, volume);
	if (length >= (int)sizeof(own.sun_path) - 1)
		return -ENAMETOOLONG;
	return bind(fd, (struct sockaddr *)&own,
		    offsetof(struct sockaddr_un, sun_path) + 1 + length) ?
		       -errno :
		       0;
}

static int ask_socket(const struct broker *broker, struct sealed_secret *key)
{
	struct sockaddr_un server = { .sun_family = AF_UNIX };
	int fd, error;

	if (strlen(broker->socket) >= sizeof(server.sun_path))
		return -ENAMETOOLONG;
	memcpy(server.sun_path, broker->socket, strlen(broker->socket));
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0)
		return -errno;
	error = bind_as_cryptsetup(fd, broker->volume);
	if (!error &&
	    (connect(fd, (struct sockaddr *)&server, sizeof(server)) ||
	     shutdown(fd, SHUT_WR)))
		error = -errno;
	error = error ?: receive(broker, fd, key);
	close(fd);
	return error;
}

/* Standard input may hold an image or a script, which is not the program's. */
static int start_program(const struct broker *broker, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	/* So that all of a pipeline can be ended. It loses the terminal by that. */
	if (broker->end_us)
		posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	error = posix_spawn_file_actions_adddup2(&actions, output,
						 STDOUT_FILENO);
	if (!error)
		error = posix_spawn_file_actions_addopen(
			&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!error)
		error = posix_spawnp(pid, *broker->argv, &actions, &attributes,
				     broker->argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return -error;
}

/* Returns its exit code, as a shell would give it. */
static int await_program(const struct broker *broker, pid_t pid)
{
	int status;
	pid_t ended;

	while (!(ended = waitpid(pid, &status, WNOHANG)) && left_ms(broker))
		usleep(5000);
	if (ended <= 0)
		return ended ? -errno : -ETIMEDOUT;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/* Returns a positive number for the exit code of one that failed. */
static int ask_program(const struct broker *broker, struct sealed_secret *key)
{
	int ends[2], result;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return -errno;
	result = start_program(broker, ends[1], &pid);
	close(ends[1]);
	if (!result) {
		result = receive(broker, ends[0], key) ?:
				 await_program(broker, pid);
		if (result < 0 && result != -ECHILD) {
			kill(broker->end_us ? -pid : pid, SIGKILL);
			waitpid(pid, NULL, 0);
		}
	}
	close(ends[0]);
	return result;
}

static int ask_once(struct broker *broker, struct sealed_secret *key)
{
	int result;

	sealed_wipe(key->bytes, key->size);
	key->size = 0;
	result = broker->socket ? ask_socket(broker, key) :
				  ask_program(broker, key);
	if (result > 0)
		snprintf(broker->problem, sizeof(broker->problem),
			 "it exited with %d", result);
	else
		snprintf(broker->problem, sizeof(broker->problem), "%s",
			 result ? strerror(-result) : "its answer was empty");
	/* The caller tells of a key that is too large. */
	if (result == -EFBIG)
		return 0;
	return result ?: key->size ? 0 : -ENODATA;
}

/* Waiting cures neither a misspelt command nor a path that is too long. */
static bool is_worth_retrying(const struct broker *broker, int result)
{
	return result != 126 && result != 127 && result != -ENAMETOOLONG &&
	       result != -ECHILD && (broker->socket || result != -ENOENT);
}

static int ask_broker(const struct sealed_handle *handle, struct broker *broker,
		      struct sealed_secret *key)
{
	u64 wait_us = handle->options.number[OPTION_WAIT] * SECOND_US;
	u64 now_us = sealed_clock_us(), end_us = now_us + wait_us;
	u64 pause_us = SECOND_US / 4;

	/* Only the pages that are filled cost memory. */
	*key = (struct sealed_secret){ .bytes = malloc(SEALED_MAX_KEY_BYTES +
						       1) };
	if (!key->bytes)
		return fail_errno(handle, -ENOMEM, "the key");
	broker->volume = volume_name(handle);
	for (bool is_first = true;; is_first = false) {
		int result;

		if (wait_us)
			broker->end_us = now_us + clamp_t(u64, end_us - now_us,
							  SHORTEST_TRY_US,
							  LONGEST_TRY_US);
		result = ask_once(broker, key);
		if (!result)
			return 0;
		now_us = sealed_clock_us();
		if (now_us >= end_us || !is_worth_retrying(broker, result))
			return fail(
				handle, -ENOKEY, "%s %s gave no key: %s%s",
				broker->kind, broker->title, broker->problem,
				wait_us || !is_worth_retrying(broker, result) ?
					"" :
					"; if it is not ready yet, give --wait");
		if (is_first)
			note(handle, "waiting for %s %s: %s", broker->kind,
			     broker->title, broker->problem);
		pause_us = min_t(u64,
				 min_t(u64, 2 * pause_us, LONGEST_PAUSE_US),
				 end_us - now_us);
		usleep(pause_us);
		now_us += pause_us;
	}
}

static int read_command(const struct sealed_handle *handle, const char *command,
			struct sealed_secret *key)
{
	char name[sizeof("SEALED_NAME=") + NAME_MAX];
	char *argv[] = { "/usr/bin/env",  name, "/bin/sh", "-c",
			 (char *)command, NULL };

	snprintf(name, sizeof(name), "SEALED_NAME=%s", volume_name(handle));
	/* The command's text may have a secret in it, and messages are logged. */
	return ask_broker(
		handle, &(struct broker){ "the key", "command", .argv = argv },
		key);
}

static int read_plain(const struct sealed_handle *handle, const char *path,
		      u64 offset, u64 wanted, struct sealed_secret *key)
{
	char *bytes;
	s64 size = sealed_read_part(path, offset,
				    min_t(u64, wanted ?: U64_MAX,
					  SEALED_MAX_KEY_BYTES + 1),
				    &bytes);

	if (size < 0)
		return fail_errno(handle, size, "key file %s", path);
	*key = (struct sealed_secret){ (u8 *)bytes, size };
	return 0;
}

/*
 * The boot's units load no credential: systemd would keep it decrypted for as long
 * as the volume is open, and prefer one of that name from the hypervisor.
 */
static int read_credential(const struct sealed_handle *handle, const char *name,
			   struct sealed_secret *key)
{
	const char *loaded = secure_getenv("CREDENTIALS_DIRECTORY");
	char path[PATH_MAX];
	char *argv[] = { "systemd-creds", "decrypt", path, "-", NULL };

	if (!*name || strchr(name, '/'))
		return fail(
			handle, -EINVAL,
			"credential:%s: expected a credential's name, which is no path",
			name);
	snprintf(path, sizeof(path), "%s/%s", loaded ?: "", name);
	if (loaded && !access(path, F_OK))
		return read_plain(handle, path, 0, 0, key);
	snprintf(path, sizeof(path), SEALED_CREDENTIAL_STORE "/%s", name);
	if (access(path, R_OK))
		return fail_errno(
			handle, -errno,
			"credential %s is not among this service's, and %s",
			name, path);
	return ask_broker(handle,
			  &(struct broker){ "systemd-creds decrypt", path,
					    .argv = argv },
			  key);
}

static const char *socket_of(const char *file)
{
	struct stat status;

	if (strcmp(file, "-") != 0 && !stat(file, &status) &&
	    S_ISSOCK(status.st_mode))
		return file;
	return sealed_key_socket(file);
}

static void keep_part(const struct key_source *source,
		      struct sealed_secret *key)
{
	size_t skipped = min_t(u64, source->offset, key->size);
	size_t size = min_t(u64, source->size ?: U64_MAX, key->size - skipped);

	memmove(key->bytes, key->bytes + skipped, size);
	sealed_wipe(key->bytes + size, key->size - size);
	key->size = size;
}

static int fetch(const struct sealed_handle *handle,
		 const struct key_source *source, struct sealed_secret *key)
{
	const char *file = source->file, *path = file ? socket_of(file) : NULL;
	int error;

	if (!file)
		error = read_command(handle, source->command, key);
	else if (path)
		error = ask_broker(handle,
				   &(struct broker){ "the key socket", path,
						     .socket = path },
				   key);
	else if (sealed_key_credential(file))
		error = read_credential(handle, sealed_key_credential(file),
					key);
	else
		return read_plain(handle, file, source->offset, source->size,
				  key);
	if (!error && key->size <= SEALED_MAX_KEY_BYTES)
		keep_part(source, key);
	return error;
}

int key_source_read(const struct sealed_handle *handle,
		    const struct key_source *source, struct sealed_secret *key)
{
	const char *kind = source->file ? "key file " :
					  "the key command's output";
	const char *file = source->file ?: "";
	int error = fetch(handle, source, key);

	if (error)
		return error;
	if (key->size > SEALED_MAX_KEY_BYTES)
		return fail(handle, -EINVAL, "%s%s is larger than 8 MiB", kind,
			    file);
	if (key->size < source->size)
		return fail(handle, -EINVAL, "%s%s ends before --keyfile-size",
			    kind, file);
	return key->size ?
		       0 :
		       fail(handle, -EINVAL, "%s%s is empty%s", kind, file,
			    source->offset ? " after --keyfile-offset" : "");
}
