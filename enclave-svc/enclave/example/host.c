// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: fork IMAGE. Prints "child: 240", then "parent: 42".
 */
#include <err.h>
#include <stdio.h>
#include <sys/wait.h>

#include "enclave-svc/host/loader.h"

int main(int argc, char **argv)
{
	struct esgx_enclave enclave;
	struct esgx_thread *thread = &enclave.threads[0];

	if (argc != 2)
		errx(1, "usage: fork IMAGE");
	if (esgx_load(&enclave, argv[1]))
		return 1;
	if (esgx_call(thread, 40, false) || esgx_call(thread, 2, true))
		errx(1, "the enclave failed");
	if (thread->child < 0)
		errx(1, "the enclave could not fork");

	if (thread->child)
		waitpid(thread->child, NULL, 0);
	printf("%s: %llu\n", thread->child ? "parent" : "child", thread->value);
	esgx_unload(&enclave);
	return 0;
}
