// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * ENCLU, which this processor does not have. The #UD queues work on the thread,
 * and the work has the monitor run the enclave with the thread's registers.
 */
#include "driver.h"

#include <linux/kdebug.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/task_work.h>

#include <asm/vdso.h>

#define USER_FLAGS                                                       \
	(X86_EFLAGS_CF | X86_EFLAGS_PF | X86_EFLAGS_AF | X86_EFLAGS_ZF | \
	 X86_EFLAGS_SF | X86_EFLAGS_DF | X86_EFLAGS_OF | X86_EFLAGS_AC | \
	 X86_EFLAGS_RF)

#define FOR_EACH_REGISTER(apply)                                             \
	(apply(rax, ax), apply(rbx, bx), apply(rcx, cx), apply(rdx, dx),     \
	 apply(rsi, si), apply(rdi, di), apply(rsp, sp), apply(rbp, bp),     \
	 apply(r8, r8), apply(r9, r9), apply(r10, r10), apply(r11, r11),     \
	 apply(r12, r12), apply(r13, r13), apply(r14, r14), apply(r15, r15), \
	 apply(rip, ip))
#define TO_MONITOR(ours, linux_name) (args.ours = regs->linux_name)
#define FROM_MONITOR(ours, linux_name) (regs->linux_name = args.ours)

static const u8 enclu[ESGX_ENCLU_BYTES] = { 0x0f, 0x01, 0xd7 };

struct exception {
	unsigned int vector;
	unsigned long error_code;
	unsigned long address;
};

/* The kernel does not export its own fix-up. Both numbers are offsets. */
struct vdso_fixup {
	s32 instruction;
	s32 handler;
};

static bool return_through_vdso(struct pt_regs *regs, struct exception fault)
{
	const struct vdso_image *image = current->mm->context.vdso_image;
	unsigned long origin = (unsigned long)current->mm->context.vdso;
	const struct vdso_fixup *fixup, *end;

	/* Those two are for the debugger. */
	if (!origin || fault.vector == ESGX_DB || fault.vector == ESGX_BP)
		return false;
	origin += image->extable_base;
	end = image->extable + image->extable_len;
	for (fixup = image->extable; fixup < end; fixup++) {
		if (origin + fixup->instruction != regs->ip)
			continue;
		regs->ip = origin + fixup->handler;
		regs->di = fault.vector;
		regs->si = fault.error_code;
		regs->dx = fault.address;
		return true;
	}
	return false;
}

static void describe(struct exception fault, kernel_siginfo_t *info)
{
	static const struct {
		int number, code;
	} signals[] = {
		[ESGX_DE] = { SIGFPE, FPE_INTDIV },
		[ESGX_DB] = { SIGTRAP, TRAP_TRACE },
		[ESGX_BP] = { SIGTRAP, SI_KERNEL },
		[ESGX_UD] = { SIGILL, ILL_ILLOPN },
		[ESGX_PF] = { SIGSEGV, SEGV_MAPERR },
		[ESGX_MF] = { SIGFPE, FPE_FLTUNK },
		[ESGX_AC] = { SIGBUS, BUS_ADRALN },
		[ESGX_XF] = { SIGFPE, FPE_FLTUNK },
	};

	clear_siginfo(info);
	info->si_signo = SIGSEGV;
	info->si_code = SI_KERNEL;
	if (fault.vector < ARRAY_SIZE(signals) &&
	    signals[fault.vector].number) {
		info->si_signo = signals[fault.vector].number;
		info->si_code = signals[fault.vector].code;
	}
	if (fault.vector == ESGX_PF && (fault.error_code & ESGX_PF_PRESENT))
		info->si_code = SEGV_ACCERR;
}

static void deliver(struct pt_regs *regs, struct exception fault)
{
	kernel_siginfo_t info;
	__sighandler_t handler;
	int signal;

	if (return_through_vdso(regs, fault))
		return;
	describe(fault, &info);
	info.si_addr = (void __user *)regs->ip;
	current->thread.trap_nr = fault.vector;
	current->thread.error_code = fault.error_code;
	if (fault.vector == ESGX_PF) {
		current->thread.cr2 = fault.address;
		info.si_addr = (void __user *)fault.address;
	}
	/* A fault cannot wait: if its signal is held off, it kills. */
	signal = info.si_signo;
	handler = unrcu_pointer(current->sighand)
			  ->action[signal - 1]
			  .sa.sa_handler;
	if (sigismember(&current->blocked, signal) || handler == SIG_IGN ||
	    handler == SIG_DFL)
		force_sig(signal);
	else
		send_sig_info(signal, &info, current);
}

/* Whether the thread should simply try again. */
static bool is_transient(int error)
{
	return !error || error == -EINTR || error == -EBUSY;
}

static int mend(struct esgx_space *space, struct exception fault,
		unsigned long augmentations)
{
	bool write = fault.error_code & ESGX_PF_WRITE;
	bool fetch = fault.error_code & ESGX_PF_FETCH;
	u64 access = write ? VM_WRITE : fetch ? VM_EXEC : VM_ACCESS_FLAGS;

	if (fault.vector != ESGX_PF || (fault.error_code & ESGX_PF_SGX))
		return -EFAULT;
	if (esgx_enclave_contains(space->enclave, fault.address, 1))
		return esgx_space_grow(space, fault.address, access,
				       augmentations);
	return fetch ? -EFAULT : esgx_share(space, fault.address, write);
}

static void serve_exit(struct esgx_enclave *enclave, u64 reason)
{
	int error = 0;

	if (reason == ESGX_EXIT_EEXIT || reason == ESGX_EXIT_TIMER)
		return;
	mutex_lock(&enclave->lock);
	if (reason == ESGX_EXIT_CLONE)
		esgx_clone_begin(enclave);
	else
		error = esgx_cache_refill(enclave);
	mutex_unlock(&enclave->lock);
	/* There was no memory for a copy on write. */
	if (!is_transient(error))
		force_sig(SIGBUS);
}

/*
 * The enclave is frozen, or in use by another process. Returns false for the one
 * thread that could end the clone.
 */
static bool await_turn(struct esgx_enclave *enclave)
{
	bool is_cloner;

	mutex_lock(&enclave->lock);
	esgx_clone_abort_if_orphaned(enclave);
	is_cloner = enclave->cloner == task_pid(current);
	mutex_unlock(&enclave->lock);
	if (!is_cloner)
		schedule_timeout_interruptible(1);
	return !is_cloner;
}

static void deliver_tcs_fault(struct pt_regs *regs)
{
	deliver(regs, (struct exception){ ESGX_PF, ESGX_PF_USER, regs->bx });
}

static void enter(struct esgx_space *space, struct pt_regs *regs)
{
	struct esgx_enclu_args args = { .rflags = regs->flags,
					.address_space = space->id };
	struct esgx_enclave *enclave = space->enclave;
	unsigned long augmentations;
	struct exception fault;
	u32 status;

	mutex_lock(&enclave->lock);
	/* EACCEPT may have copied the TCS. If this fails, the entry faults. */
	esgx_sync_page_drain(enclave);
	args.tcs_page = esgx_entry_page(esgx_pages_find(enclave, regs->bx));
	args.secs = enclave->secs;
	augmentations = enclave->augmentations;
	mutex_unlock(&enclave->lock);
	if (!args.tcs_page) {
		deliver_tcs_fault(regs);
		return;
	}

	FOR_EACH_REGISTER(TO_MONITOR);
	status = esgx_enclu(&args);
	fault = (struct exception){ args.vector, args.error_code, args.cr2 };
	if (esgx_is_fault(status)) {
		fault.vector = status - ESGX_FAULT(0);
		deliver(regs, fault);
		return;
	}
	if (status) {
		if (esgx_errno(status) != -EBUSY || !await_turn(enclave))
			deliver(regs, (struct exception){ ESGX_GP });
		return;
	}

	FOR_EACH_REGISTER(FROM_MONITOR);
	regs->flags ^= (regs->flags ^ args.rflags) & USER_FLAGS;
	if (args.exit_reason != ESGX_EXIT_INTERRUPT)
		serve_exit(enclave, args.exit_reason);
	else if (!is_transient(mend(space, fault, augmentations)))
		deliver(regs, fault);
}

static void emulate_enclu(struct pt_regs *regs)
{
	struct esgx_space *space;

	if (((u32)regs->ax != ESGX_EENTER && (u32)regs->ax != ESGX_ERESUME) ||
	    !PAGE_ALIGNED(regs->bx)) {
		deliver(regs, (struct exception){ ESGX_GP });
		return;
	}
	space = esgx_space_at(regs->bx);
	if (!space) {
		deliver_tcs_fault(regs);
		return;
	}
	enter(space, regs);
	esgx_space_put(space);
}

static void emulate(struct pt_regs *regs)
{
	unsigned long address = regs->ip;
	u8 code[sizeof(enclu)];

	if (copy_from_user(code, (void __user *)address, sizeof(code)) ||
	    memcmp(code, enclu, sizeof(code))) {
		deliver(regs, (struct exception){ ESGX_UD });
		return;
	}
	/* An AEP is usually this same instruction: spare it the next trap. */
	do {
		emulate_enclu(regs);
		cond_resched();
	} while (regs->ip == address && !signal_pending(current) &&
		 !test_thread_flag(TIF_NOTIFY_RESUME));
}

/* Runs before the thread takes a signal or returns to user space. */
static void run_work(struct callback_head *work)
{
	kfree(work);
	if (!(current->flags & PF_EXITING))
		emulate(task_pt_regs(current));
	module_put(THIS_MODULE);
}

static int on_trap(struct notifier_block *block, unsigned long event,
		   void *data)
{
	const struct die_args *trap = data;
	struct callback_head *work;
	u8 code[sizeof(enclu)];

	if (event != DIE_TRAP || trap->trapnr != ESGX_UD ||
	    !user_mode(trap->regs) || !user_64bit_mode(trap->regs))
		return NOTIFY_DONE;
	/* We cannot sleep here, so code that was just paged out is read later. */
	if (!copy_from_user_nofault(code, (void __user *)trap->regs->ip,
				    sizeof(code)) &&
	    memcmp(code, enclu, sizeof(code)))
		return NOTIFY_DONE;
	if (!try_module_get(THIS_MODULE))
		return NOTIFY_DONE;

	work = kmalloc(sizeof(*work), GFP_ATOMIC | __GFP_NOWARN);
	if (work) {
		init_task_work(work, run_work);
		if (!task_work_add(current, work, TWA_RESUME))
			return NOTIFY_STOP;
	}
	/* The instruction will trap again. */
	kfree(work);
	module_put(THIS_MODULE);
	return NOTIFY_STOP;
}

struct notifier_block esgx_trap_notifier = { .notifier_call = on_trap };
