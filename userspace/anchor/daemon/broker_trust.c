// SPDX-License-Identifier: GPL-2.0-or-later
#include "broker_trust.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/platform/keyfile.h"

#define CERTIFICATES_FOLDER "certificates"
/* An empty file for each token, named by its hash. */
#define EXPOSED_FOLDER "exposed-tokens"

static int complain(const char *path, int error)
{
	if (error)
		sealed_daemon_log("%s: %s", path, strerror(-error));
	return error;
}

static int join(char path[PATH_MAX], const char *folder, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		return complain(folder, -ENAMETOOLONG);
	return 0;
}

/*
 * A copy, so that enclaves built with another key are refused by name. Were
 * they let in, they would only fail to open every record.
 */
static int pin_shipped_trust(const char *path)
{
	char text[SEALED_TEXT_FILE_BYTES + 1], folder[PATH_MAX], from[PATH_MAX];
	size_t size;
	int error;

	error = complain("/proc/self/exe", sealed_library_folder(folder)) ?:
			join(from, folder, SEALED_TRUST_FILE);
	if (error)
		return error;
	error = sealed_text_read(from, text);
	if (error) {
		sealed_daemon_log(
			"%s: %s; copy the one from the enclaves' build to %s",
			from, strerror(-error), path);
		return error;
	}
	size = strlen(text);
	text[size++] = '\n';
	return complain(path, sealed_file_write(path, text, size, 0644));
}

/* If it cannot be told, whoever reads the file will say why. */
static bool has_file(const char *folder, const char *name)
{
	char path[PATH_MAX];

	return join(path, folder, name) || !access(path, F_OK) ||
	       errno != ENOENT;
}

static const char *parse_machine(void *policy, const char *keyword,
				 const char *value)
{
	if (!strcmp(keyword, "measurement"))
		return sealed_snp_policy_add_measurement(policy, value);
	if (!strcmp(keyword, "min-tcb"))
		return sealed_snp_policy_add_floor(policy, value);
	return "expected platform, measurement, min-tcb, or the only signer or min-version";
}

static int read_file(const struct anchord_identity *identity, const char *name,
		     struct anchord_trust *trust)
{
	char text[SEALED_TEXT_FILE_BYTES], path[PATH_MAX];
	const char *problem;
	unsigned int line;
	int error;

	error = join(path, identity->state_dir, name);
	if (!error && !trust->is_for_hardware &&
	    !has_file(identity->state_dir, name))
		error = pin_shipped_trust(path);
	if (!error)
		error = complain(path, sealed_text_read(path, text));
	if (error)
		return error;

	problem = sealed_trust_parse(text, &trust->enclaves, &line,
				     parse_machine, &trust->machines);
	if (problem && line)
		sealed_daemon_log("%s:%u: %s", path, line, problem);
	else if (problem)
		sealed_daemon_log("%s: %s", path, problem);
	return problem ? -EINVAL : 0;
}

/* A backup has none, and must start all the same. */
static int read_certificates(const struct anchord_identity *identity,
			     struct sealed_snp_certificates *certificates)
{
	char path[PATH_MAX], problem[SEALED_SNP_PROBLEM_BYTES];
	int error = join(path, identity->state_dir, CERTIFICATES_FOLDER);

	if (error || !has_file(identity->state_dir, CERTIFICATES_FOLDER))
		return error;
	error = sealed_snp_certificates_load(certificates, path, problem);
	if (error)
		sealed_daemon_log("%s", problem);
	return error;
}

static int name_exposed(char path[PATH_MAX], const char *state_dir,
			const u8 token[SEALED_KEY_BYTES])
{
	char name[sizeof(EXPOSED_FOLDER "/") + 2UL * SEALED_DIGEST_BYTES];
	u8 digest[SEALED_DIGEST_BYTES];
	int error = sealed_sha256(token, SEALED_KEY_BYTES, digest);

	if (error)
		return complain(state_dir, error);
	sealed_text_hex(digest, sizeof(digest),
			stpcpy(name, EXPOSED_FOLDER "/"));
	return join(path, state_dir, name);
}

int anchord_trust_note_token(const struct anchord_identity *identity)
{
	char folder[PATH_MAX], path[PATH_MAX];
	int error;

	if (!identity->allow_development_platform ||
	    !identity->service.needs_token)
		return 0;
	error = join(folder, identity->state_dir, EXPOSED_FOLDER) ?:
			name_exposed(path, identity->state_dir,
				     identity->service.token);
	if (error || !access(path, F_OK))
		return error;
	if (mkdir(folder, 0700) && errno != EEXIST)
		return complain(folder, -errno);
	return complain(path, sealed_file_write(path, "", 0, 0600));
}

static int check_token(const char *state_dir, const char *name, const u8 *token)
{
	char path[PATH_MAX];
	int error = name_exposed(path, state_dir, token);

	if (error || (access(path, F_OK) && errno == ENOENT))
		return error;
	sealed_daemon_log(
		"development platforms may know the token %s, so it cannot guard real hardware: make a new one with `openssl rand -hex 32`",
		name);
	return -EINVAL;
}

int anchord_trust_check_tokens(const char *state_dir,
			       const struct sealed_service *service)
{
	int error = 0;

	if (!has_file(state_dir, ANCHORD_HARDWARE_TRUST_FILE))
		return 0;
	if (service->needs_token)
		error = check_token(state_dir, "of --enroll-token",
				    service->token);
	for (size_t i = 0; !error && i < service->named_token_count; i++)
		error = check_token(state_dir, service->named_tokens[i].name,
				    service->named_tokens[i].key);
	return error;
}

/* Each kind leaves a file behind, so one cannot follow the other by mistake. */
static int keep_apart(const struct anchord_identity *identity,
		      bool is_for_hardware)
{
	if (identity->allow_development_platform &&
	    (is_for_hardware ||
	     has_file(identity->state_dir, ANCHORD_HARDWARE_KEY_FILE)))
		sealed_daemon_log(
			"%s has " ANCHORD_HARDWARE_TRUST_FILE
			" or " ANCHORD_HARDWARE_KEY_FILE
			", and a development platform could destroy real ones' records: leave out --allow-development-platform, and give those another anchor, with another enroll token",
			identity->state_dir);
	else if (is_for_hardware &&
		 has_file(identity->state_dir, SEALED_TRUST_FILE))
		sealed_daemon_log(
			"%s has " SEALED_TRUST_FILE
			", so development platforms may know its enroll token: to serve real hardware, replace the token and remove that file",
			identity->state_dir);
	else
		return anchord_trust_check_tokens(identity->state_dir,
						  &identity->service);
	return -EINVAL;
}

int anchord_trust_load(const struct anchord_identity *identity,
		       struct anchord_trust *trust)
{
	struct anchord_trust next = {
		.is_for_hardware = has_file(identity->state_dir,
					    ANCHORD_HARDWARE_TRUST_FILE),
		.machines.allows_development =
			identity->allow_development_platform,
	};
	const char *name = next.is_for_hardware ? ANCHORD_HARDWARE_TRUST_FILE :
						  SEALED_TRUST_FILE;
	int error = keep_apart(identity, next.is_for_hardware);

	if (!error &&
	    (next.is_for_hardware || identity->allow_development_platform))
		error = read_file(identity, name, &next) ?:
				read_certificates(identity, &next.certificates);
	sealed_snp_certificates_free(error ? &next.certificates :
					     &trust->certificates);
	if (!error)
		*trust = next;
	return error;
}

int anchord_trust_publish(const struct anchord_identity *identity,
			  const struct anchord_trust *trust,
			  const u8 key[SEALED_PUBLIC_KEY_BYTES])
{
	u8 stored[SEALED_PUBLIC_KEY_BYTES];
	bool is_marked;
	char path[PATH_MAX];
	int error = join(path, identity->state_dir,
			 trust->is_for_hardware ? ANCHORD_HARDWARE_KEY_FILE :
						  "enclave.pub");

	if (error || (!sealed_enclave_key_read(path, stored, &is_marked) &&
		      is_marked == trust->is_for_hardware &&
		      !memcmp(stored, key, sizeof(stored))))
		return error;
	return complain(path, sealed_enclave_key_write(path, key,
						       trust->is_for_hardware));
}
