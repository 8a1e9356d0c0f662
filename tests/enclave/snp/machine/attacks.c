// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hostile host. A test in the guest writes an attack's name and a newline to
 * ATTACK_PORT, or one for the boot is the machine's argument, and the machine
 * logs when it first strikes. Each does only what SEV-SNP leaves a host able to
 * do, but for the failures of RMPADJUST.
 */
#include "machine.h"

#define VMPL_ENCLAVE 1
#define VMPL_GUEST 2
#define FLAGS_INTERCEPTS \
	(INTERCEPT(EXIT_PUSHF) | INTERCEPT(EXIT_POPF) | INTERCEPT(EXIT_IRET))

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
	[WITHHOLD] = "withhold",
	[INTERCEPT_PUSHF] = "intercept-pushf",
	[INTERCEPT_POPF] = "intercept-popf",
	[INTERCEPT_IRET] = "intercept-iret",
	[RECORD] = "record",
	[REWIND] = "rewind",
	[FAIL_TAKE] = "fail-take",
	[FAIL_TAKE_BELOW] = "fail-take-below",
	[FAIL_RETURN] = "fail-return",
	[SKIP] = "skip",
	[DENY] = "deny",
	[FEIGN_BUSY] = "feign-busy",
	[KEEP_PRIVATE] = "keep-private",
	[KEEP_SHARED] = "keep-shared",
	[REFUSE_PAGE] = "refuse-page",
	[OLD_VERSION] = "old-version",
	[NO_CLOCK] = "no-clock",
	[REFUSE_VMSA] = "refuse-vmsa",
};

static enum attack chosen;
static bool has_struck;
static u64 last_taken;

static void replay_page(void)
{
	static u8 copy[PAGE_BYTES];
	static u64 address;

	if (attack_strikes(RECORD)) {
		address = last_taken;
		memcpy(copy, rmp_frame(address), PAGE_BYTES);
	} else if (attack_strikes(REWIND)) {
		/* At its own address, the old ciphertext would still decrypt. */
		rmp_replace(address);
		memcpy(rmp_frame(address), copy, PAGE_BYTES);
	}
}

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
			replay_page();
			return;
		}
	}
	svm_panic("no attack is named %s", name);
}

bool attack_strikes(enum attack attack)
{
	if (svm_load(chosen) != attack)
		return false;
	if (!__atomic_exchange_n(&has_struck, true, __ATOMIC_SEQ_CST))
		console_log("attack: %s", names[attack]);
	return true;
}

static bool strikes_once(enum attack attack)
{
	return !svm_load(has_struck) && attack_strikes(attack);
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

static void intercept_flags(struct vcpu *vcpu)
{
	u64 intercepts = vcpu->cpu->guest.intercepts & ~FLAGS_INTERCEPTS;

	if (vcpu->vmpl == VMPL_ENCLAVE) {
		if (attack_strikes(INTERCEPT_PUSHF))
			intercepts |= INTERCEPT(EXIT_PUSHF);
		if (attack_strikes(INTERCEPT_POPF))
			intercepts |= INTERCEPT(EXIT_POPF);
		if (attack_strikes(INTERCEPT_IRET))
			intercepts |= INTERCEPT(EXIT_IRET);
	}
	vcpu->cpu->guest.intercepts = intercepts;
}

void attack_before_run(struct vcpu *vcpu)
{
	const u64 exit_code = vcpu->cpu->guest.exit_code;

	intercept_flags(vcpu);
	if (exit_code == EXIT_EXCEPTION + VECTOR_UD)
		remap_code(vcpu, REMAP_AT_ENCLU);
	else if (exit_code == EXIT_INTR)
		remap_code(vcpu, REMAP_AT_INTERRUPT);
	if (vcpu->is_restricted && !vcpu->cpu->guest.injected_event &&
	    attack_strikes(vcpu->vmpl ? INTERRUPT_ENCLAVE : INTERRUPT_MONITOR))
		svm_guest_raise(vcpu->cpu, VECTOR_HV);
}

void attack_before_pvalidate(const struct vcpu *vcpu, u64 address)
{
	if (!vcpu->cpu->registers[X86_RDX] && strikes_once(SWAP))
		rmp_replace(address);
}

bool attack_fails_adjust(u64 address, u64 operand)
{
	if (operand == VMPL_GUEST + 1) {
		last_taken = address;
		return strikes_once(FAIL_TAKE_BELOW);
	}
	return (operand == VMPL_GUEST && strikes_once(FAIL_TAKE)) ||
	       (operand == (VMPL_GUEST | RIGHTS_ALL) &&
		strikes_once(FAIL_RETURN));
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

	if (!attack_strikes(MISDIRECT) || sealed_random(&die, sizeof(die)) ||
	    die & 1)
		return wanted;
	return die & 2 ? vcpu->vmpl : VMPL_ENCLAVE;
}

u64 attack_relay(const void *request, void *response)
{
	static struct guest_message last;
	u32 status;

	if (strikes_once(DELAY))
		return GUEST_REQUEST_BUSY;
	if (strikes_once(SKIP))
		return 0;
	status = processor_answer(request, response);
	if (strikes_once(DENY))
		return U32_MAX;
	if (strikes_once(FEIGN_BUSY))
		return GUEST_REQUEST_BUSY;
	if (strikes_once(FORGE))
		((struct guest_message *)response)->response.report[0] ^= 1;
	else if (strikes_once(REPLAY))
		memcpy(response, &last, sizeof(last));
	memcpy(&last, response, sizeof(last));
	return status;
}
