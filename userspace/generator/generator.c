// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A systemd generator: one sealed@NAME.service for each line of /etc/sealedtab.
 * The service names the volume alone, and sealedctl reads the line again.
 */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/libsealed/key_source.h"
#include "userspace/libsealed/sealedtab.h"

/* systemd's limit, less the longest that we add around an escaped name. */
#define ESCAPED_BYTES (256 - sizeof("systemd-makefs@dev-mapper-.service.d"))
/* The longest that sealedctl takes. */
#define WAIT_FOR_ANCHOR "1d"

struct volume {
	const struct sealed_tab_entry *entry;
	char instance[ESCAPED_BYTES];
	char disk[ESCAPED_BYTES]; /* empty for an image file */
};

/* As systemd-escape does. False if it is too long for a unit's name. */
static bool escape(const char *text, char escaped[ESCAPED_BYTES])
{
	size_t length = 0;

	for (const char *next = text; *next; next++) {
		unsigned char c = *next;

		if (length + sizeof("\\x00") > ESCAPED_BYTES)
			return false;
		if (c == '/' && next[1] == '/')
			continue;
		if (c == '/')
			escaped[length++] = '-';
		else if (isalnum(c) || c == ':' || c == '_' ||
			 (c == '.' && next != text))
			escaped[length++] = c;
		else
			length += sprintf(escaped + length, "\\x%02x", c);
	}
	escaped[length] = '\0';
	return true;
}

static const char *option(const struct volume *volume, const char *name)
{
	return sealed_tab_option(volume->entry, name);
}

static bool is_device(const char *path)
{
	return !strncmp(path, "/dev/", 5) && strncmp(path, "/dev/shm/", 9) != 0;
}

static bool has_control_character(const char *text)
{
	for (; text && *text; text++)
		if (iscntrl((unsigned char)*text))
			return true;
	return false;
}

/* What has to be mounted for the key to be there, or NULL. */
static const char *key_path(const struct sealed_tab_entry *entry)
{
	if (!entry->key_file)
		return NULL;
	if (sealed_key_credential(entry->key_file))
		return SEALED_CREDENTIAL_STORE;
	return sealed_key_socket(entry->key_file) ?: entry->key_file;
}

/*
 * Returns why the boot cannot use the line, or NULL. A unit has no command line
 * to make up for what the line leaves out, and no working directory.
 */
static const char *describe(struct volume *volume)
{
	const struct sealed_tab_entry *entry = volume->entry;

	if (entry->problem)
		return entry->problem;
	if (*entry->name == '-')
		return "a name that begins with a dash would pass for an option";
	if (!escape(entry->name, volume->instance) ||
	    (is_device(entry->device) &&
	     !escape(entry->device + 1, volume->disk)))
		return "the name or the device is too long for a unit's name";
	if (*entry->device != '/' ||
	    (key_path(entry) && *key_path(entry) != '/'))
		return "at boot, the device and the key file need absolute paths";
	if (has_control_character(entry->device) ||
	    has_control_character(entry->key_file) ||
	    has_control_character(option(volume, "anchor-pubkey")) ||
	    has_control_character(option(volume, "enroll-token")))
		return "a path has a control character in it";
	if (!option(volume, "ephemeral") &&
	    (!option(volume, "uuid") || !option(volume, "anchor")))
		return "at boot, a volume needs uuid= and anchor=";
	if (option(volume, "x-mkfs") && !option(volume, "anchor-pubkey"))
		return "x-mkfs needs anchor-pubkey=";
	return NULL;
}

/* The result lasts until the next call. */
__attribute__((format(printf, 1, 2))) static const char *
name_of(const char *format, ...)
{
	static char name[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	return name;
}

/* Sets @path to @unit.@suffix/@name, and makes that folder. */
static void make_place(char path[PATH_MAX], const char *unit,
		       const char *suffix, const char *name)
{
	int length = snprintf(path, PATH_MAX, "%.256s.%s", unit, suffix);

	if (mkdir(path, 0755) && errno != EEXIST)
		err(1, "%s", path);
	snprintf(path + length, PATH_MAX - length, "/%s", name);
}

static FILE *create_file(const char *path)
{
	FILE *file = fopen(path, "we");

	if (!file)
		err(1, "%s", path);
	fputs("[Unit]\n", file);
	return file;
}

static void close_file(FILE *file)
{
	if (fclose(file))
		err(1, "writing a unit");
}

static FILE *create_drop_in(const char *unit)
{
	char path[PATH_MAX];

	make_place(path, unit, "d", "40-sealed.conf");
	return create_file(path);
}

static void put_needed_path(FILE *unit, const char *path)
{
	if (!path || *path != '/')
		return;
	fputs("RequiresMountsFor=\"", unit);
	for (; *path; path++) {
		if (strchr("\"\\%", *path))
			fputc(*path == '%' ? '%' : '\\', unit);
		fputc(*path, unit);
	}
	fputs("\"\n", unit);
}

/* The part of the boot that it belongs to. */
static const char *stage_of(const struct volume *volume)
{
	return option(volume, "ephemeral") ? "sysinit.target" :
					     "remote-fs.target";
}

/* The filesystem that the service makes, or NULL. */
static const char *type_of(const struct volume *volume)
{
	return option(volume, "x-mkfs") ?: option(volume, "tmp");
}

static bool is_provisioned(const struct volume *volume)
{
	return type_of(volume) || option(volume, "swap");
}

/* Units stop in reverse order, so the last commit still has its network. */
static void put_order(FILE *unit, const struct volume *volume)
{
	const char *command = option(volume, "key-command");
	char program[256];

	fputs("DefaultDependencies=no\n"
	      "IgnoreOnIsolate=yes\n"
	      "Wants=blockdev@dev-mapper-%i.target\n"
	      "After=systemd-udevd.service systemd-udevd-kernel.socket\n"
	      "Before=blockdev@dev-mapper-%i.target umount.target\n"
	      "Conflicts=umount.target\n",
	      unit);
	if (!option(volume, "ephemeral"))
		fputs("Wants=network-online.target\n"
		      "After=network.target network-online.target remote-fs-pre.target\n"
		      "After=sealed-anchord.service sealed-enclaved.service\n",
		      unit);
	if (!option(volume, "nofail"))
		fprintf(unit, "Before=%s\n", stage_of(volume));
	if (*volume->disk)
		fprintf(unit, "BindsTo=%s.device\nAfter=%s.device\n",
			volume->disk, volume->disk);
	else
		put_needed_path(unit, volume->entry->device);
	put_needed_path(unit, key_path(volume->entry));
	if (command && sscanf(command, "%255[-A-Za-z0-9_./+]", program) == 1)
		put_needed_path(unit, program);
	if (option(volume, "x-mkfs")) {
		put_needed_path(unit, option(volume, "anchor-pubkey"));
		put_needed_path(unit, option(volume, "enroll-token"));
	}
}

/* A valid name has nothing in it that systemd would act on. */
static void put_commands(FILE *unit, const struct volume *volume)
{
	const char *type = type_of(volume);
	const char *name = volume->entry->name;

	fprintf(unit, "ExecStart=sealedctl %s %s",
		is_provisioned(volume) ? "provision" : "open", name);
	if (sealed_tab_asks(volume->entry))
		fputs(" --ask-password", unit);
	if (!option(volume, "wait") && !option(volume, "ephemeral"))
		fputs(" --wait " WAIT_FOR_ANCHOR, unit);
	if (type)
		fprintf(unit, " -- mkfs.%s /dev/mapper/%s", type, name);
	else if (option(volume, "swap"))
		fprintf(unit, " -- mkswap /dev/mapper/%s", name);
	fprintf(unit, "\nExecStop=sealedctl close %s\n", name);
}

static void write_service(const struct volume *volume)
{
	FILE *unit =
		create_file(name_of("sealed@%s.service", volume->instance));

	fputs("Description=Sealed volume %I\n"
	      "Documentation=man:sealedtab(5)\n"
	      "SourcePath=" SEALED_TAB_PATH "\n",
	      unit);
	put_order(unit, volume);
	fputs("\n[Service]\n"
	      "Type=oneshot\n"
	      "RemainAfterExit=yes\n"
	      "TimeoutStartSec=infinity\n"
	      "OOMScoreAdjust=500\n",
	      unit);
	put_commands(unit, volume);
	close_file(unit);
}

/* @how is "wants" or "requires". */
static void pull_in(const struct volume *volume, const char *unit,
		    const char *how)
{
	char target[NAME_MAX + 4], link[PATH_MAX];

	snprintf(target, sizeof(target), "../sealed@%s.service",
		 volume->instance);
	make_place(link, unit, how, target + strlen("../"));
	if (symlink(target, link))
		err(1, "%s", link);
}

static void wait_for_device(const char *unit, const char *span)
{
	FILE *file = create_drop_in(unit);

	fprintf(file, "JobRunningTimeoutSec=%s\n",
		strcasecmp(span, "infinity") ? span : "infinity");
	close_file(file);
}

/*
 * The mapping appears before mkfs has run on it. A mount waits for the service
 * through blockdev@.target, but these wait for the device alone.
 */
static void hold_back_users(const struct volume *volume)
{
	static const char *const users[] = { "fsck", "makefs", "mkswap" };

	for (size_t i = 0; i < sizeof(users) / sizeof(*users); i++) {
		FILE *file = create_drop_in(
			name_of("systemd-%s@dev-mapper-%s.service", users[i],
				volume->instance));

		fprintf(file, "Requires=sealed@%s.service\n", volume->instance);
		fprintf(file, "After=sealed@%s.service\n", volume->instance);
		close_file(file);
	}
}

static void allow_logins_meanwhile(void)
{
	FILE *file = create_drop_in("systemd-user-sessions.service");

	fputs("Wants=sealed-logins.timer\n", file);
	close_file(file);
}

static void check_fstab(const char *name)
{
	FILE *fstab = setmntent(getenv("SYSTEMD_FSTAB") ?: "/etc/fstab", "re");
	const char *mapping = name_of("/dev/mapper/%s", name);
	struct mntent *mount;

	while (fstab && (mount = getmntent(fstab)))
		if (!strcmp(mount->mnt_fsname, mapping) &&
		    !hasmntopt(mount, "_netdev") && !hasmntopt(mount, "noauto"))
			warnx("fstab: add _netdev to the options of %s, which needs the network",
			      mapping);
	if (fstab)
		endmntent(fstab);
}

static void generate(const struct volume *volume)
{
	const char *disk_timeout = option(volume, "x-systemd.device-timeout");
	const char *mapping;

	write_service(volume);
	mapping = name_of("dev-mapper-%s.device", volume->instance);
	pull_in(volume, mapping, "requires");
	/* The mapping comes only after the anchor does, which may take long. */
	wait_for_device(mapping, "infinity");
	if (disk_timeout && *volume->disk)
		wait_for_device(name_of("%s.device", volume->disk),
				disk_timeout);
	if (is_provisioned(volume))
		hold_back_users(volume);
	/* As with crypttab, a scratch disk that fails stops only what uses it. */
	if (!option(volume, "noauto"))
		pull_in(volume, stage_of(volume),
			option(volume, "nofail") ||
					option(volume, "ephemeral") ?
				"wants" :
				"requires");
	if (option(volume, "ephemeral"))
		return;
	allow_logins_meanwhile();
	check_fstab(volume->entry->name);
}

/* systemd, which sets this variable, runs generators before the journal. */
static void log_to_kernel(void)
{
	if (getenv("SYSTEMD_SCOPE") && !access("/dev/kmsg", W_OK) &&
	    freopen("/dev/kmsg", "we", stderr))
		setlinebuf(stderr);
}

int main(int argc, char **argv)
{
	const char *path = getenv("SYSTEMD_SEALEDTAB") ?: SEALED_TAB_PATH;
	const struct sealed_tab_entry *entry;
	struct sealed_tab *tab;
	int error, status = 0;

	if (argc != 2 && argc != 4)
		errx(1, "systemd runs this; see systemd.generator(7)");
	log_to_kernel();

	error = sealed_tab_read(path, &tab);
	if (error == -ENOENT)
		return 0;
	if (error)
		errx(1, "%s: %s", path, strerror(-error));
	if (chdir(argv[1]))
		err(1, "%s", argv[1]);

	for (unsigned int i = 0; (entry = sealed_tab_entry(tab, i)); i++) {
		struct volume volume = { .entry = entry };
		const char *problem = describe(&volume);

		if (problem) {
			warnx("%s, line %u: %s", path, entry->line, problem);
			status = 1;
		} else {
			generate(&volume);
		}
	}
	sealed_tab_free(tab);
	return status;
}
