// SPDX-License-Identifier: GPL-2.0-or-later
/* The secure processor: it measures the launch, and signs reports. */
#include <bearssl.h>

#include "enclave-svc/monitor/snp/message.h"
#include "machine.h"

#define SCALAR_BYTES 48
#define SECRETS_VERSION 3
#define STATUS_INVALID_PARAMETER 0x16
/* As in the test root's VCEK: boot loader 3, firmware 8, microcode 115. */
#define TCB 0x7308000000000003ULL
#define CHIP_ID_BYTE 0x5a

struct page_info {
	u8 digest[br_sha384_SIZE];
	u8 contents[br_sha384_SIZE];
	u16 bytes;
	u8 type;
	u8 unused[5];
	u64 address;
};

struct report {
	u32 version;
	u32 guest_svn;
	u64 policy;
	u8 family_and_image[32];
	u32 vmpl;
	u32 algorithm;
	u64 current_tcb;
	u8 platform_and_signer[16];
	u8 data[SNP_REPORT_DATA_BYTES];
	u8 measurement[br_sha384_SIZE];
	u8 host_data_and_keys[128];
	u8 id[32];
	u8 migration_agent[32];
	u64 reported_tcb;
	u8 reserved1[24];
	u8 chip_id[64];
	u64 committed_tcb;
	u64 firmware_versions;
	u64 launch_tcb;
	u8 reserved2[168];
	u8 signature[2][72]; /* r and s, little-endian */
	u8 reserved3[368];
};
_Static_assert(offsetof(struct report, signature) == 0x2a0, "report");
_Static_assert(sizeof(struct report) == SNP_REPORT_BYTES, "report");

extern const u8 machine_vcek[SCALAR_BYTES];

u64 processor_secrets;
static bool processor_busy;
static u8 keys[SNP_VMPLS][VMPCK_BYTES];
static u64 sequences[SNP_VMPLS];
static struct report template = {
	.version = 2,
	.algorithm = 1,
	.current_tcb = TCB,
	.reported_tcb = TCB,
	.committed_tcb = TCB,
	.launch_tcb = TCB,
};

static void sha384(const void *data, size_t size, u8 *digest)
{
	br_sha384_context hash;

	br_sha384_init(&hash);
	br_sha384_update(&hash, data, size);
	br_sha384_out(&hash, digest);
}

static void draw(void *buffer, size_t size)
{
	if (sealed_random(buffer, size))
		svm_panic("RDRAND does not work");
}

void processor_launch_page(enum launch_page type, u64 address, void *page)
{
	struct page_info info = { .bytes = sizeof(info),
				  .type = type,
				  .address = address };

	if (type == LAUNCH_SECRETS) {
		struct secrets_page *secrets = memset(page, 0, PAGE_BYTES);

		processor_secrets = address;
		draw(keys, sizeof(keys));
		secrets->version = SECRETS_VERSION;
		memcpy(secrets->keys, keys, sizeof(keys));
	} else if (type == LAUNCH_CPUID) {
		cpuid_fill_table(page);
	} else {
		sha384(page, PAGE_BYTES, info.contents);
	}
	memcpy(info.digest, template.measurement, sizeof(info.digest));
	sha384(&info, sizeof(info), template.measurement);
}

void processor_finish_launch(u64 policy)
{
	char text[2 * br_sha384_SIZE + 1] = {};

	template.policy = policy;
	draw(template.id, sizeof(template.id));
	memset(template.migration_agent, 0xff,
	       sizeof(template.migration_agent));
	memset(template.chip_id, CHIP_ID_BYTE, sizeof(template.chip_id));
	for (size_t i = 0; i < sizeof(text) - 1; i++)
		text[i] = "0123456789abcdef"[template.measurement[i / 2] >>
						     (i % 2 ? 0 : 4) &
					     0xf];
	console_log("measurement %s", text);
}

void processor_check_secrecy(u64 page)
{
	const struct secrets_page *secrets = rmp_frame(page);

	if (!memcmp(secrets->keys[0], keys[0], VMPCK_BYTES))
		svm_panic("VMPL0's key leaks in 0x%llx", page);
}

static void sign(struct report *report)
{
	const br_ec_private_key key = { BR_EC_secp384r1, (u8 *)machine_vcek,
					SCALAR_BYTES };
	u8 digest[br_sha384_SIZE], raw[2][SCALAR_BYTES];

	sha384(report, offsetof(struct report, signature), digest);
	if (!br_ecdsa_i31_sign_raw(&br_ec_prime_i31, &br_sha384_vtable, digest,
				   &key, raw))
		svm_panic("the test root's key is not a P-384 scalar");
	for (int half = 0; half < 2; half++)
		for (int i = 0; i < SCALAR_BYTES; i++)
			report->signature[half][i] =
				raw[half][SCALAR_BYTES - 1 - i];
}

static void make_report(struct report_response *response,
			const struct report_request *request, u8 key)
{
	struct report report = template;

	if (request->vmpl < key || request->vmpl >= SNP_VMPLS) {
		response->status = STATUS_INVALID_PARAMETER;
		return;
	}
	report.vmpl = request->vmpl;
	memcpy(report.data, request->data, sizeof(report.data));
	sign(&report);
	response->report_bytes = sizeof(report);
	memcpy(response->report, &report, sizeof(report));
}

u32 processor_answer(const void *request, void *response)
{
	struct guest_message in, out = {};
	u32 status = STATUS_INVALID_PARAMETER;
	u8 key;

	memcpy(&in, request, sizeof(in));
	key = in.header.key;
	if (in.header.type != MESSAGE_REPORT_REQUEST)
		svm_panic("not modelled: guest message %llu",
			  (u64)in.header.type);
	svm_lock(&processor_busy);
	if (key < SNP_VMPLS &&
	    message_open(&in, keys[key], MESSAGE_REPORT_REQUEST, key,
			 sequences[key] + 1)) {
		sequences[key] += 2;
		make_report(&out.response, &in.request, key);
		message_seal(&out, keys[key], MESSAGE_REPORT_RESPONSE, key,
			     sequences[key]);
		memcpy(response, &out, sizeof(out));
		status = 0;
	}
	svm_unlock(&processor_busy);
	return status;
}
