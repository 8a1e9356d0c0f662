// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * sealed-anchord: starts the parts in order, and listens only once all work.
 */
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>
#include <time.h>
#include <unistd.h>

#include "batch.h"
#include "control.h"
#include "options.h"
#include "rotation.h"
#include "state.h"
#include "status.h"
#include "tokens.h"
#include "upkeep.h"
#include "userspace/anchor/stores/pulse.h"

#define MAX_PROTOCOLS 8

struct routine {
	struct anchord *anchord;
	const struct anchord_options *options;
	unsigned int seconds_since_check;
};

static u64 unix_time(void)
{
	return time(NULL);
}

static int open_state(struct anchord *anchord,
		      const struct anchord_options *options)
{
	struct anchord_backend_config copy = options->backend, *config = &copy;
	bool first_start;

	if (anchord_state_check_store(config->state_dir, anchord->store_name,
				      &first_start))
		return -EINVAL;
	config->may_create = first_start &&
			     !anchord_state_has_identity(config->state_dir);
	if (anchord_state_load_keys(&anchord->identity, config->may_create))
		return -EINVAL;
	config->secret = anchord->identity.secret;
	config->service = &anchord->identity.service;
	anchord->backend = options->store->open(config);
	if (!anchord->backend || anchord_count(anchord) ||
	    anchord_check_all(anchord))
		return -EIO;
	if (anchord_state_keep_keys(&anchord->identity, config->may_create))
		return -EIO;
	memcpy(anchord->known_admin, config->service->admin,
	       sizeof(anchord->known_admin));
	if (!first_start)
		return 0;
	return anchord_state_record_store(config->state_dir,
					  anchord->store_name);
}

static void on_second(int unused, short what, void *argument)
{
	struct routine *routine = argument;

	anchord_pulse(ANCHORD_PULSE_WORKING);
	if (++routine->seconds_since_check >= routine->options->check_seconds) {
		routine->seconds_since_check = 0;
		if (!anchord_check_some(routine->anchord))
			anchord_check_cargo(routine->anchord);
	}
	anchord_follow_admin(routine->anchord);
	anchord_status_publish(routine->anchord);
}

static void on_hangup(int number, short what, void *argument)
{
	struct routine *routine = argument;
	struct anchord *anchord = routine->anchord;
	struct anchord_backend *backend = anchord->backend;
	bool failed = anchord_tokens_load(&anchord->identity.service,
					  routine->options);

	failed |= anchord_protocols_start(&anchord->identity) != 0;
	failed |= backend->reload && backend->reload(backend);
	anchord->stats.reload_failed = failed;
	anchord_status_publish(anchord);
	sealed_daemon_log(
		"reloaded%s",
		failed ?
			" in part: the file above is ignored until it is corrected" :
			"");
}

/* SIGHUP waits while there is nothing to reload, since it would be fatal. */
static void hold_hangups(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	pthread_sigmask(how, &set, NULL);
}

static int listen_and_run(struct anchord *anchord,
			  const struct anchord_options *options)
{
	struct event_base *base = sealed_server_events(anchord->server);
	const struct timeval second = { .tv_sec = 1 };
	struct routine routine = { anchord, options, 0 };
	struct event *clock =
		event_new(base, -1, EV_PERSIST, on_second, &routine);
	struct event *hangup = evsignal_new(base, SIGHUP, on_hangup, &routine);
	int error = 0;

	if (!clock || !hangup || event_add(clock, &second) ||
	    event_add(hangup, NULL))
		error = -ENOMEM;
	for (size_t i = 0; i < options->listen_count && !error; i++)
		error = sealed_server_listen(anchord->server,
					     options->listen[i]);
	if (!error && options->metrics)
		error = anchord_status_start(anchord, options->metrics);
	for (size_t i = 0; i < options->listen_count && !error; i++)
		sealed_daemon_log("listening on %s, with the %s store",
				  options->listen[i], anchord->store_name);
	if (!error) {
		sd_notify(0, "READY=1");
		hold_hangups(SIG_UNBLOCK);
		error = sealed_server_run(anchord->server);
		hold_hangups(SIG_BLOCK);
	}
	anchord_status_stop(anchord);
	if (hangup)
		event_free(hangup);
	if (clock)
		event_free(clock);
	return error;
}

static int serve(struct anchord *anchord, const struct anchord_options *options,
		 int state_fd)
{
	const struct sealed_framing *framings[MAX_PROTOCOLS + 1] = {};
	struct sealed_server_config config = {
		.framings = framings,
		.serve = anchord_serve,
		.identify = anchord_identify,
		.context = anchord,
		.max_connections = options->max_connections,
		.idle_seconds = options->idle_seconds,
	};
	struct anchord_control *control;
	int error;

	for (size_t i = 0; anchord_protocols[i]; i++) {
		sealed_assert(i < MAX_PROTOCOLS);
		framings[i] = &anchord_protocols[i]->framing;
	}
	if (anchord_protocols_start(&anchord->identity))
		return -EINVAL;
	anchord->server = sealed_server_create(&config);
	if (!anchord->server)
		return -ENOMEM;
	control = anchord_control_create(anchord, state_fd);
	error = control ? listen_and_run(anchord, options) : -EIO;
	anchord_control_destroy(control);
	sealed_server_destroy(anchord->server);
	return error;
}

int main(int argc, char **argv)
{
	const struct anchord_options *options =
		anchord_options_parse(argc, argv);
	struct anchord anchord = {};
	int lock, error;

	anchord.identity.state_dir = options->backend.state_dir;
	anchord.identity.allow_development_platform =
		options->allow_development_platform;
	anchord.identity.is_sealed = options->store->seals_keys;
	anchord.identity.service.clock = unix_time;
	anchord.store_name = options->store->name;
	anchord.max_volumes = options->max_volumes;

	/* A store that cannot be written or reached is an error, not the end. */
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	hold_hangups(SIG_BLOCK);
	sealed_daemon_protect();
	if (anchord_tokens_load(&anchord.identity.service, options))
		return EXIT_FAILURE;
	lock = anchord_state_lock(options->backend.state_dir);
	error = lock < 0 || open_state(&anchord, options) ||
		serve(&anchord, options, lock);
	if (anchord.backend)
		anchord.backend->close(anchord.backend);
	anchord_roster_destroy(&anchord.roster);
	anchord_tokens_destroy(&anchord.identity.service);
	if (lock >= 0)
		close(lock);
	sealed_wipe(&anchord.identity, sizeof(anchord.identity));
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
