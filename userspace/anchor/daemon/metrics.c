// SPDX-License-Identifier: GPL-2.0-or-later
#include "status.h"

#define PREFIX "sealed_anchor_"

static void describe(struct evbuffer *out, const char *name, const char *type,
		     const char *help)
{
	evbuffer_add_printf(out,
			    "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n",
			    name, help, name, type);
}

static void add_plain(struct evbuffer *out, const char *name, const char *help,
		      u64 value)
{
	describe(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
	evbuffer_add_printf(out, PREFIX "%s %llu\n", name, value);
}

static void add_calls(struct evbuffer *out, const struct anchord_stats *stats)
{
	describe(out, "replies_total", "counter",
		 "Replies on the direct route.");
	for (size_t call = 0; call < ARRAY_SIZE(stats->replies); call++)
		for (size_t i = 0; i < ARRAY_SIZE(stats->replies[0]); i++)
			if (stats->replies[call][i])
				evbuffer_add_printf(
					out,
					PREFIX
					"replies_total{call=\"%s\",status=\"%s\"} %llu\n",
					sealed_anchor_call_name(call),
					sealed_anchor_status_name(i),
					stats->replies[call][i]);
	describe(out, "changes_total", "counter",
		 "Changes made durable; an advance is a commit.");
	for (size_t call = 0; call < ARRAY_SIZE(stats->changes); call++)
		if (sealed_call_makes_record(call))
			evbuffer_add_printf(out,
					    PREFIX
					    "changes_total{call=\"%s\"} %llu\n",
					    sealed_anchor_call_name(call),
					    stats->changes[call]);
}

static void add_latency(struct evbuffer *out, const struct anchord_stats *stats)
{
	describe(out, "batch_seconds", "histogram",
		 "Time to answer the requests that arrived together.");
	for (int i = 0; i < ANCHORD_LATENCY_BUCKETS; i++)
		evbuffer_add_printf(out,
				    PREFIX
				    "batch_seconds_bucket{le=\"%g\"} %llu\n",
				    anchord_latency_bounds_us[i] / 1e6,
				    stats->batches_within[i]);
	evbuffer_add_printf(out,
			    PREFIX "batch_seconds_bucket{le=\"+Inf\"} %llu\n",
			    stats->batches);
	evbuffer_add_printf(out, PREFIX "batch_seconds_sum %.6f\n",
			    stats->batch_us / 1e6);
	evbuffer_add_printf(out, PREFIX "batch_seconds_count %llu\n",
			    stats->batches);
}

static void add_connections(struct evbuffer *out,
			    const struct sealed_server_stats *server)
{
	const struct {
		const char *cause;
		u64 count;
	} closed[] = {
		{ "over-limit", server->over_limit },
		{ "over-memory", server->over_memory },
		{ "idle", server->idle },
		{ "half-message", server->half_message },
		{ "garbage", server->garbage },
		{ "not-reading", server->not_reading },
	};

	add_plain(out, "connections", "Open connections.", server->connections);
	add_plain(out, "stranger_requests_total",
		  "Requests that waited in line, for want of a volume's key.",
		  server->stranger_requests);
	describe(out, "closed_connections_total", "counter",
		 "Connections that the daemon closed.");
	for (size_t i = 0; i < ARRAY_SIZE(closed); i++)
		evbuffer_add_printf(
			out,
			PREFIX "closed_connections_total{cause=\"%s\"} %llu\n",
			closed[i].cause, closed[i].count);
}

static void add_cargo(struct evbuffer *out,
		      const struct anchord_figures *figures)
{
	add_plain(out, "carries", "1 if a commit may bring its blocks.",
		  figures->backend.carries);
	add_plain(out, "carried_commits_total", "Commits that brought blocks.",
		  figures->stats.carried_commits);
	add_plain(out, "carried_parcels_total", "The blocks that they brought.",
		  figures->stats.carried_parcels);
	add_plain(out, "held_parcels", "Blocks in connections' memory.",
		  figures->server.held_parcels);
	add_plain(out, "damaged_cargo_total",
		  "Times that a commit's stored blocks were found damaged.",
		  figures->backend.damaged_cargo);
}

void anchord_write_metrics(const struct anchord_figures *figures,
			   struct evbuffer *out)
{
	const struct anchord_backend *backend = &figures->backend;
	const struct anchord_stats *stats = &figures->stats;

	describe(out, "info", "gauge", "The release and its store.");
	evbuffer_add_printf(out, PREFIX "info{version=\"%s\",store=\"%s\"} 1\n",
			    SEALED_VERSION, figures->store_name);
	add_calls(out, stats);
	add_latency(out, stats);
	add_connections(out, &figures->server);
	add_cargo(out, figures);
	add_plain(
		out, "volumes",
		"Volumes, as counted at the last start, enrollment or health check.",
		figures->volumes);
	add_plain(out, "max_volumes", "The limit on volumes.",
		  figures->max_volumes);
	add_plain(out, "store_syncs_total", "Durable writes to the store.",
		  backend->syncs);
	add_plain(out, "store_errors_total", "Failed loads and writes.",
		  stats->store_errors);
	add_plain(out, "store_failing",
		  "1 if the last read or write failed, or the store is silent.",
		  figures->store_failing);
	add_plain(out, "damaged_records",
		  "Volumes whose record is damaged, until they are restored.",
		  figures->damaged_records);
	add_plain(out, "store_damaged",
		  "1 if a page of the database is damaged.",
		  stats->damaged_pages);
	add_plain(out, "reload_failed",
		  "1 if the last SIGHUP found a bad file.",
		  stats->reload_failed);
	if (!strcmp(figures->store_name, "tpm2")) {
		add_plain(out, "tpm_increments_total",
			  "Increments by this process.",
			  backend->tpm_increments);
		add_plain(out, "tpm_throttled_total",
			  "Batches put off by the TPM's limit on its rate.",
			  backend->tpm_throttled);
		add_plain(out, "tpm_mended_total",
			  "Damaged records that a spare copy made good.",
			  backend->tpm_mended);
		add_plain(out, "tpm_counter", "The NV counter's value.",
			  backend->tpm_counter);
	} else if (!strcmp(figures->store_name, "etcd")) {
		add_plain(out, "etcd_failovers_total",
			  "Moves to the next endpoint.",
			  backend->etcd_failovers);
		add_plain(
			out, "etcd_refusals_total",
			"Answers from another cluster, or from an older state.",
			backend->etcd_refusals);
		add_plain(out, "etcd_compactions_total", "Compactions.",
			  backend->etcd_compactions);
	}
}
