// SPDX-License-Identifier: GPL-2.0-or-later
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sealedctl.h"

int spawn_child(char **argv, int output, const sigset_t *mask, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	if (mask) {
		posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
		posix_spawnattr_setsigmask(&attributes, mask);
	}
	error = posix_spawn_file_actions_adddup2(&actions, output,
						 STDOUT_FILENO);
	if (!error)
		error = posix_spawnp(pid, argv[0], &actions, &attributes, argv,
				     environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static int await(pid_t child, const sigset_t *signals)
{
	int status = 0, interrupted = 0;
	pid_t ended;

	while (!(ended = waitpid(child, &status, WNOHANG))) {
		siginfo_t info;

		if (sigwaitinfo(signals, &info) < 0 || info.si_signo == SIGCHLD)
			continue;
		interrupted = EXIT_SIGNAL + info.si_signo;
		/* The terminal's reach the child by themselves. */
		if (info.si_code != SI_KERNEL)
			kill(child, info.si_signo);
	}
	if (ended < 0)
		return EXIT_OWN_FAILURE;
	if (WIFSIGNALED(status))
		return EXIT_SIGNAL + WTERMSIG(status);
	return WEXITSTATUS(status) ?: interrupted;
}

static void watch_signals(sigset_t *signals)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	struct sigaction action;

	sigemptyset(signals);
	sigaddset(signals, SIGCHLD);
	/* What nohup ignores stays ignored. */
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (!sigaction(endings[i], NULL, &action) &&
		    action.sa_handler != SIG_IGN)
			sigaddset(signals, endings[i]);
}

static bool run_child(struct sealed_work *work)
{
	struct child *child = container_of(work, struct child, work);
	sigset_t signals, before;
	pid_t pid;
	int error;

	watch_signals(&signals);
	sigprocmask(SIG_BLOCK, &signals, &before);
	error = spawn_child(child->argv, child->output, &before, &pid);
	if (error)
		child->code =
			fail(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
			     "%s: %s", work->title, strerror(error));
	else
		child->code = await(pid, &signals);
	sigprocmask(SIG_SETMASK, &before, NULL);
	work->never_began = error;
	return !child->code;
}

void child_prepare(struct child *child, char **argv, int output)
{
	*child = (struct child){
		.work = { .title = *argv, .run = run_child },
		.argv = argv,
		.output = output,
	};
}

int child_result(const struct child *child, int error)
{
	return error == -ECHILD ? child->code : error;
}
