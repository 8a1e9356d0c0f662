// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Plays every scene, or those of one rule such as R7, and prints TAP.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stage.h"

/* For a loop that makes no platform call, which the simulator cannot see. */
#define CPU_SECONDS 8

static const char usage[] =
	"usage: rules [-vx] [-s SEED] [-n SEEDS] [RULE]\n"
	"  -s SEED   the first seed (1); each gives another schedule\n"
	"  -n SEEDS  play each scene with so many (3)\n"
	"  -x        stop at the first scene that fails\n"
	"  -v        trace every call and every I/O\n";

static u64 first_seed = 1, seeds = 3;
static bool stop_early;

/* In a process of its own, so that a trap fails one scene. */
static bool passes(const struct scene *scene)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		const struct itimerval limit = { .it_value.tv_sec =
							 CPU_SECONDS };

		for (u64 seed = first_seed; seed < first_seed + seeds; seed++) {
			sim_title("%s (seed %llu)", scene->name, seed);
			setitimer(ITIMER_VIRTUAL, &limit, NULL);
			play(scene, seed);
		}
		exit(EXIT_SUCCESS);
	}
	waitpid(child, &status, 0);
	if (WIFSIGNALED(status))
		printf("# %s\n", strsignal(WTERMSIG(status)));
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

static bool parse_option(int letter)
{
	switch (letter) {
	case 's':
		return sim_parse_number(optarg, &first_seed);
	case 'n':
		return sim_parse_number(optarg, &seeds) && seeds;
	case 'x':
		return stop_early = true;
	case 'v':
		return sim_verbose = true;
	default:
		return false;
	}
}

int main(int argc, char **argv)
{
	static const struct scene *const lists[] = {
		write_scenes, journal_scenes,	space_scenes,  anchor_scenes,
		open_scenes,  guarantee_scenes, heal_scenes,   outage_scenes,
		clean_scenes, carry_scenes,	detach_scenes, rekey_scenes,
		scale_scenes, partial_scenes,
	};
	u32 played = 0, passed = 0;
	bool valid = true;
	int letter;

	while ((letter = getopt(argc, argv, "s:n:xv")) != -1)
		valid &= parse_option(letter);
	for (u32 i = 0; valid && i < ARRAY_SIZE(lists); i++) {
		for (const struct scene *at = lists[i]; at->name; at++) {
			if (!belongs(at, argv[optind]))
				continue;
			played++;
			passed += passes(at);
			if (stop_early && passed < played)
				return EXIT_FAILURE;
		}
	}
	if (!played)
		fputs(usage, stderr);
	return played && passed == played ? EXIT_SUCCESS : EXIT_FAILURE;
}
