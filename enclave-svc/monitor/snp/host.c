// SPDX-License-Identifier: GPL-2.0-or-later
/* Requests to the host. All CPUs use one GHCB, in turn. */
#include "snp.h"

/* The second entry of the top table maps all memory as shared. */
#define SHARED_BASE SNP_MAX_RAM_END
#define IO_READ 0x001
#define IO_BYTE_IN_LONG_MODE 0x210

static struct {
	struct ghcb ghcb;
	u8 request[PAGE_BYTES];
	u8 response[PAGE_BYTES];
} shared __given;

static volatile struct ghcb *ghcb;

void *host_memory(u64 address)
{
	return (void *)(SHARED_BASE + address);
}

static u64 ask(u64 request)
{
	x86_write_msr(MSR_GHCB, request);
	asm volatile("rep; vmmcall" ::: "memory");
	return x86_read_msr(MSR_GHCB);
}

void host_terminate(void)
{
	for (;;)
		ask(GHCB_TERMINATE);
}

void host_init(void)
{
	const u64 versions = ask(GHCB_VERSIONS), start = (u64)&shared;

	if (versions >> 48 < GHCB_VERSION ||
	    (u16)(versions >> 32) > GHCB_VERSION)
		host_terminate();
	rmp_validate(start, sizeof(shared), false);
	for (u64 at = start; at < start + sizeof(shared); at += PAGE_BYTES)
		ask(PAGE_STATE_SHARED | at | GHCB_PAGE_STATE);
	ghcb = memset(host_memory(start), 0, sizeof(shared));
}

u32 host_cpuid(u32 leaf, u64 index)
{
	return ask((u64)leaf << 32 | index << 30 | GHCB_CPUID) >> 32;
}

void host_run(unsigned int vmpl)
{
	x86_write_msr(MSR_GHCB, (u64)vmpl << 32 | GHCB_RUN_VMPL);
	asm volatile("rep; vmmcall" ::: "memory");
}

static bool request(enum snp_exit code, u64 info1, u64 info2, u64 rax)
{
	const u64 address = (u64)&shared.ghcb;

	if (!ghcb)
		host_terminate();
	ask(address | GHCB_REGISTER);
	ghcb->valid[0] = ghcb->valid[1] = 0;
	ghcb->version = GHCB_VERSION;
	ghcb_set(ghcb, GHCB_EXIT_CODE, code);
	ghcb_set(ghcb, GHCB_INFO1, info1);
	ghcb_set(ghcb, GHCB_INFO2, info2);
	ghcb_set(ghcb, GHCB_RAX, rax);
	ghcb_set(ghcb, GHCB_SCRATCH, (u64)shared.ghcb.buffer);
	ask(address);
	return !(u32)ghcb->fields[GHCB_INFO1];
}

u8 console_in(u16 port)
{
	request(SNP_EXIT_IO, (u64)port << 16 | IO_BYTE_IN_LONG_MODE | IO_READ,
		0, 0);
	return ghcb->fields[GHCB_RAX];
}

void console_out(u16 port, u8 value)
{
	request(SNP_EXIT_IO, (u64)port << 16 | IO_BYTE_IN_LONG_MODE, 0, value);
}

/* PVALIDATE will tell whether it has. */
void host_make_private(u64 address, u64 bytes)
{
	ghcb->buffer[0] = 0;
	ghcb->buffer[1] = address | PAGE_STATE_PRIVATE |
			  (bytes > PAGE_BYTES ? PAGE_STATE_LARGE : 0);
	while (!(u16)ghcb->buffer[0])
		if (!request(SNP_EXIT_PAGE_STATE, 0, 0, 0) ||
		    ghcb->fields[GHCB_INFO2])
			snp_panic("the host will not make 0x%llx private",
				  address);
}

bool host_add_vmsa(u32 apic_id, const struct vmsa *vmsa)
{
	return request(SNP_EXIT_CREATE_CPU,
		       (u64)apic_id << 32 | vmsa->vmpl << 16 | CREATE_CPU_LATER,
		       (u64)vmsa, vmsa->features);
}

bool host_exchange(struct guest_message *message)
{
	u64 status;

	do {
		memcpy(host_memory((u64)shared.request), message,
		       sizeof(*message));
		if (!request(SNP_EXIT_GUEST_REQUEST, (u64)shared.request,
			     (u64)shared.response, 0))
			return false;
		status = ghcb->fields[GHCB_INFO2];
	} while (status == GUEST_REQUEST_BUSY);
	memcpy(message, host_memory((u64)shared.response), sizeof(*message));
	return !status;
}
