// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sealed-anchorctl's command line.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "anchorctl.h"
#include "snp.h"
#include "userspace/anchor/arguments.h"
#include "userspace/platform/keyfile.h"

#define DEFAULT_STATE_DIR "/var/lib/sealed-anchord"

enum takes {
	/* Its last word, if it has any. */
	TAKES_UUID = 1,
	TAKES_JSON = 2,
	TAKES_ADMIN_KEY = 4,
	TAKES_TERMS = 8,
	TAKES_SNP = 16,
};

static const struct command {
	const char *name;
	const char *usage;
	int min_words, max_words;
	unsigned int takes;
	int (*run)(const struct request *request);
} commands[] = {
	{ "list", "", 0, 0, TAKES_JSON, anchorctl_list },
	{ "show", " UUID", 1, 1, TAKES_UUID | TAKES_JSON, anchorctl_show },
	{ "log", " [UUID]", 0, 1, TAKES_UUID | TAKES_JSON, anchorctl_log },
	{ "tokens", "", 0, 0, TAKES_JSON, anchorctl_tokens },
	{ "health", "", 0, 0, TAKES_JSON, anchorctl_health },
	{ "grant", " restore|retire UUID", 2, 2,
	  TAKES_UUID | TAKES_ADMIN_KEY | TAKES_TERMS, anchorctl_grant },
	{ "rotate-admin", " NEW.pub", 1, 1, 0, anchorctl_rotate_admin },
	{ "repair", " UUID", 1, 1, TAKES_UUID, anchorctl_repair },
	{ "salvage", "", 0, 0, 0, anchorctl_salvage },
	{ "backup", " NEW-DIR", 1, 1, 0, anchorctl_backup },
	{ "accept-older", "", 0, 0, 0, anchorctl_accept_older },
	{ "check-report", " FILE --certificates DIR", 1, 1,
	  TAKES_JSON | TAKES_SNP, anchorctl_check_report },
};

static struct request request;

/* clang-format off */
static struct poptOption options[] = {
	{ "state", 0, POPT_ARG_STRING, &request.state_dir, 0,
	  "The daemon's state folder (" DEFAULT_STATE_DIR ")", "DIR" },
	{ "json", 0, POPT_ARG_NONE, &request.json, 0, "Print JSON", NULL },
	{ "admin-key", 0, POPT_ARG_STRING, &request.admin_key, 0,
	  "Sign with this key (DIR/admin.key)", "FILE" },
	{ "epoch", 0, POPT_ARG_STRING, &request.epoch, 0,
	  "grant: for this writer epoch, without asking the daemon", "N" },
	{ "valid-for", 0, POPT_ARG_STRING, &request.valid_for, 0,
	  "grant: for this long, and at this anchor only", "SECONDS" },
	{ "anchor-pubkey", 0, POPT_ARG_STRING, &request.anchor_pubkey, 0,
	  "The anchor that --valid-for names (DIR/anchor.pub)", "FILE" },
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, anchorctl_snp_options, 0,
	  "For check-report:", NULL },
	POPT_TABLEEND
};

static const char synopsis[] = "[OPTION]... COMMAND\n\n"
	"  list, show UUID             Every volume, or one\n"
	"  log [UUID]                  Who enrolled, opened, restored or retired\n"
	"  tokens                      How much of its quota each enroll token has used\n"
	"  health                      Whether the daemon and its store work\n"
	"  grant restore|retire UUID   Let someone do that to one volume, once\n"
	"  rotate-admin NEW.pub        Replace the admin key, and cancel its grants\n"
	"  repair UUID                 Let a restore replace a damaged record\n"
	"  salvage                     Rebuild a database that has damaged pages\n"
	"  backup NEW-DIR              Copy the state folder, while the daemon runs\n"
	"  accept-older                Let the next start use a store that was put back\n"
	"  check-report FILE           Judge an SEV-SNP attestation report\n";
/* clang-format on */

static const struct command *find_command(const char *name)
{
	if (!name)
		errx(EXIT_USAGE, "no command; see --help");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcmp(commands[i].name, name))
			return &commands[i];
	errx(EXIT_USAGE, "unknown command '%s'; see --help", name);
}

static void check_option(const struct command *command, const char *name,
			 bool given, enum takes needed)
{
	if (given && !(command->takes & needed))
		errx(EXIT_USAGE, "%s does not take %s", command->name, name);
}

static void check_request(const struct command *command)
{
	char text[SEALED_TEXT_FILE_BYTES];
	int count = 0;
	uuid_t uuid;

	while (request.words[count])
		count++;
	if (count < command->min_words || count > command->max_words)
		errx(EXIT_USAGE, "usage: sealed-anchorctl %s%s", command->name,
		     command->usage);
	check_option(command, "--json", request.json, TAKES_JSON);
	check_option(command, "--admin-key", request.admin_key,
		     TAKES_ADMIN_KEY);
	check_option(command, "--epoch", request.epoch, TAKES_TERMS);
	check_option(command, "--valid-for", request.valid_for, TAKES_TERMS);
	check_option(command, "the options of check-report",
		     anchorctl_has_snp_options(), TAKES_SNP);
	if (request.anchor_pubkey && !request.valid_for)
		errx(EXIT_USAGE, "--anchor-pubkey goes with grant --valid-for");
	if (!count || !(command->takes & TAKES_UUID))
		return;
	snprintf(text, sizeof(text), "%s", request.words[count - 1]);
	if (uuid_parse(sealed_text_trim(text), uuid))
		errx(EXIT_USAGE, "'%s' is not a UUID; `list` shows them", text);
	uuid_unparse_lower(uuid, request.uuid);
}

int main(int argc, char **argv)
{
	const char **words =
		anchor_arguments_parse(argc, argv, options, synopsis);
	const struct command *command = find_command(*words);
	int code;

	request.state_dir = request.state_dir ?: DEFAULT_STATE_DIR;
	request.words = words + 1;
	check_request(command);
	code = command->run(&request);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_USAGE, "cannot write the output");
	return code;
}
