// SPDX-License-Identifier: GPL-2.0-or-later
#include "mapper.h"

#include <ctype.h>
#include <keyutils.h>
#include <libdevmapper.h>
#include <libkmod.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <syslog.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "sealed/platform.h"

#define KEY_PREFIX "sealed:"
#define KEY_NAME_BYTES (sizeof(KEY_PREFIX) + UUID_STR_LEN)
/* Of a mapping's device-mapper uuid, which goes on with the id and the name. */
#define MAPPING_PREFIX "SEALED-"
#define MAPPING_UUID_BYTES 129

static __printf(5, 6) void pass_log(int level, const char *file, int line,
				    int error, const char *format, ...)
{
	char text[512];
	va_list arguments;

	if ((level & LOG_PRIMASK) > LOG_WARNING)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	sealed_log(SEALED_LOG_INFO, "libdevmapper", "%s", text);
}

int sealed_table_add(struct sealed_table *table, const char *format, ...)
{
	size_t used = strlen(table->arguments);
	size_t room = sizeof(table->arguments) - used;
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = vsnprintf(table->arguments + used, room, format, arguments);
	va_end(arguments);
	return (size_t)size < room ? 0 : -E2BIG;
}

int sealed_table_add_quoted(struct sealed_table *table, const char *text)
{
	int error = *table->arguments ? sealed_table_add(table, " ") : 0;

	for (; !error && *text; text++) {
		/* The kernel takes 0xa0 for a space too. */
		bool special = isspace((u8)*text) || strchr("\\\xa0", *text);

		error = sealed_table_add(table, special ? "\\%c" : "%c", *text);
	}
	return error;
}

static void name_key(const u8 *uuid, char name[KEY_NAME_BYTES])
{
	uuid_unparse_lower(uuid, stpcpy(name, KEY_PREFIX));
}

static key_serial_t keyring(bool shared)
{
	/* Naming the session's would create a new one, for this process alone. */
	return shared ? keyctl_get_keyring_ID(KEY_SPEC_SESSION_KEYRING, false) :
			KEY_SPEC_THREAD_KEYRING;
}

int sealed_table_add_key(struct sealed_table *table,
			 const u8 uuid[SEALED_UUID_BYTES],
			 const u8 key[SEALED_KEY_BYTES], bool shared)
{
	char name[KEY_NAME_BYTES];
	key_serial_t serial;

	name_key(uuid, name);
	serial = add_key("logon", name, key, SEALED_KEY_BYTES, keyring(shared));
	if (serial < 0 ||
	    (shared && keyctl_set_timeout(serial, SEALED_SHARED_KEY_SECONDS)))
		return -errno;
	return sealed_table_add(table, " :%d:logon:%s", SEALED_KEY_BYTES, name);
}

void sealed_key_drop(const u8 uuid[SEALED_UUID_BYTES], bool shared)
{
	char name[KEY_NAME_BYTES];
	key_serial_t serial;

	name_key(uuid, name);
	serial = keyctl_search(keyring(shared), "logon", name, 0);
	if (serial > 0)
		keyctl_invalidate(serial);
}

/* One ioctl. Fields that it does not need are zero. */
struct call {
	int type;
	const char *name;
	const char *uuid;
	const char *message;
	const struct sealed_table *table;
	bool read_only, no_flush;
	/* Takes what it wants from the answer. */
	int (*read)(struct dm_task *task, void *result);
	void *result;
};

static bool prepare(struct dm_task *task, const struct call *call)
{
	return (!call->uuid || dm_task_set_uuid(task, call->uuid)) &&
	       (!call->message || dm_task_set_message(task, call->message)) &&
	       (!call->read_only || dm_task_set_ro(task)) &&
	       (!call->no_flush || dm_task_no_flush(task)) &&
	       (!call->table ||
		dm_task_add_target(task, 0, call->table->sectors,
				   SEALED_TARGET_NAME,
				   call->table->arguments)) &&
	       dm_task_retry_remove(task) &&
	       /* Growing needs no frozen filesystem. */
	       (call->type != DM_DEVICE_RESUME || dm_task_skip_lockfs(task));
}

static int run(const struct call *call)
{
	bool tells_udev = call->type == DM_DEVICE_RESUME ||
			  call->type == DM_DEVICE_REMOVE;
	struct dm_task *task;
	int unusable = geteuid() ? -EACCES : -ENOPKG, error = 0;
	uint32_t cookie = 0;

	dm_log_with_errno_init(pass_log);
	task = dm_task_create(call->type);
	if (!task)
		return unusable;
	if (call->name && !dm_task_set_name(task, call->name))
		error = -ENXIO;
	else if (!prepare(task, call) ||
		 (tells_udev && !dm_task_set_cookie(task, &cookie, 0)))
		error = -ENOMEM;
	else if (!dm_task_run(task))
		error = -dm_task_get_errno(task) ?: unusable;
	else if (call->read)
		error = call->read(task, call->result);
	if (tells_udev)
		dm_udev_wait(cookie);
	dm_task_destroy(task);
	/* Or our children would inherit its descriptor for /dev/mapper/control. */
	dm_lib_release();
	return error;
}

/* Copies the one target's text, or leaves @text empty if there is no table. */
static int read_target(struct dm_task *task, uint64_t *sectors, char *text)
{
	char *type = NULL, *arguments = NULL;
	struct dm_info info;
	uint64_t start;

	if (!dm_task_get_info(task, &info) || !info.exists)
		return -ENXIO;
	if (dm_get_next_target(task, NULL, &start, sectors, &type, &arguments))
		return -EMEDIUMTYPE;
	if (!type && !strncmp(dm_task_get_uuid(task), MAPPING_PREFIX,
			      strlen(MAPPING_PREFIX)))
		return 0;
	if (!type || strcmp(type, SEALED_TARGET_NAME) != 0)
		return -EMEDIUMTYPE;
	return dm_strncpy(text, arguments, SEALED_MAPPER_TEXT_BYTES) ? 0 :
								       -E2BIG;
}

static int read_status(struct dm_task *task, void *result)
{
	struct sealed_mapping *mapping = result;
	struct dm_info info;
	uint64_t sectors;

	if (dm_task_get_info(task, &info))
		mapping->device = makedev(info.major, info.minor);
	return read_target(task, &sectors, mapping->status);
}

static int read_table(struct dm_task *task, void *result)
{
	struct sealed_table *table = result;
	uint64_t sectors = 0;
	int error = read_target(task, &sectors, table->arguments);

	table->sectors = sectors;
	return error;
}

static int read_disk(struct dm_task *task, void *result)
{
	struct dm_deps *deps = dm_task_get_deps(task);

	if (!deps || deps->count != 1)
		return -EMEDIUMTYPE;
	*(dev_t *)result = deps->device[0];
	return 0;
}

/* Undoes sealed_table_add_quoted() for argument number @index. */
static void take_argument(const char *arguments, int index, char *text)
{
	for (const char *next = arguments; *next && index >= 0; next++) {
		if (*next == ' ') {
			index--;
			continue;
		}
		next += *next == '\\' && next[1];
		if (!index)
			*text++ = *next;
	}
	*text = '\0';
}

int sealed_mapping_query(const char *name, struct sealed_mapping *mapping)
{
	char uuid[SEALED_MAPPER_TEXT_BYTES];
	int error;

	memset(mapping, 0, sizeof(*mapping));
	error = run(&(struct call){ DM_DEVICE_STATUS, name, .read = read_status,
				    .result = mapping });
	if (error || !*sealed_field(mapping->status, "uuid"))
		return error;
	error = run(&(struct call){ DM_DEVICE_TABLE, name, .read = read_table,
				    .result = &mapping->table });
	if (!error)
		error = run(&(struct call){ DM_DEVICE_DEPS, name,
					    .read = read_disk,
					    .result = &mapping->disk });
	if (error)
		return error;
	mapping->is_ephemeral =
		sealed_field_number(mapping->status, "ephemeral");
	if (mapping->is_ephemeral)
		take_argument(sealed_field(mapping->status, "uuid"), 0, uuid);
	else
		take_argument(mapping->table.arguments, 2, uuid);
	take_argument(mapping->table.arguments, 3, mapping->anchor);
	mapping->is_open = true;
	return uuid_parse(uuid, mapping->uuid) ? -EMEDIUMTYPE : 0;
}

struct search {
	const char *except;
	bool found;
};

static int read_names(struct dm_task *task, void *result)
{
	struct dm_names *names = dm_task_get_names(task);
	struct search *search = result;

	while (names && names->dev && !search->found) {
		struct sealed_mapping other = { 0 };

		search->found =
			strcmp(names->name, search->except) != 0 &&
			!run(&(struct call){ DM_DEVICE_STATUS, names->name,
					     .read = read_status,
					     .result = &other }) &&
			(sealed_field_number(other.status, "held") ||
			 sealed_field_is(other.status, "state", "waiting"));
		names = names->next ? (void *)names + names->next : NULL;
	}
	return 0;
}

bool sealed_mapping_other_is_stalled(const char *name)
{
	struct search search = { .except = name };

	run(&(struct call){ DM_DEVICE_LIST, .read = read_names,
			    .result = &search });
	return search.found;
}

int sealed_mapping_load(const char *name, const struct sealed_table *table,
			bool read_only)
{
	return run(&(struct call){ DM_DEVICE_RELOAD, name, .table = table,
				   .read_only = read_only });
}

int sealed_mapping_clear(const char *name)
{
	return run(&(struct call){ DM_DEVICE_CLEAR, .name = name });
}

int sealed_mapping_swap(const char *name)
{
	return run(&(struct call){ DM_DEVICE_RESUME, name, .no_flush = true });
}

static int activate(const char *name, const struct sealed_table *table,
		    bool read_only)
{
	int error = sealed_mapping_load(name, table, read_only);

	if (!error)
		error = run(&(struct call){ DM_DEVICE_RESUME, .name = name });
	return error;
}

int sealed_mapping_create(const char *name, const u8 uuid[SEALED_UUID_BYTES],
			  const struct sealed_table *table, bool read_only)
{
	char id[UUID_STR_LEN], full[MAPPING_UUID_BYTES];
	int error;

	uuid_unparse_lower(uuid, id);
	snprintf(full, sizeof(full), MAPPING_PREFIX "%s-%.84s", id, name);
	/* In three calls: libdevmapper's single one loses the errno. */
	error = run(&(struct call){ DM_DEVICE_CREATE, name, .uuid = full });
	if (error)
		return error;
	error = activate(name, table, read_only);
	if (error)
		sealed_mapping_remove(name);
	return error;
}

int sealed_mapping_reload(const char *name, const struct sealed_table *table)
{
	return activate(name, table, false);
}

int sealed_mapping_remove(const char *name)
{
	return run(&(struct call){ DM_DEVICE_REMOVE, .name = name });
}

static int read_reply(struct dm_task *task, void *result)
{
	return dm_strncpy(result, dm_task_get_message_response(task) ?: "",
			  SEALED_MAPPER_TEXT_BYTES) ?
		       0 :
		       -E2BIG;
}

int sealed_mapping_message(const char *name, const char *message,
			   char reply[SEALED_MAPPER_TEXT_BYTES])
{
	return run(&(struct call){
		DM_DEVICE_TARGET_MSG, name, .message = message,
		.read = reply ? read_reply : NULL, .result = reply });
}

/*
 * Device-mapper says only "unknown target" when its modprobe fails. Trying again
 * gives the reason.
 */
bool sealed_module_is_refused(void)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	struct kmod_module *module = NULL;
	int error = 0;

	if (!context)
		return false;
	kmod_set_log_priority(context, 0);
	if (!kmod_module_new_from_name(context, "dm_sealed", &module))
		error = kmod_module_probe_insert_module(module, 0, NULL, NULL,
							NULL, NULL);
	kmod_module_unref(module);
	kmod_unref(context);
	/* By enforced signatures, or by lockdown. */
	return error == -EKEYREJECTED || error == -EPERM;
}

const char *sealed_field(const char *fields, const char *key)
{
	size_t length = strlen(key);

	while (*fields) {
		if (!strncmp(fields, key, length) && fields[length] == '=')
			return fields + length + 1;
		fields += strcspn(fields, " ");
		fields += strspn(fields, " ");
	}
	return fields;
}

bool sealed_field_is(const char *fields, const char *key, const char *value)
{
	const char *found = sealed_field(fields, key);
	size_t length = strcspn(found, " \n");

	return length == strlen(value) && !memcmp(found, value, length);
}

u64 sealed_field_number(const char *fields, const char *key)
{
	return strtoull(sealed_field(fields, key), NULL, 10);
}
