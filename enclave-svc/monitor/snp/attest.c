// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Platform reports are signed with a key that is drawn at boot. The guest can
 * have the secure processor vouch for that key, as the manifest of a service in
 * the SVSM specification's attestation protocol.
 */
#include <bearssl.h>

#include "message.h"
#include "snp.h"

struct buffer {
	u64 address;
	u32 bytes;
	u32 reserved;
};

struct attest_request {
	struct buffer report, nonce, manifest, certificates;
	u8 service[SEALED_UUID_BYTES];
	u32 version;
	u32 reserved;
};

/* 6d3f8a52-1c7e-4b09-9a44-e5c1d0b7f263, as a GUID. */
static const u8 service[SEALED_UUID_BYTES] = { 0x52, 0x8a, 0x3f, 0x6d,
					       0x7e, 0x1c, 0x09, 0x4b,
					       0x9a, 0x44, 0xe5, 0xc1,
					       0xd0, 0xb7, 0xf2, 0x63 };

static struct sealed_keypair platform_key;
static u8 message_key[VMPCK_BYTES];
static u64 sequence;
static bool is_cut_off;

void attest_init(void)
{
	memcpy(message_key, snp_secrets.keys[VMPL_MONITOR], VMPCK_BYTES);
	if (sealed_keypair_generate(&platform_key))
		snp_panic("RDRAND does not work");
}

int platform_sign_report(struct esgx_platform_report *report)
{
	return sign_report(report, ESGX_PLATFORM_SNP, &platform_key);
}

/*
 * After a failure we cannot know which number the secure processor expects, and
 * to use one twice would give the key away.
 */
static bool exchange(struct guest_message *message)
{
	if (is_cut_off)
		return false;
	message_seal(message, message_key, MESSAGE_REPORT_REQUEST, VMPL_MONITOR,
		     ++sequence);
	is_cut_off = !host_exchange(message) ||
		     !message_open(message, message_key,
				   MESSAGE_REPORT_RESPONSE, VMPL_MONITOR,
				   ++sequence);
	if (is_cut_off)
		console_log("the host spoilt a report: no more until a reboot");
	return !is_cut_off && !message->response.status;
}

u32 attest_call(u64 *registers)
{
	const u8 *key = platform_key.public_key;
	const size_t key_bytes = sizeof(platform_key.public_key);
	struct attest_request request;
	const void *source =
		monitor_guest_memory(registers[X86_RCX], sizeof(request));
	struct guest_message message = {};
	void *report, *manifest, *nonce;
	br_sha512_context hash;

	if (!source)
		return SVSM_INVALID_ADDRESS;
	memcpy(&request, source, sizeof(request));
	asm volatile("" : : "r"(&request) : "memory");
	if (memcmp(request.service, service, sizeof(service)) != 0 ||
	    request.version)
		return SVSM_INVALID_PARAMETER;
	registers[X86_RCX] = key_bytes;
	registers[X86_RDX] = 0;
	registers[X86_R8] = SNP_REPORT_BYTES;
	if (request.report.bytes < SNP_REPORT_BYTES ||
	    request.manifest.bytes < key_bytes)
		return SVSM_INVALID_PARAMETER;
	report = monitor_guest_memory(request.report.address, SNP_REPORT_BYTES);
	manifest = monitor_guest_memory(request.manifest.address, key_bytes);
	nonce = monitor_guest_memory(request.nonce.address,
				     request.nonce.bytes);
	if (!report || !manifest || !nonce)
		return SVSM_INVALID_ADDRESS;

	br_sha512_init(&hash);
	br_sha512_update(&hash, nonce, request.nonce.bytes);
	br_sha512_update(&hash, key, key_bytes);
	br_sha512_out(&hash, message.request.data);
	message.request.vmpl = VMPL_MONITOR;
	if (!exchange(&message))
		return SVSM_INVALID_REQUEST;
	memcpy(report, message.response.report, SNP_REPORT_BYTES);
	memcpy(manifest, key, key_bytes);
	return ESGX_OK;
}
