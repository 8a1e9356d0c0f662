// SPDX-License-Identifier: GPL-2.0-or-later
/* A hostile kernel's powers, for tests of the monitor. See probe.h. */
#include "enclave-svc/driver/call.c"

#include <linux/miscdevice.h>
#include <linux/module.h>

#include "tests/lib/enclave/probe.h"

/* Never freed: a failed test may leave some of it with the monitor. */
static struct page *arena;

/* The instruction may use RAX; an exception leaves its vector there. */
#define TRY(instruction) \
	"1: " instruction "; xor %%eax, %%eax; 2:\n" _ASM_EXTABLE_FAULT(1b, 2b)

static long access_memory(struct probe_request *request, bool write)
{
	u64 address = request->in[0];
	bool is_ram = page_is_ram(PHYS_PFN(address));
	void *place = is_ram ? __va(address) :
			       (void __force *)ioremap(address, sizeof(u32));
	u32 value = request->in[1];
	long vector;

	if (!place)
		return -ENOMEM;
	if (write)
		asm volatile(TRY("movl %1, (%2)")
			     : "=&a"(vector)
			     : "r"(value), "r"(place)
			     : "memory");
	else
		asm volatile(TRY("movl (%2), %1")
			     : "=&a"(vector), "+r"(value)
			     : "r"(place)
			     : "memory");
	request->out = value;
	if (!is_ram)
		iounmap((void __force __iomem *)place);
	return vector;
}

#define EXECUTE(n)                                          \
	case n:                                             \
		asm volatile(TRY(".byte 0x0f, 1, 0xd8+" #n) \
			     : "+a"(rax)                    \
			     : "c"(0)                       \
			     : "memory");                   \
		return rax

static long execute(u64 instruction, u64 rax)
{
	switch (instruction) {
		EXECUTE(0);
		EXECUTE(1);
		EXECUTE(2);
		EXECUTE(3);
		EXECUTE(4);
		EXECUTE(5);
		EXECUTE(6);
		EXECUTE(7);
	}
	return -EINVAL;
}

static long perform(unsigned int operation, struct probe_request *request)
{
	const u64 *in = request->in;
	u64 start;

	switch (operation) {
	case PROBE_ARENA:
		request->out = page_to_phys(arena);
		return 0;
	case PROBE_READ:
	case PROBE_WRITE:
		return access_memory(request, operation == PROBE_WRITE);
	case PROBE_READ_MSR:
		return rdmsrl_safe(in[0], &request->out) ? ESGX_GP : 0;
	case PROBE_WRITE_MSR:
		return wrmsrl_safe(in[0], in[1]) ? ESGX_GP : 0;
	case PROBE_EXECUTE:
		return execute(in[0], in[1]);
	case PROBE_CALL:
		start = ktime_get_ns();
		request->out = esgx_call(in[0], in[1], in[2], in[3]);
		request->duration_ns = ktime_get_ns() - start;
		return 0;
	case PROBE_SVSM_CALL:
		local_irq_disable();
		request->out = call_monitor(in[0], in[1], in[2], in[3]);
		local_irq_enable();
		return 0;
	}
	return -ENOTTY;
}

static long probe_ioctl(struct file *file, unsigned int operation,
			unsigned long argument)
{
	void __user *user = (void __user *)argument;
	struct probe_request request;
	long result;

	if (copy_from_user(&request, user, sizeof(request)))
		return -EFAULT;
	result = perform(operation, &request);
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : result;
}

static int probe_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma_pages(vma) != PROBE_ARENA_PAGES)
		return -EINVAL;
	return remap_pfn_range(vma, vma->vm_start, page_to_pfn(arena),
			       PROBE_ARENA_PAGES * PAGE_SIZE,
			       vma->vm_page_prot);
}

static const struct file_operations probe_operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = probe_ioctl,
	.mmap = probe_mmap,
};

static struct miscdevice probe_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "esgx-probe",
	.fops = &probe_operations,
};

static int __init probe_init(void)
{
	arena = alloc_pages(GFP_KERNEL | __GFP_ZERO, PROBE_ARENA_ORDER);
	if (!arena)
		return -ENOMEM;
	return esgx_calls_init() ?: misc_register(&probe_device);
}

module_init(probe_init);
MODULE_DESCRIPTION("Tests the dm-sealed monitor from its guest's kernel");
MODULE_LICENSE("GPL");
