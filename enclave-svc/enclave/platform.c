// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The platform enclave: the only one that may ask the monitor for a platform
 * report. It provisions the monitor, and turns other enclaves' local reports
 * into quotes that the key broker can check. It keeps nothing.
 */
#include "calls.h"
#include "enclave-svc/crypto/cmac.h"
#include "esgx/runtime.h"

/* ESMPROV wants each operand within one page. There is one thread. */
static struct {
	struct esgx_platform_report report;
	u8 data[ESGX_REPORT_DATA_BYTES] __attribute__((aligned(64)));
	struct esgx_provision provision __attribute__((aligned(64)));
} operands __attribute__((aligned(1024)));

_Static_assert(sizeof(operands) <= 1024, "it cannot cross a page");

static u64 report(struct platform_mailbox *mailbox)
{
	u64 error = esgx_enclu(ESGX_ESMPROV, ESGX_PROV_REPORT,
			       (u64)operands.data, (u64)&operands.report);

	if (!error)
		mailbox->report = operands.report;
	return error;
}

static u64 install(const struct platform_mailbox *mailbox)
{
	operands.provision = mailbox->provision;
	return esgx_enclu(ESGX_ESMPROV, ESGX_PROV_INSTALL,
			  (u64)&operands.provision, (u64)&operands.report);
}

static bool is_from_this_monitor(const struct esgx_report *local)
{
	struct esgx_keyrequest request
		__attribute__((aligned(512))) = { .name = ESGX_KEY_REPORT };
	u8 key[ESGX_KEY_BYTES] __attribute__((aligned(16)));
	u8 mac[sizeof(local->mac)];

	memcpy(request.key_id, local->key_id, sizeof(request.key_id));
	if (esgx_enclu(ESGX_EGETKEY, (u64)&request, (u64)key, 0))
		return false;
	esgx_report_mac(key, &local->body, mac);
	return sealed_equal(mac, local->mac, sizeof(mac));
}

static u64 quote(struct platform_mailbox *mailbox)
{
	struct esgx_report local;

	esgx_copy_in(&local, &mailbox->local, sizeof(local));
	if (!is_from_this_monitor(&local) ||
	    sealed_sha256(&local.body, sizeof(local.body), operands.data))
		return ESGX_MAC_COMPARE_FAIL;
	return report(mailbox);
}

u64 esgx_main(u64 call, u64 address)
{
	struct platform_mailbox *mailbox =
		esgx_host_memory(address, sizeof(*mailbox));

	memset(&operands, 0, sizeof(operands));
	if (mailbox && call == PLATFORM_REPORT)
		return report(mailbox);
	if (mailbox && call == PLATFORM_INSTALL)
		return install(mailbox);
	if (mailbox && call == PLATFORM_QUOTE)
		return quote(mailbox);
	return ESGX_INVALID_ATTRIBUTE;
}
