// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The broker keeps no session. All that it says is encrypted to a key in the
 * report, so replaying a report gains nothing.
 */
#include "broker.h"

#include "broker_snp.h"

static struct {
	bool has_started;
	struct anchord_trust trust;
	/* All the secrets below come from this. */
	u8 root[SEALED_KEY_BYTES];
	struct sealed_keypair enclave;
	u8 monitor_secret[SEALED_KEY_BYTES];
	u8 provision_id[SEALED_KEY_BYTES];
	u8 counter_secret[SEALED_KEY_BYTES];
	/* What enclaves demand for enrolling. */
	bool needs_token;
	u8 token[SEALED_KEY_BYTES];
} broker;

static int complain(const char *what, int error)
{
	if (error)
		sealed_daemon_log("%s: %s", what, strerror(-error));
	return error;
}

static int derive_keys(const struct anchord_identity *identity)
{
	int error = 0;

	/* Development platforms keep the secrets that their records need. */
	if (broker.trust.is_for_hardware)
		error = sealed_hkdf(identity->secret, NULL,
				    "dm-sealed hardware", broker.root);
	else
		memcpy(broker.root, identity->secret, sizeof(broker.root));
	if (!error)
		error = sealed_hkdf(broker.root, NULL,
				    "dm-sealed enclave identity",
				    broker.enclave.private_key);
	if (!error)
		error = sealed_keypair_complete(&broker.enclave);
	if (!error)
		error = sealed_hkdf(broker.root, NULL, "dm-sealed monitor",
				    broker.monitor_secret);
	if (!error)
		error = sealed_hkdf(broker.monitor_secret, NULL,
				    ESGX_PROVISION_ID_INFO,
				    broker.provision_id);
	return complain("cannot derive the enclave's keys", error);
}

/*
 * An enclave can count no quota, so named tokens alone let it enroll nobody. Nor
 * does a token that could not be noted.
 */
static int choose_token(const struct anchord_identity *identity, bool is_noted)
{
	const struct sealed_service *service = &identity->service;

	broker.needs_token = service->needs_token || service->named_tokens;
	memcpy(broker.token, service->token, sizeof(broker.token));
	if ((service->needs_token && is_noted) || !broker.needs_token)
		return 0;
	return sealed_hkdf(broker.root, NULL, "dm-sealed no token",
			   broker.token);
}

/*
 * A running enclave goes by what it was told at its release, and by how it was
 * judged then. When any of that changes, its counter key must stop working.
 */
static int derive_counter_secret(const struct anchord_identity *identity,
				 bool is_noted)
{
	const struct sealed_service *service = &identity->service;
	struct {
		u8 signer[sizeof(broker.trust.enclaves.signer)];
		u8 platforms[sizeof(broker.trust.enclaves.platforms)];
		u8 admin[sizeof(service->admin)];
		u8 token[sizeof(service->token)];
		u8 machines[offsetof(struct sealed_snp_policy,
				     allows_development)];
		u8 certificates[sizeof(broker.trust.certificates.digest)];
	} terms;
	u8 key[SEALED_KEY_BYTES];
	int error = choose_token(identity, is_noted);

	memcpy(terms.signer, broker.trust.enclaves.signer,
	       sizeof(terms.signer));
	memcpy(terms.platforms, broker.trust.enclaves.platforms,
	       sizeof(terms.platforms));
	memcpy(terms.admin, service->admin, sizeof(terms.admin));
	memcpy(terms.token, broker.token, sizeof(terms.token));
	memcpy(terms.machines, &broker.trust.machines, sizeof(terms.machines));
	memcpy(terms.certificates, broker.trust.certificates.digest,
	       sizeof(terms.certificates));
	if (!error)
		error = sealed_hkdf(broker.root, NULL, "dm-sealed counter",
				    key);
	if (!error)
		error = sealed_hmac(key, &terms, sizeof(terms),
				    broker.counter_secret);
	sealed_wipe(&terms, sizeof(terms));
	sealed_wipe(key, sizeof(key));
	return complain("cannot derive the counter's secret", error);
}

static int start(const struct anchord_identity *identity)
{
	int ignored = anchord_trust_load(identity, &broker.trust);
	int unnoted, error;

	/* A start that is refused exposes no token. */
	if (ignored && !broker.has_started)
		return ignored;
	broker.has_started = true;
	/* Even so: whatever else has changed must reach the enclaves. */
	unnoted = anchord_trust_note_token(identity);
	error = derive_keys(identity) ?:
					derive_counter_secret(identity, !unnoted);
	if (!error)
		error = anchord_trust_publish(identity, &broker.trust,
					      broker.enclave.public_key);
	if (!error)
		error = unnoted;
	return error ?: ignored;
}

/* An emulated SEV-SNP machine is a development platform like any other. */
static u32 served_platform(void)
{
	return broker.trust.is_for_hardware ? ESGX_PLATFORM_SNP :
					      ESGX_PLATFORM_DEVELOPMENT;
}

int anchord_counter_key(const struct anchord_identity *identity,
			const struct sealed_ticket *ticket,
			u8 key[SEALED_KEY_BYTES])
{
	if ((!broker.trust.is_for_hardware &&
	     !identity->allow_development_platform) ||
	    sealed_get32(ticket->platform) != served_platform() ||
	    sealed_get16(ticket->version) < broker.trust.enclaves.min_version)
		return -EACCES;
	return sealed_hmac(broker.counter_secret, ticket, sizeof(*ticket), key);
}

static bool is_digest_of(const u8 *digest, const void *data, size_t size)
{
	u8 actual[SEALED_DIGEST_BYTES];

	return !sealed_sha256(data, size, actual) &&
	       !memcmp(digest, actual, sizeof(actual));
}

/* No hardware vouches for its key, so the operator must. */
static enum sealed_broker_status
judge_development(const struct anchord_identity *identity,
		  const struct esgx_platform_report *report)
{
	const struct sealed_trust *trust = &broker.trust.enclaves;

	if (!identity->allow_development_platform)
		return SEALED_BROKER_DEVELOPMENT;
	for (unsigned int i = 0; i < trust->platform_count; i++)
		if (is_digest_of(trust->platforms[i], report->platform_key,
				 sizeof(report->platform_key)))
			return SEALED_BROKER_OK;
	return SEALED_BROKER_OTHER_PLATFORM;
}

static enum sealed_broker_status
judge_enclave(const struct esgx_report_body *enclave, u16 product,
	      u64 attribute)
{
	if (memcmp(enclave->mrsigner, broker.trust.enclaves.signer,
		   ESGX_HASH_BYTES) != 0)
		return SEALED_BROKER_OTHER_SIGNER;
	if (enclave->attributes & ESGX_ATTR_DEBUG)
		return SEALED_BROKER_DEBUG;
	/* Exactly these, so never ESGX_ATTR_CLONE: a clone is a fork. */
	if (enclave->isv_prod_id != product ||
	    enclave->attributes !=
		    (ESGX_ATTR_INIT | ESGX_ATTR_MODE64BIT | attribute))
		return SEALED_BROKER_OTHER_ENCLAVE;
	if (enclave->isv_svn < broker.trust.enclaves.min_version)
		return SEALED_BROKER_OLD_VERSION;
	return SEALED_BROKER_OK;
}

static enum sealed_broker_status
judge_secret(const struct sealed_broker_request *request)
{
	const u8 *id = request->platform.provision_id;

	if (request->preamble.call == SEALED_BROKER_PROVISION &&
	    sealed_is_zero(id, ESGX_HASH_BYTES))
		return SEALED_BROKER_OK;
	/* Whoever chose another secret can compute the sealing keys. */
	return sealed_equal(id, broker.provision_id, ESGX_HASH_BYTES) ?
		       SEALED_BROKER_OK :
		       SEALED_BROKER_OTHER_SECRET;
}

static enum sealed_broker_status
judge_sealer(const struct sealed_broker_request *request)
{
	const struct esgx_report_body *sealer = &request->sealer;

	if (!is_digest_of(request->platform.enclave.data, sealer,
			  sizeof(*sealer)) ||
	    !is_digest_of(sealer->data, request->exchange_key,
			  sizeof(request->exchange_key)))
		return SEALED_BROKER_FALSE_REPORT;
	return judge_enclave(sealer, SEALED_PRODUCT_SEALER, ESGX_ATTR_RUNTIME);
}

static bool is_supported(const struct sealed_broker_request *request,
			 const char *magic, u32 platform)
{
	u8 call = request->preamble.call;

	return (call == SEALED_BROKER_PROVISION ||
		call == SEALED_BROKER_RELEASE) &&
	       sealed_preamble_is(&request->preamble, magic,
				  SEALED_ANCHOR_REQUEST, call) &&
	       sealed_is_zero(request->padding, sizeof(request->padding)) &&
	       request->platform.version == ESGX_PLATFORM_REPORT_VERSION &&
	       request->platform.platform == platform;
}

/* Its platform key is trusted by now. */
static enum sealed_broker_status
judge(const struct sealed_broker_request *request)
{
	const struct esgx_platform_report *report = &request->platform;
	enum sealed_broker_status status = SEALED_BROKER_OK;
	u8 call = request->preamble.call;

	if (sealed_verify(report->platform_key, report,
			  offsetof(typeof(*report), signature),
			  report->signature))
		status = SEALED_BROKER_FALSE_REPORT;
	if (!status)
		status = judge_enclave(&report->enclave,
				       SEALED_PRODUCT_PLATFORM,
				       ESGX_ATTR_PROVISIONKEY);
	if (!status)
		status = judge_secret(request);
	if (!status && call == SEALED_BROKER_RELEASE)
		status = judge_sealer(request);
	return status;
}

/* Writes a new public key, @size encrypted bytes and the tag to @out. */
static int encrypt_to(const u8 *peer, const char *info, const void *secret,
		      size_t size, void *out)
{
	static const u8 iv[SEALED_IV_BYTES];
	u8 *encrypted = (u8 *)out + SEALED_PUBLIC_KEY_BYTES;
	const struct sealed_aead_message message = {
		.iv = iv, .in = secret, .out = encrypted, .size = size
	};
	struct {
		struct sealed_keypair sender;
		u8 shared[SEALED_KEY_BYTES], key[SEALED_KEY_BYTES];
	} keys;
	int error;

	error = sealed_keypair_generate(&keys.sender);
	if (!error)
		error = sealed_ecdh(&keys.sender, peer, keys.shared);
	if (!error)
		error = sealed_hkdf(keys.shared, NULL, info, keys.key);
	if (!error)
		error = sealed_gcm_encrypt(keys.key, &message,
					   encrypted + size);
	if (!error)
		memcpy(out, keys.sender.public_key, SEALED_PUBLIC_KEY_BYTES);
	sealed_wipe(&keys, sizeof(keys));
	return error;
}

static int release(const struct anchord_identity *identity,
		   const struct sealed_broker_request *request,
		   struct sealed_release *out)
{
	const struct sealed_service *service = &identity->service;
	struct sealed_credentials credentials = {
		.needs_token = broker.needs_token,
	};
	int error;

	sealed_put32(credentials.ticket.platform, served_platform());
	sealed_put16(credentials.ticket.version, request->sealer.isv_svn);
	memcpy(credentials.identity, broker.enclave.private_key,
	       sizeof(credentials.identity));
	memcpy(credentials.admin, service->admin, sizeof(credentials.admin));
	memcpy(credentials.token, broker.token, sizeof(credentials.token));
	error = anchord_counter_key(identity, &credentials.ticket,
				    credentials.counter_key);
	if (!error)
		error = encrypt_to(request->exchange_key,
				   SEALED_CREDENTIALS_KEY_INFO, &credentials,
				   sizeof(credentials), out);
	sealed_wipe(&credentials, sizeof(credentials));
	return error;
}

static int grant(const struct anchord_identity *identity,
		 const struct sealed_broker_request *request,
		 struct sealed_broker_reply *reply)
{
	if (request->preamble.call == SEALED_BROKER_RELEASE)
		return release(identity, request, &reply->release);
	return encrypt_to(request->platform.monitor_key,
			  ESGX_PROVISION_KEY_INFO, broker.monitor_secret,
			  sizeof(broker.monitor_secret), &reply->provision);
}

static void begin_reply(const struct sealed_broker_request *request,
			struct sealed_broker_reply *reply,
			enum sealed_broker_status status)
{
	sealed_preamble_set(&reply->preamble,
			    (const char *)request->preamble.magic,
			    SEALED_ANCHOR_REPLY, request->preamble.call,
			    status);
}

/* @status is the verdict on the platform key. */
static void answer(const struct anchord_identity *identity,
		   const struct sealed_broker_request *request,
		   struct sealed_broker_reply *reply,
		   enum sealed_broker_status status)
{
	if (!status)
		status = judge(request);
	if (!status && grant(identity, request, reply))
		status = SEALED_BROKER_UNAVAILABLE;
	if (status && status != SEALED_BROKER_OTHER_MACHINE)
		sealed_daemon_log_limited("refused an enclave: %s",
					  sealed_broker_explain(status));
	begin_reply(request, reply, status);
}

static void handle(const struct anchord_identity *identity,
		   struct sealed_store *store, const void *in, void *reply)
{
	const struct sealed_broker_request *request = in;
	enum sealed_broker_status status = SEALED_BROKER_UNSUPPORTED;

	if (is_supported(request, SEALED_BROKER_MAGIC,
			 ESGX_PLATFORM_DEVELOPMENT))
		status = judge_development(identity, &request->platform);
	answer(identity, request, reply, status);
}

static void handle_snp(const struct anchord_identity *identity,
		       struct sealed_store *store, const void *in, void *out)
{
	enum sealed_broker_status status = SEALED_BROKER_UNSUPPORTED;
	const struct sealed_broker_request *request = in;
	struct sealed_broker_reply *reply = out;

	if (sealed_preamble_is(&request->preamble, SEALED_ATTEST_MAGIC,
			       SEALED_ANCHOR_REQUEST,
			       SEALED_ATTEST_CHALLENGE)) {
		begin_reply(request, reply,
			    anchord_snp_challenge(identity, reply->padding) ?
				    SEALED_BROKER_UNAVAILABLE :
				    SEALED_BROKER_OK);
		return;
	}
	if (is_supported(request, SEALED_ATTEST_MAGIC, ESGX_PLATFORM_SNP))
		status = anchord_snp_judge(identity, &broker.trust, in);
	answer(identity, request, reply, status);
}

static void unavailable(const void *request, void *reply)
{
	begin_reply(request, reply, SEALED_BROKER_UNAVAILABLE);
}

const struct anchord_protocol anchord_broker_protocol = {
	.framing = { SEALED_BROKER_MAGIC, sizeof(struct sealed_broker_request),
		     sizeof(struct sealed_broker_reply) },
	.start = start,
	.volume = anchord_no_volume,
	.handle = handle,
	.unavailable = unavailable,
};

const struct anchord_protocol anchord_attest_protocol = {
	.framing = { SEALED_ATTEST_MAGIC, sizeof(struct sealed_attest_request),
		     sizeof(struct sealed_broker_reply) },
	.volume = anchord_no_volume,
	.handle = handle_snp,
	.unavailable = unavailable,
};
