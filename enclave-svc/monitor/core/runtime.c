// SPDX-License-Identifier: GPL-2.0-or-later
/* Runtime mode: the ways between it and user mode, which arch.h describes. */
#include "thread.h"

#define SWITCH_MODE (ESGX_SWITCH_USER | ESGX_SWITCH_SSE_IGNORE)
#define SWITCH_INDEX (0xf << ESGX_SWITCH_INDEX_SHIFT)

bool runtime_has(const struct enclave *enclave, u64 linear, u64 size)
{
	const struct range *range = &enclave->id.runtime;

	return range_has(range, linear) &&
	       size <= range->base + range->size - linear;
}

bool runtime_ussa_is_valid(const struct enclave *enclave,
			   const struct esgx_tcs *tcs, u64 ussa)
{
	const u64 size = enclave->id.frame_bytes;
	const u64 ssa = enclave->id.user.base + tcs->ossa;

	return !(ussa % PAGE) && runtime_has(enclave, ussa, size) &&
	       (ussa + size <= ssa || ussa >= ssa + tcs->nssa * size);
}

static u64 ussa_address(const struct thread *thread)
{
	return thread->enclave->id.user.base + thread->tcs->oussa;
}

static unsigned int slot_of(u32 vector)
{
	static const u8 slots[] = {
		[ESGX_DE] = ESGX_SLOT_DE, [ESGX_DB] = ESGX_SLOT_DB,
		[ESGX_BP] = ESGX_SLOT_BP, [ESGX_UD] = ESGX_SLOT_UD,
		[ESGX_GP] = ESGX_SLOT_GP, [ESGX_PF] = ESGX_SLOT_PF,
		[ESGX_MF] = ESGX_SLOT_MF, [ESGX_AC] = ESGX_SLOT_AC,
		[ESGX_XF] = ESGX_SLOT_XF, [ESGX_CP] = ESGX_SLOT_CP,
	};

	return vector < ARRAY_SIZE(slots) ? slots[vector] : ESGX_SLOT_DEFAULT;
}

static void go_to_slot(struct thread *thread, unsigned int slot)
{
	struct platform_context *context = &thread->context;

	if (thread->is_in_user_mode) {
		tcs_notes(thread->tcs)->user_fsbase = context->fsbase;
		tcs_notes(thread->tcs)->user_gsbase = context->gsbase;
		thread->is_in_user_mode = false;
	}
	thread_use_tcs_segments(thread);
	context->regs.rflags &= ~(RFLAGS_DF | RFLAGS_TF | RFLAGS_AC);
	context->regs.rip = thread->enclave->handler + slot * ESGX_SLOT_BYTES;
}

static void interrupt_user_mode(struct thread *thread, unsigned int slot,
				const struct fault *fault)
{
	frame_save(thread, ussa_address(thread), fault);
	thread->context.regs.rax = 0;
	go_to_slot(thread, slot);
}

bool runtime_take_exception(struct thread *thread)
{
	const struct fault *fault = &thread->fault;
	const u32 cssa = thread->tcs->cssa;

	if (!enclave_is(thread->enclave, ESGX_ATTR_RUNTIME) ||
	    fault->is_for_host)
		return false;
	/* A debugger that has opted in gets its steps and breakpoints. */
	if (thread->tcs->flags & ESGX_TCS_DBGOPTIN &&
	    (fault->vector == ESGX_DB || fault->vector == ESGX_BP))
		return false;
	if (thread->is_in_user_mode) {
		interrupt_user_mode(thread, slot_of(fault->vector), fault);
		return true;
	}
	/* The handler needs a frame for its own interrupts. */
	if (cssa + 1 >= thread->tcs->nssa)
		return false;
	frame_save(thread, frame_address(thread, cssa), fault);
	frame_select(thread, cssa + 1);
	thread->context.regs.rax = cssa + 1;
	go_to_slot(thread, slot_of(fault->vector));
	return true;
}

u32 monitor_syscall(struct thread *thread)
{
	struct esgx_regs *regs = &thread->context.regs;

	if (!thread->is_in_user_mode)
		return thread_fault(thread, ESGX_UD);
	regs->rcx = regs->rip;
	regs->r11 = regs->rflags & ~RFLAGS_RF;
	go_to_slot(thread, ESGX_SLOT_SYSCALL);
	return ESGX_OK;
}

u32 monitor_sysret(struct thread *thread)
{
	struct platform_context *context = &thread->context;

	if (!enclave_is(thread->enclave, ESGX_ATTR_RUNTIME) ||
	    thread->is_in_user_mode)
		return thread_fault(thread, ESGX_UD);
	if (!is_canonical(context->regs.rcx))
		return thread_fault(thread, ESGX_GP);
	context->regs.rip = context->regs.rcx;
	context->regs.rflags = context->regs.r11 & RFLAGS_ENCLAVE & ~RFLAGS_RF;
	context->fsbase = tcs_notes(thread->tcs)->user_fsbase;
	context->gsbase = tcs_notes(thread->tcs)->user_gsbase;
	thread->is_in_user_mode = true;
	return ESGX_OK;
}

u32 monitor_eswitch(struct thread *thread)
{
	const u64 flag = thread->context.regs.rbx;
	const u32 index = (flag & SWITCH_INDEX) >> ESGX_SWITCH_INDEX_SHIFT;
	struct esgx_gprsgx saved;
	u64 frame;
	u32 status;

	if (flag & ~(u64)(SWITCH_MODE | SWITCH_INDEX) ||
	    index > thread->tcs->cssa || (flag & ESGX_SWITCH_USER && index))
		return ESGX_ERROR(ESGX_INVALID_SWITCH_FLAG);
	frame = index ? frame_address(thread, index - 1) : ussa_address(thread);
	saved = frame_snapshot(thread, frame);
	if ((saved.switch_flag ^ flag) & SWITCH_MODE)
		return ESGX_ERROR(ESGX_INVALID_SWITCH_FLAG);

	status = frame_load(thread, frame, &saved,
			    !(flag & ESGX_SWITCH_SSE_IGNORE));
	if (!status && index)
		frame_select(thread, index - 1);
	return status;
}

u32 monitor_eraise(struct thread *thread)
{
	const u64 linear = thread->context.regs.rbx;
	struct esgx_raiseinfo info;
	u32 status;
	u8 vector;

	if (!runtime_has(thread->enclave, linear, sizeof(info)))
		return thread_fault(thread, ESGX_GP);
	status = thread_read(thread, &info, linear, sizeof(info),
			     __alignof__(info));
	if (status)
		return status;
	vector = info.exitinfo;
	if (slot_of(vector) == ESGX_SLOT_DEFAULT && vector != ESGX_BR)
		return ESGX_ERROR(ESGX_INVALID_EXCEPTION);

	thread_set_result(thread, 0);
	thread->fault = (struct fault){
		.vector = vector,
		.error_code = info.error_code,
		.address = vector == ESGX_PF ? info.address : 0,
	};
	thread_aex(thread, ESGX_EXIT_INTERRUPT);
	return ESGX_OK;
}

u32 monitor_esetussa(struct thread *thread)
{
	const struct enclave *enclave = thread->enclave;
	const u64 ussa = thread->context.regs.rbx;
	u32 status;

	if (!runtime_ussa_is_valid(enclave, thread->tcs, ussa))
		return ESGX_ERROR(ESGX_INVALID_USSA);
	status = frame_check_page(thread, ussa) ?:
						  frame_check_page(
							  thread, ussa + enclave->id.frame_bytes - PAGE);
	if (status == FAULT_PF)
		return ESGX_ERROR(ESGX_INVALID_USSA);
	if (!status)
		thread->tcs->oussa = ussa - enclave->id.user.base;
	return status;
}

u32 monitor_esettimer(struct thread *thread)
{
	const u64 operand = thread->context.regs.rbx;
	const u64 count = operand & ~ESGX_TIMER_PERIODIC;
	struct tcs_notes *notes = tcs_notes(thread->tcs);

	if (count > U32_MAX)
		return thread_fault(thread, ESGX_GP);
	notes->timer_armed = count;
	notes->timer_left_ns = count * ESGX_TIMER_UNIT_NS;
	notes->timer_period_ns =
		operand & ESGX_TIMER_PERIODIC ? notes->timer_left_ns : 0;
	return ESGX_OK;
}

u64 runtime_start_timer(struct thread *thread)
{
	struct tcs_notes *notes = tcs_notes(thread->tcs);
	u64 now_ns;

	thread->context.deadline_ns = 0;
	if (!notes->timer_armed)
		return 0;
	if (thread->is_in_user_mode && !notes->timer_left_ns) {
		notes->timer_armed = notes->timer_period_ns;
		notes->timer_left_ns = notes->timer_period_ns;
		interrupt_user_mode(thread, ESGX_SLOT_TIMER, NULL);
	}
	now_ns = platform_now_ns();
	if (thread->is_in_user_mode)
		thread->context.deadline_ns = now_ns + notes->timer_left_ns;
	return now_ns;
}

void runtime_stop_timer(struct thread *thread, u64 start_ns)
{
	struct tcs_notes *notes = tcs_notes(thread->tcs);
	u64 elapsed_ns;

	if (!notes->timer_armed)
		return;
	elapsed_ns = platform_now_ns() - start_ns;
	notes->timer_left_ns -= min_t(u64, elapsed_ns, notes->timer_left_ns);
}
