// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Attestation, from the side that only carries the messages: first the monitor
 * gets its secret, then the sealing enclave its credentials.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "relay.h"
#include "sealed/attest.h"
#include "userspace/platform/daemon.h"
#include "userspace/platform/trust.h"

#define TSM_REPORTS "/sys/kernel/config/tsm/report"

static int call(struct esgx_enclave *enclave, u64 number, void *mailbox,
		const char *purpose)
{
	struct esgx_thread *thread = &enclave->threads[0];
	int left = esgx_call(thread, number, (uintptr_t)mailbox);

	if (left != ESGX_LEFT_RETURN)
		sealed_daemon_log_limited("cannot %s: the enclave has crashed",
					  purpose);
	else if (thread->value)
		sealed_daemon_log_limited(
			"cannot %s: the enclave gave error %llu", purpose,
			thread->value);
	return left || thread->value ? -EIO : 0;
}

static int exchange(struct relay *relay, const char *magic, u8 number,
		    void *request, size_t size,
		    struct sealed_broker_reply *reply)
{
	enum sealed_broker_status status = SEALED_BROKER_UNSUPPORTED;

	sealed_preamble_set(request, magic, SEALED_ANCHOR_REQUEST, number, 0);
	if (relay_exchange(relay, request, size, reply, sizeof(*reply),
			   SEALED_BROKER_UNAVAILABLE))
		return -EAGAIN;
	if (sealed_preamble_is(&reply->preamble, magic, SEALED_ANCHOR_REPLY,
			       number))
		status = reply->preamble.status;
	if (!status)
		return 0;
	sealed_daemon_log_limited("the anchor refuses: %s",
				  sealed_broker_explain(status));
	/* The next address may have other settings. */
	sealed_link_reset(relay->link);
	return -EACCES;
}

/* Writes or reads one attribute of a report in configfs, whole. */
static int transfer(const char *folder, const char *name, int mode, void *data,
		    size_t size)
{
	char path[PATH_MAX];
	ssize_t done;
	int fd, error;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	fd = open(path, mode | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	done = mode == O_RDONLY ? read(fd, data, size) : write(fd, data, size);
	error = done < 0 ? -errno : (size_t)done == size ? 0 : -EPROTO;
	close(fd);
	return error;
}

/* Linux asks the monitor, which alone can get a report for VMPL 0. */
static int get_snp_report(struct sealed_attest_request *request)
{
	char folder[sizeof(TSM_REPORTS) + 32];
	int error;

	snprintf(folder, sizeof(folder), TSM_REPORTS "/sealed-%d", getpid());
	error = mkdir(folder, 0700) && errno != EEXIST ? -errno : 0;
	if (!error)
		error = transfer(folder, "service_provider", O_WRONLY, "svsm",
				 strlen("svsm"));
	if (!error)
		error = transfer(folder, "service_guid", O_WRONLY,
				 SEALED_ATTEST_SERVICE,
				 strlen(SEALED_ATTEST_SERVICE));
	if (!error)
		error = transfer(folder, "inblob", O_WRONLY, request->challenge,
				 sizeof(request->challenge));
	if (!error)
		error = transfer(folder, "outblob", O_RDONLY, request->report,
				 sizeof(request->report));
	rmdir(folder);
	if (error)
		sealed_daemon_log_limited(
			"cannot get an SEV-SNP report from " TSM_REPORTS
			": %s; load sev-guest, and mount configfs writable",
			strerror(-error));
	return error ? -EIO : 0;
}

static int ask_broker(struct relay *relay, enum sealed_broker_call number,
		      struct sealed_broker_request *request,
		      struct sealed_broker_reply *reply)
{
	struct sealed_attest_request snp = {};
	int error;

	if (request->platform.platform != ESGX_PLATFORM_SNP)
		return exchange(relay, SEALED_BROKER_MAGIC, number, request,
				sizeof(*request), reply);

	error = exchange(relay, SEALED_ATTEST_MAGIC, SEALED_ATTEST_CHALLENGE,
			 &snp, sizeof(snp), reply);
	if (error)
		return error;
	snp.broker = *request;
	memcpy(snp.challenge, reply->padding, sizeof(snp.challenge));
	return get_snp_report(&snp) ?:
		       exchange(relay, SEALED_ATTEST_MAGIC, number, &snp,
				sizeof(snp), reply);
}

static int provision_monitor(struct relay *relay,
			     struct platform_mailbox *platform)
{
	struct sealed_broker_request request = {};
	struct sealed_broker_reply reply;
	int error;

	error = call(&relay->platform, PLATFORM_REPORT, platform,
		     "get the monitor's report");
	if (error)
		return error;
	request.platform = platform->report;
	error = ask_broker(relay, SEALED_BROKER_PROVISION, &request, &reply);
	if (error)
		return error;
	platform->provision = reply.provision;
	return call(&relay->platform, PLATFORM_INSTALL, platform,
		    "provision the monitor");
}

/* @platform->report goes in as the platform enclave's own, and out as a quote. */
static int quote_sealer(struct relay *relay, struct platform_mailbox *platform)
{
	const struct esgx_report_body *quoter = &platform->report.enclave;
	struct sealer_mailbox *sealer = &relay->mailbox;
	int error;

	sealer->target = (struct esgx_targetinfo){
		.attributes = quoter->attributes,
		.xfrm = quoter->xfrm,
		.miscselect = quoter->miscselect,
	};
	memcpy(sealer->target.mrenclave, quoter->mrenclave, ESGX_HASH_BYTES);
	error = call(&relay->sealer, SEALER_ATTEST, sealer,
		     "get the sealing enclave's report");
	if (error)
		return error;
	platform->local = sealer->report;
	return call(&relay->platform, PLATFORM_QUOTE, platform,
		    "quote the sealing enclave");
}

static int provision_sealer(struct relay *relay,
			    const struct platform_mailbox *platform)
{
	struct sealer_mailbox *sealer = &relay->mailbox;
	struct sealed_broker_request request = {
		.platform = platform->report,
		.sealer = sealer->report.body,
	};
	struct sealed_broker_reply reply;
	int error;

	memcpy(request.exchange_key, sealer->exchange_key,
	       sizeof(request.exchange_key));
	error = ask_broker(relay, SEALED_BROKER_RELEASE, &request, &reply);
	if (error)
		return error;
	sealer->release = reply.release;
	return call(&relay->sealer, SEALER_ACCEPT, sealer,
		    "open the sealing enclave's credentials");
}

int relay_provision(struct relay *relay)
{
	struct platform_mailbox platform = {};
	int error;

	error = provision_monitor(relay, &platform);
	if (!error)
		error = quote_sealer(relay, &platform);
	if (!error)
		error = provision_sealer(relay, &platform);
	if (error)
		return error;

	relay->is_provisioned = true;
	sealed_daemon_log("provisioned: the sealing enclave is version %u",
			  relay->mailbox.report.body.isv_svn);
	return 0;
}
