// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sealed-enclaved: serves the anchor protocol and quotes from the sealing
 * enclave, one request at a time.
 */
#include <err.h>
#include <popt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "relay.h"
#include "userspace/platform/daemon.h"
#include "userspace/platform/trust.h"

/* As sealedctl's. */
#define EXIT_REFUSED 2

static struct {
	const char **listen;
	char *anchor, *images;
	int version;
} options;

static const struct poptOption option_table[] = {
	{ "listen", 0, POPT_ARG_ARGV, &options.listen, 0,
	  "where volumes reach the enclave; may be repeated", "ADDRESS" },
	{ "anchor", 0, POPT_ARG_STRING, &options.anchor, 0,
	  "where sealed-anchord listens; commas give failover", "ADDRESS" },
	{ "images", 0, POPT_ARG_STRING, &options.images, 0,
	  "folder of the enclaves' images (default: ../lib/dm-sealed)", "DIR" },
	{ "version", 'V', POPT_ARG_NONE, &options.version, 0,
	  "print the version", NULL },
	POPT_AUTOHELP POPT_TABLEEND
};

static const struct sealed_framing anchor_framing = {
	SEALED_ANCHOR_MAGIC, SEALED_ANCHOR_MESSAGE_BYTES,
	SEALED_ANCHOR_MESSAGE_BYTES
};
static const struct sealed_framing quote_framing = {
	SEALED_QUOTE_MAGIC, sizeof(struct sealed_quote),
	sizeof(struct sealed_quote)
};
static const struct sealed_framing *const framings[] = { &anchor_framing,
							 &quote_framing, NULL };

static struct relay relay;
static int exit_status;

static void stop(void)
{
	exit_status = EXIT_FAILURE;
	raise(SIGTERM);
}

static enum sealer_outcome pass_reply(struct sealed_call *call)
{
	const union sealer_message *reply = &relay.mailbox.message;
	unsigned int count = sealed_anchor_parcels_after(&reply->anchor);
	struct sealed_parcel *room = count ? sealed_call_enclose(call, count) :
					     NULL;

	if (count && !room)
		return SEALER_FAILED;
	if (count)
		memcpy(room, relay.parcels, count * sizeof(*room));
	memcpy(call->reply, reply, call->framing->reply_bytes);
	return SEALER_OK;
}

static enum sealer_outcome ask_enclave(struct sealed_call *call)
{
	union sealer_message *message = &relay.mailbox.message;
	int outcome;

	if (!relay.is_provisioned && relay_provision(&relay))
		return SEALER_COUNTER_SILENT;
	memset(message, 0, sizeof(*message));
	memcpy(message, call->request, call->framing->request_bytes);
	relay.parcel_count = call->parcel_count;
	if (call->parcel_count)
		memcpy(relay.parcels, call->parcels,
		       call->parcel_count * sizeof(*call->parcels));
	outcome = relay_serve(&relay);
	if (outcome < 0) {
		stop();
		return SEALER_FAILED;
	}
	return outcome ? (enum sealer_outcome)outcome : pass_reply(call);
}

static void serve(void *context, struct sealed_call *calls, size_t count)
{
	enum sealer_outcome outcome = SEALER_OK;
	struct sealed_call *call;

	for (call = calls; call < calls + count; call++) {
		/* One wait for a silent anchor is enough for the whole batch. */
		if (outcome != SEALER_COUNTER_SILENT)
			outcome = ask_enclave(call);
		/* Once more, with new credentials. */
		if (outcome == SEALER_COUNTER_DENIED)
			outcome = ask_enclave(call);
		if (outcome && call->framing == &quote_framing)
			sealed_quote_refuse(call->reply,
					    SEALED_ANCHOR_UNAVAILABLE);
		else if (outcome)
			sealed_anchor_begin_reply(call->request, call->reply,
						  SEALED_ANCHOR_UNAVAILABLE);
	}
}

static int run_server(void)
{
	const struct sealed_server_config config = { .framings = framings,
						     .serve = serve };
	struct sealed_server *server = sealed_server_create(&config);
	int error = server ? 0 : -ENOMEM;
	const char **address;

	for (address = options.listen; !error && *address; address++)
		error = sealed_server_listen(server, *address);
	if (!error)
		error = sealed_server_run(server);
	sealed_server_destroy(server);
	return error;
}

static void parse_options(int argc, const char **argv)
{
	poptContext context = poptGetContext(NULL, argc, argv, option_table, 0);
	int error = poptGetNextOpt(context);

	if (error < -1)
		errx(EXIT_FAILURE, "%s: %s; see --help",
		     poptBadOption(context, 0), poptStrerror(error));
	if (poptPeekArg(context))
		errx(EXIT_FAILURE, "unexpected argument '%s'; see --help",
		     poptPeekArg(context));
	poptFreeContext(context);

	if (options.version) {
		puts("sealed-enclaved " SEALED_VERSION);
		exit(EXIT_SUCCESS);
	}
	if (!options.listen || !options.anchor)
		errx(EXIT_FAILURE, "give --listen and --anchor; see --help");
}

int main(int argc, const char **argv)
{
	char library[PATH_MAX];
	int error;

	parse_options(argc, argv);
	if (!options.images && sealed_library_folder(library))
		errx(EXIT_FAILURE, "cannot find this program: give --images");
	if (relay_open(&relay, options.images ?: library, options.anchor))
		return EXIT_FAILURE;
	/* A page that a flush needs must not have to be read from a disk. */
	mlockall(MCL_CURRENT);
	sealed_daemon_protect();

	/* If the anchor is not up yet, each request tries again. */
	error = relay_provision(&relay);
	if (!error || error == -EAGAIN)
		error = run_server();
	relay_close(&relay);
	if (error)
		return error == -EACCES ? EXIT_REFUSED : EXIT_FAILURE;
	return exit_status;
}
