// SPDX-License-Identifier: GPL-2.0-or-later
/* On SEV-SNP, the guest's kernel misuses the calls that every SVSM has. */
#include <fcntl.h>
#include <unistd.h>

#include "enclave-svc/monitor/snp/abi.h"
#include "scenario.h"

#define PAGE ESGX_PAGE_BYTES
#define REMAP_CALLING_AREA 0
#define PVALIDATE 1
#define CREATE_CPU 2
#define DELETE_CPU 3
#define ATTEST_ONE_SERVICE (1ULL << 32 | 1)
#define INVALID_ADDRESS 0x80000003
#define INVALID_PARAMETER 0x80000005
#define IN_USE 0x80001003
#define UNCHANGED 0x80001010
#define ABSENT_CPU 9

u32 svsm_validate(u64 entry)
{
	static u64 list;

	list = list ?: raw_page();
	memcpy(raw_pointer(list), (u64[]){ 1, entry }, 2 * sizeof(u64));
	return raw_svsm_call(PVALIDATE, list, 0, 0);
}

static void misuse_validation(void)
{
	u64 secs = raw_page(), page = raw_page(), lent = raw_page();
	u64 own = raw_page(), *words = raw_pointer(own);
	const u64 others[] = { secs,
			       page,
			       lent,
			       monitor_image.start,
			       monitor_heap.start,
			       0xfee00000,
			       -(u64)PAGE };

	words[0] = SUBJECT_MARK;
	REQUIRE(!raw_create(secs) && !raw_add(secs, RAW_BASE, own, page));
	REQUIRE(!raw_share(secs, lent, ESGX_SECINFO_SYNC | ESGX_SECINFO_R));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		REQUIRE(svsm_validate(others[i]) == INVALID_ADDRESS);
		REQUIRE(svsm_validate(others[i] | SVSM_VALIDATE));
	}
	REQUIRE(svsm_validate((page & -LARGE_PAGE_BYTES) | 1) ==
		INVALID_ADDRESS);

	/* Its own page it may give up, and no call takes that until it is back. */
	REQUIRE(svsm_validate(own | SVSM_VALIDATE) == UNCHANGED);
	REQUIRE(!svsm_validate(own) && svsm_validate(own) == UNCHANGED);
	REQUIRE(raw_create(own) && raw_call(ESGX_CALL_EDBGRD, own, page, 0));
	REQUIRE(!svsm_validate(own | SVSM_VALIDATE) && !words[0]);
	REQUIRE(!raw_call(ESGX_CALL_EDBGRD, own, page, 0));
	REQUIRE(words[0] == SUBJECT_MARK);

	/* A list that names its own page. */
	words[0] = 2;
	words[1] = words[2] = own;
	REQUIRE(raw_svsm_call(PVALIDATE, own, 0, 0) == INVALID_ADDRESS);
	REQUIRE(!svsm_validate(own | SVSM_VALIDATE));
	raw_destroy(secs);
}

static u32 create_cpu(u64 page, u8 vmpl, u64 area, u32 apic_id)
{
	struct vmsa *vmsa = raw_pointer(page);

	vmsa->vmpl = vmpl;
	vmsa->efer = EFER_SVME;
	vmsa->features = SEV_FEATURE_SNP;
	vmsa->tlb_id = vmsa->last_cpu = 1;
	return raw_svsm_call(CREATE_CPU, page, area, apic_id);
}

static void misuse_cpus(void)
{
	u64 secs = raw_page(), page = raw_page(), area = raw_page();
	const u64 others[] = { secs, monitor_image.start, monitor_heap.start };

	REQUIRE(!raw_create(secs));
	REQUIRE(create_cpu(page, 0, area, 1) == INVALID_PARAMETER);
	REQUIRE(create_cpu(page, 1, area, 1) == INVALID_PARAMETER);
	REQUIRE(create_cpu(page, 2, area, ABSENT_CPU) == INVALID_PARAMETER);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		REQUIRE(raw_svsm_call(CREATE_CPU, others[i], area, 1) ==
			INVALID_ADDRESS);
		REQUIRE(create_cpu(page, 2, others[i], 1) == INVALID_ADDRESS);
		REQUIRE(raw_svsm_call(REMAP_CALLING_AREA, others[i], 0, 0) ==
			INVALID_ADDRESS);
		REQUIRE(raw_svsm_call(ATTEST_ONE_SERVICE, others[i], 0, 0) ==
			INVALID_ADDRESS);
	}
	/* The monitor's own VMSAs follow the first page of its heap. */
	for (u64 i = 0; i < 4; i++)
		REQUIRE(raw_svsm_call(DELETE_CPU, monitor_heap.start + i * PAGE,
				      0, 0));
	REQUIRE(raw_svsm_call(DELETE_CPU, secs, 0, 0) == INVALID_PARAMETER);
	raw_destroy(secs);
}

#define VMSA_WORD(page, field) peek((page) + offsetof(struct vmsa, field))

/* Linux made it, for its second CPU, and may still read it. */
static u64 find_vmsa(void)
{
	u64 page = monitor_heap.start - PAGE;

	while (VMSA_WORD(page, features) != SEV_FEATURE_SNP ||
	       probe(PROBE_WRITE, page + offsetof(struct vmsa, features),
		     SEV_FEATURE_SNP) != ESGX_GP)
		page -= PAGE;
	return page;
}

static void delete_running_cpu(void)
{
	u64 running = find_vmsa();

	/* From the other CPU, and then from its own. */
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		run_on_cpu(cpu);
		REQUIRE(raw_svsm_call(DELETE_CPU, running, 0, 0) == IN_USE);
		REQUIRE(VMSA_WORD(running, efer) & EFER_SVME);
		REQUIRE(raw_create(running));
	}
}

/* Linux survives only one restart of a CPU in a boot. */
static void delete_idle_cpu(void)
{
	int online = open("/sys/devices/system/cpu/cpu1/online", O_WRONLY);
	u64 idle = raw_page();

	REQUIRE(write(online, "0", 1) == 1);
	REQUIRE(!create_cpu(idle, 2, raw_page(), 1));
	REQUIRE(!VMSA_WORD(idle, tlb_id) && !VMSA_WORD(idle, last_cpu));
	REQUIRE(!raw_svsm_call(DELETE_CPU, idle, 0, 0));
	REQUIRE(!(VMSA_WORD(idle, efer) & EFER_SVME));
	REQUIRE(write(online, "1", 1) == 1);
}

static u64 sealing_key(void)
{
	return ask(subject.threads, SUBJECT_SEALING_KEY, NULL);
}

static void lack_key(void)
{
	REQUIRE(sealing_key() == ESGX_NOT_PROVISIONED);
}

static void have_key(void)
{
	REQUIRE(sealing_key() > U32_MAX && sealing_key() == sealing_key());
}

const struct scenario snp_scenarios[] = {
	{ "no-key", "the usual image gives no sealing key by itself",
	  lack_key },
	{ "boot-key", NULL, have_key },
	{ "validation",
	  "only the guest's own free pages can be given up or validated",
	  misuse_validation },
	{ "cpus", "a new CPU gets no higher VMPL, and none of others' pages",
	  misuse_cpus },
	{ "delete-running", "a running CPU cannot be deleted",
	  delete_running_cpu },
	{ "delete-idle", NULL, delete_idle_cpu },
	{}
};
