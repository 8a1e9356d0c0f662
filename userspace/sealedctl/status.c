// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "sealedctl.h"
#include "userspace/libsealed/units.h"

/* Lists of keys, each between spaces. */
#define WORDS \
	" name anchor state state_reason uuid root recovery on_spare_full cipher_driver scrub volume_features defrag rekey anchor_link "
#define FLAGS " atomic_active held written read_only ephemeral "
#define LATENCY_SUFFIX "_us"

static bool is_among(const char *list, const char *key)
{
	char spaced[128];

	snprintf(spaced, sizeof(spaced), " %s ", key);
	return strstr(list, spaced);
}

/* A key that a later target adds is passed on by the look of its value. */
static void put_field(void *context, const char *key, const char *value)
{
	struct json_object *object = context;
	const char *dot = strchr(key, '.');
	u64 number;

	if (dot) {
		struct json_object *outer = object;
		char group[128];

		snprintf(group, sizeof(group), "%.*s", (int)(dot - key), key);
		if (!json_object_object_get_ex(outer, group, &object)) {
			object = json_object_new_object();
			json_object_object_add(outer, group, object);
		}
		key = dot + 1;
	}
	if (is_among(WORDS, key) || sealed_number_parse(value, &number))
		put_text(object, key, value);
	else if (is_among(FLAGS, key))
		put_flag(object, key, number);
	else
		put_number(object, key, number);
}

/* Leaves the braces open for one more label. */
static void print_series(const char *metric, const char *name, const char *uuid)
{
	printf("sealed_%s{name=\"", metric);
	for (; *name; name++)
		printf(strchr("\\\"", *name) ? "\\%c" : "%c", *name);
	printf("\",uuid=\"%s\"", uuid);
}

static bool is_counter(const char *key)
{
	for (int counter = 0; counter < SEALED_COUNTERS; counter++)
		if (!strcmp(key, sealed_counter_name(counter)))
			return true;
	return !strcmp(key, "forced_commits");
}

static void print_metric(const char *key, struct json_object *value,
			 const char *name, const char *uuid)
{
	const char *suffix = strstr(key, LATENCY_SUFFIX);
	bool counts = is_counter(key);
	char metric[128];

	if (json_object_is_type(value, json_type_object) && suffix) {
		snprintf(metric, sizeof(metric), "%.*s_seconds",
			 (int)(suffix - key), key);
		printf("# TYPE sealed_%s summary\n", metric);
		json_object_object_foreach(value, percentile, micros) {
			print_series(metric, name, uuid);
			printf(",quantile=\"%g\"} %.6f\n",
			       strtod(percentile + 1, NULL) / 100,
			       json_object_get_double(micros) / 1e6);
		}
	} else if (!json_object_is_type(value, json_type_string)) {
		snprintf(metric, sizeof(metric), "%s%s", key,
			 counts ? "_total" : "");
		printf("# TYPE sealed_%s %s\n", metric,
		       counts ? "counter" : "gauge");
		print_series(metric, name, uuid);
		printf("} %llu\n", (u64)json_object_get_uint64(value));
	}
}

static void print_metrics(struct json_object *fields, const char *name)
{
	const char *uuid =
		json_object_get_string(json_object_object_get(fields, "uuid"));
	const char *now =
		json_object_get_string(json_object_object_get(fields, "state"));

	puts("# TYPE sealed_state gauge");
	for (int state = 0; state <= SEALED_STATE_FAILED; state++) {
		print_series("state", name, uuid);
		printf(",state=\"%s\"} %d\n", sealed_state_name(state),
		       !strcmp(sealed_state_name(state), now));
	}
	json_object_object_foreach(fields, key, value)
		print_metric(key, value, name, uuid);
}

static int run_status(struct sealed_handle *handle,
		      const struct arguments *args)
{
	struct json_object *fields;
	int error;

	if (given(args, O(JSON)) && given(args, O(PROMETHEUS)))
		return fail(-EINVAL, "choose one of --json and --prometheus");
	if (!given(args, O(PROMETHEUS)))
		return sealed_query(handle, args->name, put_field, report);
	fields = json_object_new_object();
	error = sealed_query(handle, args->name, put_field, fields);
	if (!error)
		print_metrics(fields, args->name);
	json_object_put(fields);
	return error;
}

const struct command status_command = {
	.name = "status",
	.operands = "NAME",
	.summary = "Show an open volume's state and counters",
	.example = "status data --json | jq -r .state",
	.options = O(JSON) | O(PROMETHEUS),
	.run = run_status,
};
