// SPDX-License-Identifier: GPL-2.0-or-later
/* /dev/sgx_enclave and /dev/sgx_provision, as Linux has them on SGX. */
#include "driver.h"

#include <linux/file.h>
#include <linux/kdebug.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

/* Whoever can open it may build enclaves that provision the monitor. */
static const struct file_operations provision_operations = {
	.owner = THIS_MODULE,
};

static long allow_provisioning(struct esgx_enclave *enclave,
			       void __user *argument)
{
	struct sgx_enclave_provision request;
	struct file *proof;
	bool allowed;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	proof = fget(request.fd);
	if (!proof)
		return -EINVAL;
	allowed = proof->f_op == &provision_operations;
	fput(proof);
	if (!allowed)
		return -EINVAL;
	mutex_lock(&enclave->lock);
	enclave->may_provision = true;
	mutex_unlock(&enclave->lock);
	return 0;
}

static long clone_result(struct file *file)
{
	struct esgx_space *space = esgx_space_of(file);
	long result;

	if (!space)
		return -ENODATA;
	result = READ_ONCE(space->clone_result);
	esgx_space_put(space);
	return result;
}

static long dispatch(struct esgx_enclave *enclave, unsigned int command,
		     void __user *argument)
{
	switch (command) {
	case SGX_IOC_ENCLAVE_CREATE:
		return esgx_ioctl_create(enclave, argument);
	case SGX_IOC_ENCLAVE_ADD_PAGES:
		return esgx_ioctl_add_pages(enclave, argument);
	case SGX_IOC_ENCLAVE_INIT:
		return esgx_ioctl_init(enclave, argument);
	case SGX_IOC_ENCLAVE_PROVISION:
		return allow_provisioning(enclave, argument);
	case SGX_IOC_ENCLAVE_RESTRICT_PERMISSIONS:
		return esgx_ioctl_restrict(enclave, argument);
	case SGX_IOC_ENCLAVE_MODIFY_TYPES:
		return esgx_ioctl_modify_types(enclave, argument);
	case SGX_IOC_ENCLAVE_REMOVE_PAGES:
		return esgx_ioctl_remove(enclave, argument);
	case ESGX_IOC_CLONE_BIND:
		return esgx_ioctl_clone_bind(enclave, argument);
	case ESGX_IOC_CLONE_ABORT:
		return esgx_ioctl_clone_abort(enclave);
	default:
		return -ENOTTY;
	}
}

static long esgx_ioctl(struct file *file, unsigned int command,
		       unsigned long argument)
{
	struct esgx_enclave *enclave;
	long result;

	if (command == ESGX_IOC_CLONE_RESULT)
		return clone_result(file);
	enclave = esgx_enclave_of(file);
	if (!enclave)
		return -ENODEV;
	result = dispatch(enclave, command, (void __user *)argument);
	esgx_enclave_put(enclave);
	return result;
}

static int esgx_open(struct inode *inode, struct file *file)
{
	struct esgx_file *state = kzalloc(sizeof(*state), ESGX_GFP);

	if (!state)
		return -ENOMEM;
	state->enclave = esgx_enclave_alloc();
	if (!state->enclave) {
		kfree(state);
		return -ENOMEM;
	}
	mutex_init(&state->lock);
	INIT_LIST_HEAD(&state->spaces);
	file->private_data = state;
	return 0;
}

static int esgx_release(struct inode *inode, struct file *file)
{
	struct esgx_file *state = file->private_data;

	esgx_enclave_put(state->enclave);
	kfree(state);
	return 0;
}

static const struct file_operations enclave_operations = {
	.owner = THIS_MODULE,
	.open = esgx_open,
	.release = esgx_release,
	.unlocked_ioctl = esgx_ioctl,
	.mmap = esgx_mmap,
};

static struct miscdevice enclave_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sgx_enclave",
	.fops = &enclave_operations,
};

static struct miscdevice provision_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "sgx_provision",
	.fops = &provision_operations,
};

static int __init esgx_init(void)
{
	int error = esgx_calls_init();

	if (error)
		return error;
	error = register_die_notifier(&esgx_trap_notifier);
	if (error)
		goto end_calls;
	error = misc_register(&provision_device);
	if (error)
		goto end_traps;
	error = misc_register(&enclave_device);
	if (!error)
		return 0;

	misc_deregister(&provision_device);
end_traps:
	unregister_die_notifier(&esgx_trap_notifier);
end_calls:
	esgx_calls_exit();
	return error;
}

static void __exit esgx_exit(void)
{
	misc_deregister(&enclave_device);
	misc_deregister(&provision_device);
	unregister_die_notifier(&esgx_trap_notifier);
	/* Spaces are freed after a grace period, by our code. */
	mmu_notifier_synchronize();
	esgx_calls_exit();
}

module_init(esgx_init);
module_exit(esgx_exit);
MODULE_DESCRIPTION("SGX and eSGX enclaves under the dm-sealed monitor");
MODULE_LICENSE("GPL");
