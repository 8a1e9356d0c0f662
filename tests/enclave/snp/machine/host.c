// SPDX-License-Identifier: GPL-2.0-or-later
/* The host's side of the GHCB protocol, with QEMU's devices behind it. */
#include "machine.h"

#define HOST_FEATURES 0x23 /* SEV-SNP, creation of CPUs, and several VMPLs */
#define PAGE_STATE_KIND (15ULL << 52)
#define MAX_PAGE_STATES 253
#define PIT_PORTS 0x40
#define PIT_GATE_PORT 0x61

/* In GHCB_INFO1. GHCB_INFO2 then has the event, or the reason. */
#define ANSWER_EXCEPTION 1
#define ANSWER_MALFORMED 2
#define MALFORMED_MISSING_INPUT 4
#define MALFORMED_INPUT 5

struct request {
	struct vcpu *vcpu;
	struct ghcb *ghcb;
	u64 given[2];
	u64 info1, info2;
};

static u8 *port_map;

static void open_ports(u16 first, unsigned int count)
{
	for (u32 port = first; port < first + count; port++)
		port_map[port / 8] &= ~(1 << port % 8);
}

/* Through #VC, the timers would be too slow for Linux to measure the TSC. */
void host_allocate(void)
{
	port_map = memset(svm_allocate(PORT_MAP_BYTES), 0xff, PORT_MAP_BYTES);
	open_ports(PIT_PORTS, 4);
	open_ports(PIT_GATE_PORT, 1);
	open_ports(svm_firmware.timer_port, 4);
}

u64 host_port_map(void)
{
	return (u64)port_map;
}

static bool is_given(const struct request *request, enum ghcb_field field)
{
	return request->given[field / 64] & BIT_ULL(field % 64);
}

static u64 take(const struct request *request, enum ghcb_field field)
{
	if (!is_given(request, field))
		vcpu_stop(request->vcpu, "the GHCB lacks its field at 0x%llx",
			  field * 8ULL);
	return request->ghcb->fields[field];
}

static void answer(const struct request *request, u64 info1, u64 info2)
{
	ghcb_set(request->ghcb, GHCB_INFO1, info1);
	ghcb_set(request->ghcb, GHCB_INFO2, info2);
}

static void *shared(const struct vcpu *vcpu, u64 address, u64 bytes)
{
	void *memory = rmp_shared(address);

	if (!memory || bytes > PAGE_BYTES - address % PAGE_BYTES)
		vcpu_stop(vcpu, "the host cannot use 0x%llx", address);
	return memory;
}

static void *scratch(const struct request *request, u64 bytes)
{
	return shared(request->vcpu, take(request, GHCB_SCRATCH), bytes);
}

static u32 access_port(u64 info, u32 value)
{
	const u8 *guarded = svm_pointer(svm_port_map());
	const unsigned int bytes = IO_BYTES(info);
	const u16 port = IO_PORT(info);
	bool is_guarded = sealed_get16(&guarded[port / 8]) >> port % 8 &
			  (BIT_ULL(bytes) - 1);

	if (info & IO_IS_READ)
		return is_guarded ? svm_port_read(port, bytes) :
				    x86_in(port, bytes);
	if (port == ATTACK_PORT)
		attack_listen(value);
	else if (is_guarded)
		svm_port_write(port, bytes, value);
	else
		x86_out(port, bytes, value);
	return value;
}

static void serve_ports(const struct request *request)
{
	const u64 info = request->info1, bytes = IO_BYTES(info);
	u8 *buffer;

	if (!(info & IO_IS_STRING)) {
		if (info & IO_IS_READ)
			ghcb_set(request->ghcb, GHCB_RAX, access_port(info, 0));
		else
			access_port(info, take(request, GHCB_RAX));
		return;
	}
	buffer = scratch(request, request->info2 * bytes);
	for (u64 i = 0; i < request->info2; i++, buffer += bytes) {
		u32 value = 0;

		memcpy(&value, buffer, bytes);
		value = access_port(info, value);
		memcpy(buffer, &value, bytes);
	}
}

static void move(volatile void *to, const volatile void *from, u64 bytes)
{
	if (bytes == 1)
		*(volatile u8 *)to = *(const volatile u8 *)from;
	else if (bytes == 2)
		*(volatile u16 *)to = *(const volatile u16 *)from;
	else if (bytes == 4)
		*(volatile u32 *)to = *(const volatile u32 *)from;
	else
		*(volatile u64 *)to = *(const volatile u64 *)from;
}

/* The SVM platform's own nested table says which devices a guest may use. */
static void serve_device(const struct request *request, bool is_write)
{
	const u64 address = request->info1, bytes = request->info2;
	const u64 entry = svm_npt_entry(address);
	void *buffer = scratch(request, bytes);

	if (rmp_is_memory(address) || address >= 4 * GIB || bytes > sizeof(u64))
		vcpu_stop(request->vcpu, "not modelled: a device at 0x%llx",
			  address);
	if (is_write && svm_apic_owns(address))
		svm_apic_guest_write(request->vcpu->cpu, address,
				     sealed_get32(buffer));
	else if (is_write && entry & PTE_WRITE)
		move(svm_pointer(address), buffer, bytes);
	else if (!is_write && entry & PTE_PRESENT)
		move(buffer, svm_pointer(address), bytes);
	else if (!is_write)
		memset(buffer, 0xff, bytes);
}

static void serve_msr(const struct request *request)
{
	struct svm_cpu *cpu = request->vcpu->cpu;
	const u32 msr = take(request, GHCB_RCX);
	u64 value;

	if (request->info1) {
		if (svm_msr_write(cpu, msr,
				  take(request, GHCB_RDX) << 32 |
					  (u32)take(request, GHCB_RAX)))
			return;
	} else if (svm_msr_read(cpu, msr, &value)) {
		ghcb_set(request->ghcb, GHCB_RAX, (u32)value);
		ghcb_set(request->ghcb, GHCB_RDX, value >> 32);
		return;
	}
	answer(request, ANSWER_EXCEPTION,
	       EVENT_VALID | EVENT_EXCEPTION | EVENT_HAS_ERROR | VECTOR_GP);
}

static void serve_cpuid(const struct request *request)
{
	struct cpuid_result r = cpuid_of_machine(take(request, GHCB_RAX),
						 take(request, GHCB_RCX));

	ghcb_set(request->ghcb, GHCB_RAX, r.eax);
	ghcb_set(request->ghcb, GHCB_RBX, r.ebx);
	ghcb_set(request->ghcb, GHCB_RCX, r.ecx);
	ghcb_set(request->ghcb, GHCB_RDX, r.edx);
}

static void change_page_state(struct vcpu *vcpu, u64 change)
{
	const u64 kind = change & PAGE_STATE_KIND;

	if (kind != PAGE_STATE_PRIVATE && kind != PAGE_STATE_SHARED)
		vcpu_stop(vcpu, "not modelled: page state 0x%llx", change);
	if (attack_strikes(kind == PAGE_STATE_PRIVATE ? KEEP_SHARED :
							KEEP_PRIVATE))
		return;
	rmp_update(change & PTE_ADDRESS, change & PAGE_STATE_LARGE,
		   kind == PAGE_STATE_PRIVATE);
	if (kind == PAGE_STATE_PRIVATE)
		attack_after_assign(change & PTE_ADDRESS);
}

static void serve_page_states(const struct request *request)
{
	u16 *indexes = scratch(request, sizeof(u64));
	const u64 last = indexes[1];
	const u64 *list = scratch(request, (last + 2) * sizeof(u64));

	if (last >= MAX_PAGE_STATES)
		vcpu_stop(request->vcpu, "too many changes of page state");
	if (attack_strikes(REFUSE_PAGE)) {
		answer(request, 0, MALFORMED_INPUT);
		return;
	}
	for (; indexes[0] <= last; indexes[0]++)
		change_page_state(request->vcpu, list[1 + indexes[0]]);
}

/* This host keeps no certificates, so an extended request gets no more. */
static void serve_guest_request(const struct request *request)
{
	struct vcpu *vcpu = request->vcpu;
	struct context *context = vcpu->context;
	const void *question = shared(vcpu, request->info1, PAGE_BYTES);
	void *response = shared(vcpu, request->info2, PAGE_BYTES);

	vcpu_leave(vcpu, SNP_EXIT_VMGEXIT);
	answer(request, 0, attack_relay(question, response));
	vcpu_enter(vcpu, context);
}

static void serve_create_cpu(const struct request *request)
{
	const u64 slot = request->info1 >> 16 & 0xf, address = request->info2;
	const u16 when = request->info1;
	struct vmsa *vmsa = rmp_private(address, 0, RIGHT_READ);
	struct vcpu *target = NULL;

	for (unsigned int i = 0; i < svm_cpu_count; i++)
		if (svm_cpus[i].apic_id == request->info1 >> 32)
			target = &vcpus[i];
	/* An erratum bars a VMSA from the start of a large page. */
	if (!target || slot >= SNP_VMPLS || !vmsa || address % PAGE_BYTES ||
	    !(address % LARGE_PAGE_BYTES) ||
	    vmsa->features != take(request, GHCB_RAX) ||
	    attack_strikes(REFUSE_VMSA)) {
		answer(request, ANSWER_MALFORMED, MALFORMED_INPUT);
		return;
	}
	if (when > CREATE_CPU_NOW ||
	    (target == request->vcpu &&
	     target->context == &target->contexts[slot]))
		vcpu_stop(request->vcpu, "not modelled: CPU request 0x%llx",
			  request->info1);
	/* A CPU that Linux has taken offline may still be on its way there. */
	while (svm_load(target->context) == &target->contexts[slot])
		svm_stop_if_asked(request->vcpu->cpu);
	vcpu_set_vmsa(target, slot, vmsa);
	if (when == CREATE_CPU_LATER)
		return;
	svm_store(target->start, &target->contexts[slot]);
	while (svm_load(target->start)) {
		svm_stop_if_asked(request->vcpu->cpu);
		svm_kick(target->cpu);
	}
}

static void run_vmpl(struct vcpu *vcpu, u64 slot)
{
	if (slot >= SNP_VMPLS || !vcpu->contexts[slot].vmsa)
		vcpu_stop(vcpu, "VMPL%llu has no VMSA", slot);
	vcpu_leave(vcpu, SNP_EXIT_VMGEXIT);
	vcpu_enter(vcpu, &vcpu->contexts[slot]);
}

static void serve(const struct request *request, u64 code)
{
	struct vcpu *vcpu = request->vcpu;

	switch (code) {
	case EXIT_IO:
		serve_ports(request);
		break;
	case EXIT_MSR:
		serve_msr(request);
		break;
	case EXIT_CPUID:
		serve_cpuid(request);
		break;
	case EXIT_WRITE_DR7:
		break;
	case EXIT_VMMCALL:
		answer(request, ANSWER_EXCEPTION,
		       EVENT_VALID | EVENT_EXCEPTION | VECTOR_UD);
		break;
	case SNP_EXIT_MMIO_READ:
	case SNP_EXIT_MMIO_WRITE:
		serve_device(request, code == SNP_EXIT_MMIO_WRITE);
		break;
	case SNP_EXIT_NMI_COMPLETE:
		vcpu->context->nmi_masked = false;
		break;
	case SNP_EXIT_RESET_HOLD:
		vcpu_leave(vcpu, SNP_EXIT_VMGEXIT);
		break;
	case SNP_EXIT_PAGE_STATE:
		serve_page_states(request);
		break;
	case SNP_EXIT_GUEST_REQUEST:
	case SNP_EXIT_EXTENDED_REQUEST:
		serve_guest_request(request);
		break;
	case SNP_EXIT_CREATE_CPU:
		serve_create_cpu(request);
		break;
	case SNP_EXIT_RUN_VMPL:
		run_vmpl(vcpu, request->info1);
		break;
	default:
		vcpu_stop(vcpu, "not modelled: GHCB request 0x%llx", code);
	}
}

static void serve_page(struct vcpu *vcpu, u64 address)
{
	struct ghcb *ghcb = shared(vcpu, address, PAGE_BYTES);
	struct request request = {
		vcpu, ghcb, .given = { ghcb->valid[0], ghcb->valid[1] }
	};

	if (address != vcpu->context->ghcb)
		vcpu_stop(vcpu, "the GHCB 0x%llx is not registered", address);
	ghcb->valid[0] = ghcb->valid[1] = 0;
	/* An NMI's handler can leave its GHCB in place of a request. */
	if (!is_given(&request, GHCB_EXIT_CODE)) {
		answer(&request, ANSWER_MALFORMED, MALFORMED_MISSING_INPUT);
		return;
	}
	request.info1 = take(&request, GHCB_INFO1);
	request.info2 = take(&request, GHCB_INFO2);
	answer(&request, 0, 0);
	serve(&request, take(&request, GHCB_EXIT_CODE));
}

static u64 cpuid_register(u64 msr)
{
	const struct cpuid_result r = cpuid_of_machine(msr >> 32, 0);
	const u32 registers[] = { r.eax, r.ebx, r.ecx, r.edx };

	return (u64)registers[msr >> 30 & 3] << 32 | (msr & 3U << 30);
}

void host_handle_vmgexit(struct vcpu *vcpu)
{
	u64 *msr = &vcpu->context->ghcb_msr;
	const u64 request = *msr, code = request & GHCB_CODE_MASK;

	svm_guest_skip(vcpu->cpu, VMGEXIT_BYTES);
	if (!code) {
		serve_page(vcpu, request);
		return;
	}
	*msr = code + 1;
	switch (code) {
	case GHCB_VERSIONS:
		*msr = (u64)(GHCB_VERSION - attack_strikes(OLD_VERSION)) << 48 |
		       1ULL << 32 | C_BIT_POSITION << 24 | GHCB_VERSIONS_ANSWER;
		break;
	case GHCB_CPUID:
		if (request >> 32 != LEAF_TIMING || !attack_strikes(NO_CLOCK))
			*msr |= cpuid_register(request);
		break;
	case GHCB_REGISTER:
		vcpu->context->ghcb = PAGE_OF(request);
		*msr |= PAGE_OF(request);
		break;
	case GHCB_PAGE_STATE:
		change_page_state(vcpu, request);
		break;
	case GHCB_RUN_VMPL:
		run_vmpl(vcpu, attack_choose_vmpl(vcpu, request >> 32));
		break;
	case GHCB_FEATURES:
		*msr |= HOST_FEATURES << 12;
		break;
	case GHCB_TERMINATE:
		vcpu_stop(vcpu, "the guest asks to end: set %llu, reason %llu",
			  request >> 12 & 0xf, request >> 16 & 0xff);
	default:
		vcpu_stop(vcpu, "not modelled: GHCB MSR 0x%llx", request);
	}
}
