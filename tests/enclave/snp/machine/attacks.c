// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hostile host. A test in the guest writes an attack's name and a newline to
 * ATTACK_PORT, and the machine logs when it first strikes. Each does only what
 * SEV-SNP leaves a host able to do.
 */
#include "machine.h"

#define VMPL_ENCLAVE 1

enum attack {
	NONE,
	/*
	 * Put another page, or an old copy, under an enclave's code. Either takes
	 * an RMPUPDATE, which leaves the page invalid. After an ENCLU the monitor
	 * is the next to read it, and after an interrupt the enclave is.
	 */
	REMAP_AT_ENCLU,
	REMAP_AT_INTERRUPT,
	/* The same just before a page is given up, so that the first stays valid. */
	SWAP,
	/* Back a new page with the monitor's secrets, which still decrypt. */
	ALIAS,
	/* Inject #HV wherever VMPL1 or VMPL0 stops. */
	INTERRUPT_ENCLAVE,
	INTERRUPT_MONITOR,
	/* Run a VMPL that was not asked for, and say that it was. */
	MISDIRECT,
	/* Of the secure processor's answers: put one off, change it, or repeat the last. */
	DELAY,
	FORGE,
	REPLAY,
	ATTACKS
};

static const char names[ATTACKS][20] = {
	[NONE] = "none",
	[REMAP_AT_ENCLU] = "remap-at-enclu",
	[REMAP_AT_INTERRUPT] = "remap-at-interrupt",
	[SWAP] = "swap",
	[ALIAS] = "alias",
	[INTERRUPT_ENCLAVE] = "interrupt-enclave",
	[INTERRUPT_MONITOR] = "interrupt-monitor",
	[MISDIRECT] = "misdirect",
	[DELAY] = "delay",
	[FORGE] = "forge",
	[REPLAY] = "replay",
};

static enum attack chosen;
static bool has_struck;

void attack_listen(char letter)
{
	static char name[sizeof(names[0])];
	static unsigned int length;

	if (letter != '\n' && length < sizeof(name) - 1) {
		name[length++] = letter;
		return;
	}
	for (enum attack attack = NONE; attack < ATTACKS; attack++) {
		if (!memcmp(name, names[attack], sizeof(name))) {
			has_struck = false;
			svm_store(chosen, attack);
			memset(name, 0, sizeof(name));
			length = 0;
			return;
		}
	}
	svm_panic("no attack is named %s", name);
}

static bool strikes(enum attack attack)
{
	if (svm_load(chosen) != attack)
		return false;
	if (!__atomic_exchange_n(&has_struck, true, __ATOMIC_SEQ_CST))
		console_log("attack: %s", names[attack]);
	return true;
}

static bool strikes_once(enum attack attack)
{
	return !svm_load(has_struck) && strikes(attack);
}

/* A real host would find the page by watching nested faults. */
static void remap_code(const struct vcpu *vcpu, enum attack attack)
{
	u64 address;

	if (vcpu->vmpl == VMPL_ENCLAVE && vcpu->cpu->guest.cpl &&
	    linear_translate(vcpu, vcpu->cpu->guest.rip, &address) &&
	    strikes_once(attack))
		rmp_replace(PAGE_OF(address & ~C_BIT));
}

void attack_before_run(struct vcpu *vcpu)
{
	const u64 exit_code = vcpu->cpu->guest.exit_code;

	if (exit_code == EXIT_EXCEPTION + VECTOR_UD)
		remap_code(vcpu, REMAP_AT_ENCLU);
	else if (exit_code == EXIT_INTR)
		remap_code(vcpu, REMAP_AT_INTERRUPT);
	if (vcpu->is_restricted && !vcpu->cpu->guest.injected_event &&
	    strikes(vcpu->vmpl ? INTERRUPT_ENCLAVE : INTERRUPT_MONITOR))
		svm_guest_raise(vcpu->cpu, VECTOR_HV);
}

void attack_before_pvalidate(const struct vcpu *vcpu, u64 address)
{
	if (!vcpu->cpu->registers[X86_RDX] && strikes_once(SWAP))
		rmp_replace(address);
}

void attack_after_assign(u64 address)
{
	if (!strikes_once(ALIAS))
		return;
	memcpy(rmp_frame(address), rmp_frame(processor_secrets), PAGE_BYTES);
	rmp_replace(processor_secrets);
}

u64 attack_choose_vmpl(const struct vcpu *vcpu, u64 wanted)
{
	u8 die;

	if (!strikes(MISDIRECT) || sealed_random(&die, sizeof(die)) || die & 1)
		return wanted;
	return die & 2 ? vcpu->vmpl : VMPL_ENCLAVE;
}

u64 attack_relay(const void *request, void *response)
{
	static struct guest_message last;
	u32 status;

	if (strikes_once(DELAY))
		return GUEST_REQUEST_BUSY;
	status = processor_answer(request, response);
	if (strikes_once(FORGE))
		((struct guest_message *)response)->response.report[0] ^= 1;
	else if (strikes_once(REPLAY))
		memcpy(response, &last, sizeof(last));
	memcpy(&last, response, sizeof(last));
	return status;
}
