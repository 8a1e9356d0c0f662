// SPDX-License-Identifier: GPL-2.0-or-later
#include "loader.h"

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "esgx/ioctl.h"

#define DEVICE "/dev/sgx_enclave"
#define PROVISION_DEVICE "/dev/sgx_provision"

static int failed(const char *what)
{
	int error = errno;

	warn("%s", what);
	return -error;
}

static bool is_in_runtime_mode(const struct esgx_image *image)
{
	return image->sigstruct.body.attributes & ESGX_ATTR_RUNTIME;
}

static u64 total_size(const struct esgx_image *image)
{
	return image->range_size * (is_in_runtime_mode(image) ? 2 : 1);
}

static bool lies_within(u64 offset, u64 size, u64 limit)
{
	return offset <= limit && size <= limit - offset;
}

/* Only what keeps this process safe: the monitor judges the rest. */
static bool is_image(const struct esgx_image *image, size_t file_size)
{
	const struct esgx_segment *segment = image->segments;
	u64 i;

	if (file_size < sizeof(*image) ||
	    memcmp(image->magic, ESGX_IMAGE_MAGIC, sizeof(image->magic)) != 0 ||
	    image->segment_count > ESGX_IMAGE_MAX_SEGMENTS ||
	    hweight64(image->range_size) != 1 ||
	    image->range_size > BIT_ULL(ESGX_MAX_SIZE_BITS))
		return false;
	for (i = 0; i < image->segment_count; i++, segment++)
		if (!lies_within(segment->offset, segment->size,
				 total_size(image)) ||
		    (segment->file_offset &&
		     !lies_within(segment->file_offset, segment->size,
				  file_size)))
			return false;
	return true;
}

/* An enclave is aligned to its size. */
static int reserve(struct esgx_enclave *enclave, size_t size)
{
	u8 *area = mmap(NULL, 2 * size, PROT_NONE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	size_t before = -(uintptr_t)area % size;

	if (area == MAP_FAILED)
		return failed("cannot reserve the enclave's addresses");
	enclave->base = area + before;
	enclave->size = size;
	if (before)
		munmap(area, before);
	munmap(enclave->base + size, size - before);
	return 0;
}

static int create(struct esgx_enclave *enclave, const struct esgx_image *image)
{
	struct esgx_secs secs = {
		.size = image->range_size,
		.base = (uintptr_t)enclave->base,
		.ssa_frame_pages = 1,
		.miscselect = image->sigstruct.body.miscselect,
		.attributes = image->sigstruct.body.attributes,
		.xfrm = image->sigstruct.body.xfrm,
	};
	struct sgx_enclave_create request = { .src = (uintptr_t)&secs };

	if (is_in_runtime_mode(image)) {
		secs.runtime_base = secs.base + secs.size;
		secs.runtime_size = secs.size;
	}
	if (ioctl(enclave->fd, SGX_IOC_ENCLAVE_CREATE, &request))
		return failed("cannot create the enclave");
	return 0;
}

static int add_pages(struct esgx_enclave *enclave,
		     const struct esgx_segment *segment, const void *source)
{
	struct esgx_secinfo secinfo = { .flags = segment->secinfo };
	struct sgx_enclave_add_pages request = {
		.secinfo = (uintptr_t)&secinfo,
		.flags = segment->file_offset ? SGX_PAGE_MEASURE : 0,
	};
	u64 done;

	/* A signal cuts the call short. */
	for (done = 0; done < segment->size; done += request.count) {
		request.src = (uintptr_t)source + done;
		request.offset = segment->offset + done;
		request.length = segment->size - done;
		request.count = 0;
		if (ioctl(enclave->fd, SGX_IOC_ENCLAVE_ADD_PAGES, &request) &&
		    errno != EINTR)
			return failed("cannot add pages to the enclave");
	}
	return 0;
}

static int add_segment(struct esgx_enclave *enclave,
		       const struct esgx_image *image,
		       const struct esgx_segment *segment)
{
	void *zeros;
	int error;

	if (segment->file_offset)
		return add_pages(enclave, segment,
				 (const u8 *)image + segment->file_offset);
	zeros = mmap(NULL, segment->size, PROT_READ,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (zeros == MAP_FAILED)
		return failed("cannot allocate the enclave's heap");
	error = add_pages(enclave, segment, zeros);
	munmap(zeros, segment->size);
	return error;
}

static int allow_provisioning(struct esgx_enclave *enclave)
{
	int fd = open(PROVISION_DEVICE, O_RDONLY | O_CLOEXEC);
	struct sgx_enclave_provision request = { .fd = fd };
	int error = 0;

	if (fd < 0)
		return failed(PROVISION_DEVICE);
	if (ioctl(enclave->fd, SGX_IOC_ENCLAVE_PROVISION, &request))
		error = failed("cannot let the enclave provision the monitor");
	close(fd);
	return error;
}

static int initialize(struct esgx_enclave *enclave,
		      const struct esgx_image *image)
{
	struct sgx_enclave_init request = {
		.sigstruct = (uintptr_t)&image->sigstruct
	};
	int error = 0;

	if (image->sigstruct.body.attributes & ESGX_ATTR_PROVISIONKEY)
		error = allow_provisioning(enclave);
	if (!error && ioctl(enclave->fd, SGX_IOC_ENCLAVE_INIT, &request))
		error = failed("the enclave does not match its signature");
	return error;
}

static int clone_process(struct esgx_thread *thread)
{
	int fd = thread->enclave->fd;
	pid_t child = -1;

	if (!ioctl(fd, ESGX_IOC_CLONE_BIND, &thread->metadata))
		child = fork();
	if (child < 0)
		ioctl(fd, ESGX_IOC_CLONE_ABORT);
	else if (!child && ioctl(fd, ESGX_IOC_CLONE_RESULT))
		_exit(127);
	return child;
}

/*
 * The fork is made here, under the vDSO's frame, so that the stack pointer
 * which the enclave saved at entry still holds when it resumes.
 */
static int on_leave(long rdi, long rsi, long rdx, long rsp, long r8, long r9,
		    struct sgx_enclave_run *run)
{
	struct esgx_thread *thread = container_of(run, struct esgx_thread, run);

	thread->left = rdi;
	thread->value = rsi;
	if (run->function != ESGX_EEXIT || rdi != ESGX_LEFT_FORK)
		return 0;
	thread->child = clone_process(thread);
	return ESGX_ERESUME;
}

static int map_segment(struct esgx_enclave *enclave,
		       const struct esgx_segment *segment)
{
	int protection = segment->secinfo & ESGX_SECINFO_RWX;
	u8 *address = enclave->base + segment->offset;

	if (segment->secinfo == ESGX_SECINFO_TYPE(ESGX_PT_TCS) &&
	    enclave->thread_count < ESGX_IMAGE_MAX_THREADS) {
		enclave->threads[enclave->thread_count++] =
			(struct esgx_thread){
				.enclave = enclave,
				.run.tcs = (uintptr_t)address,
				.run.user_handler = (uintptr_t)on_leave,
			};
		protection = PROT_READ | PROT_WRITE;
	}
	if (mmap(address, segment->size, protection, MAP_SHARED | MAP_FIXED,
		 enclave->fd, 0) == MAP_FAILED)
		return failed("cannot map the enclave (is /dev noexec?)");
	return 0;
}

static int open_driver(struct esgx_enclave *enclave)
{
	void *vdso = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);

	enclave->fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	if (enclave->fd < 0)
		return failed(
			errno == ENOENT ?
				"boot under monitor.bin and load esgx.ko: " DEVICE :
				DEVICE);
	if (vdso)
		enclave->enter = dlsym(vdso, "__vdso_sgx_enter_enclave");
	if (enclave->enter)
		return 0;
	warnx("this kernel cannot enter enclaves: it needs CONFIG_X86_SGX");
	return -ENOSYS;
}

static int build(struct esgx_enclave *enclave, const struct esgx_image *image)
{
	int error = open_driver(enclave);
	u64 i;

	if (!error)
		error = reserve(enclave, total_size(image));
	if (!error)
		error = create(enclave, image);
	for (i = 0; !error && i < image->segment_count; i++)
		error = add_segment(enclave, image, &image->segments[i]);
	if (!error)
		error = initialize(enclave, image);
	for (i = 0; !error && i < image->segment_count; i++)
		error = map_segment(enclave, &image->segments[i]);
	return error;
}

int esgx_load(struct esgx_enclave *enclave, const char *path)
{
	int error, fd = open(path, O_RDONLY | O_CLOEXEC);
	void *image = MAP_FAILED;
	struct stat file;

	*enclave = (struct esgx_enclave){ .fd = -1 };
	if (fd < 0)
		return failed(path);
	if (!fstat(fd, &file))
		image = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	close(fd);

	if (image != MAP_FAILED && is_image(image, file.st_size)) {
		error = build(enclave, image);
	} else {
		warnx("%s is not an image from esgx-sign", path);
		error = -ENOEXEC;
	}
	if (image != MAP_FAILED)
		munmap(image, file.st_size);
	if (error)
		esgx_unload(enclave);
	return error;
}

void esgx_unload(struct esgx_enclave *enclave)
{
	if (enclave->base)
		munmap(enclave->base, enclave->size);
	if (enclave->fd >= 0)
		close(enclave->fd);
	*enclave = (struct esgx_enclave){ .fd = -1 };
}

/* The vDSO does not keep R12 to R15, so nothing may be live in them here. */
__attribute__((noinline)) static int enter(struct esgx_thread *thread, u32 leaf,
					   u64 first, u64 second)
{
	int error = thread->enclave->enter(first, second, 0, leaf,
					   (uintptr_t)&thread->metadata, 0,
					   &thread->run);

	asm volatile("" : : : "r12", "r13", "r14", "r15");
	return error;
}

static int outcome(const struct esgx_thread *thread)
{
	if (thread->run.function != ESGX_EEXIT)
		return -EFAULT;
	switch (thread->left) {
	case ESGX_LEFT_RETURN:
	case ESGX_LEFT_YIELD:
		return thread->left;
	case ESGX_LEFT_BUSY:
		return -EBUSY;
	default:
		return -ECANCELED;
	}
}

int esgx_enter(struct esgx_thread *thread, u32 leaf, u64 first, u64 second)
{
	return enter(thread, leaf, first, second) ?: outcome(thread);
}
