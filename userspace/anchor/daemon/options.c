// SPDX-License-Identifier: GPL-2.0-or-later
#include "options.h"

#include <err.h>
#include <stdlib.h>

#include "anchord.h"
#include "userspace/anchor/arguments.h"

#define DEFAULT_CHECK_SECONDS 5
#define CONNECTIONS_CEILING 1000000
#define COUNT_CEILING 1000000000

static struct anchord_options options;
/* What needs more than copying. */
static struct {
	const char *store, *max_connections, *idle_timeout, *max_volumes;
	const char *check_interval;
	int development, no_carry;
} given;

/* clang-format off */
static struct poptOption table[] = {
	{ "listen", 0, POPT_ARG_ARGV, &options.listen, 0,
	  "Serve on unix:PATH, tcp:HOST:PORT or vsock:CID:PORT; may be repeated", "ADDRESS" },
	{ "state", 0, POPT_ARG_STRING, &options.backend.state_dir, 0,
	  "Keep keys and records here; made on first start", "DIR" },
	{ "store", 0, POPT_ARG_STRING, &given.store, 0,
	  "sqlite (the default), tpm2[:TCTI] or etcd:URL[,URL]...", "STORE" },
	{ "enroll-token", 0, POPT_ARG_STRING, &options.token_file, 0,
	  "Enroll only for those who have this file's text", "FILE" },
	{ "enroll-tokens", 0, POPT_ARG_STRING, &options.named_tokens_file, 0,
	  "Likewise for each line of NAME QUOTA TOKEN, up to that many volumes", "FILE" },
	{ "metrics", 0, POPT_ARG_STRING, &options.metrics, 0,
	  "Serve /metrics, /healthz and /readyz over HTTP", "ADDRESS" },
	{ "max-connections", 0, POPT_ARG_STRING, &given.max_connections, 0,
	  "Keep at most N connections (16384)", "N" },
	{ "idle-timeout", 0, POPT_ARG_STRING, &given.idle_timeout, 0,
	  "Close a connection that is idle for so long (300)", "SECONDS" },
	{ "max-volumes", 0, POPT_ARG_STRING, &given.max_volumes, 0,
	  "Hold at most N volumes, retired ones included (1000000)", "N" },
	{ "check-interval", 0, POPT_ARG_STRING, &given.check_interval, 0,
	  "Read a few of the store's records this often, unasked (5)", "SECONDS" },
	{ "no-carry", 0, POPT_ARG_NONE, &given.no_carry, 0,
	  "Take no blocks with a commit, which makes each fsync wait twice", NULL },
	{ "allow-development-platform", 0, POPT_ARG_NONE, &given.development, 0,
	  "Provision a monitor on SVM, which proves nothing about its host", NULL },
	{ "etcd-prefix", 0, POPT_ARG_STRING, &options.backend.etcd_prefix, 0,
	  "Begin every etcd key with this (/dm-sealed/)", "PREFIX" },
	{ "etcd-cacert", 0, POPT_ARG_STRING, &options.backend.etcd_cacert, 0,
	  "Verify etcd with this certificate authority", "FILE" },
	{ "etcd-cert", 0, POPT_ARG_STRING, &options.backend.etcd_cert, 0,
	  "Show etcd this client certificate", "FILE" },
	{ "etcd-key", 0, POPT_ARG_STRING, &options.backend.etcd_key, 0,
	  "The client certificate's private key", "FILE" },
	POPT_TABLEEND
};
/* clang-format on */

static const struct anchord_store_kind stores[] = {
	{ "sqlite", anchord_sqlite_open, false },
	{ "tpm2", anchord_tpm2_open, true },
	{ "etcd", anchord_etcd_open, false },
};

static unsigned int parse_count(const char *name, const char *text,
				unsigned int usual, unsigned int ceiling)
{
	return text ? anchor_arguments_number(name, text, 1, ceiling) : usual;
}

static void parse_store(const char *text)
{
	size_t length = strcspn(text, ":");
	const char *argument = text[length] ? text + length + 1 : NULL;

	options.backend.argument = argument;
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
		if (strlen(stores[i].name) == length &&
		    !strncmp(text, stores[i].name, length))
			options.store = &stores[i];
	if (!options.store || !strcmp(text, "etcd") ||
	    (argument && (!*argument || options.store == &stores[0])))
		errx(EXIT_FAILURE,
		     "--store takes sqlite, tpm2[:TCTI] or etcd:URL[,URL]..., not '%s'",
		     text);
}

static void check_together(void)
{
	const struct anchord_backend_config *backend = &options.backend;

	if (!options.listen || !backend->state_dir)
		errx(EXIT_FAILURE,
		     "--listen ADDRESS and --state DIR are required; see --help");
	if (!backend->etcd_cert != !backend->etcd_key)
		errx(EXIT_FAILURE, "--etcd-cert and --etcd-key go together");
	if ((backend->etcd_cert || backend->etcd_cacert ||
	     backend->etcd_prefix) &&
	    strcmp(options.store->name, "etcd") != 0)
		errx(EXIT_FAILURE, "the --etcd options need --store etcd:URL");
}

const struct anchord_options *anchord_options_parse(int argc, char **argv)
{
	const char **words = anchor_arguments_parse(
		argc, argv, table,
		"--listen ADDRESS --state DIR [OPTION]...\n"
		"Keep the latest commit of each dm-sealed volume, so that an older disk is refused.\n");

	if (*words)
		errx(EXIT_FAILURE, "unexpected argument '%s'; see --help",
		     *words);
	parse_store(given.store ?: stores[0].name);
	options.allow_development_platform = given.development;
	options.backend.declines_cargo = given.no_carry;
	options.max_connections = parse_count("--max-connections",
					      given.max_connections, 0,
					      CONNECTIONS_CEILING);
	options.idle_seconds = parse_count("--idle-timeout", given.idle_timeout,
					   0, COUNT_CEILING);
	options.max_volumes = parse_count("--max-volumes", given.max_volumes,
					  ANCHORD_DEFAULT_MAX_VOLUMES,
					  COUNT_CEILING);
	options.check_seconds =
		parse_count("--check-interval", given.check_interval,
			    DEFAULT_CHECK_SECONDS, COUNT_CEILING);
	check_together();
	while (options.listen[options.listen_count])
		options.listen_count++;
	if (options.listen_count > ANCHORD_MAX_LISTENERS)
		errx(EXIT_FAILURE, "at most %d --listen addresses",
		     ANCHORD_MAX_LISTENERS);
	return &options;
}
