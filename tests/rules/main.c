// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * rules [-v] [RULE]: plays every scene, or those of one rule such as R7, and
 * prints TAP. With -v it traces every call and every I/O.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stage.h"

/* Each gives another schedule. */
#define SEEDS 3
/* For a loop that makes no platform call, which the simulator cannot see. */
#define CPU_SECONDS 60

/* In a process of its own, so that a trap fails one scene. */
static bool passes(const struct scene *scene)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		setrlimit(RLIMIT_CPU,
			  &(struct rlimit){ CPU_SECONDS, CPU_SECONDS });
		for (u64 seed = 1; seed <= SEEDS; seed++) {
			sim_title("%s (seed %llu)", scene->name, seed);
			play(scene, seed);
		}
		exit(EXIT_SUCCESS);
	}
	waitpid(child, &status, 0);
	if (!WIFEXITED(status) || WEXITSTATUS(status) != SIM_EXIT_FAILED)
		printf("%s - %s\n", status ? "not ok" : "ok", scene->name);
	fflush(stdout);
	return !status;
}

static bool belongs(const struct scene *scene, const char *rule)
{
	return !rule || (!strncmp(scene->name, rule, strlen(rule)) &&
			 scene->name[strlen(rule)] == ':');
}

int main(int argc, char **argv)
{
	static const struct scene *const lists[] = {
		write_scenes,  journal_scenes, space_scenes,
		anchor_scenes, open_scenes,    guarantee_scenes,
	};
	u32 played = 0, passed = 0;

	sim_verbose = argc > 1 && !strcmp(argv[1], "-v");
	for (u32 i = 0; i < ARRAY_SIZE(lists); i++) {
		for (const struct scene *at = lists[i]; at->name; at++) {
			if (!belongs(at, argv[1 + sim_verbose]))
				continue;
			played++;
			passed += passes(at);
		}
	}
	if (!played)
		fputs("no such rule; usage: rules [-v] [RULE]\n", stderr);
	return played && passed == played ? EXIT_SUCCESS : EXIT_FAILURE;
}
