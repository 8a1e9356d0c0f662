// SPDX-License-Identifier: GPL-2.0-or-later
/* lock.h's semaphore, on fibres. */
#include "guest.h"
#include "sealed/lock.h"

int percpu_init_rwsem(struct percpu_rw_semaphore *semaphore)
{
	semaphore->readers = 0;
	semaphore->writer = false;
	return 0;
}

void percpu_free_rwsem(struct percpu_rw_semaphore *semaphore)
{
	sim_check(!semaphore->readers && !semaphore->writer,
		  "a semaphore was destroyed in use");
}

void percpu_down_read(struct percpu_rw_semaphore *semaphore)
{
	sim_wait_until(semaphore, !semaphore->writer);
	semaphore->readers++;
}

void percpu_up_read(struct percpu_rw_semaphore *semaphore)
{
	if (!--semaphore->readers && semaphore->writer)
		sim_wake(semaphore);
}

void percpu_down_write(struct percpu_rw_semaphore *semaphore)
{
	sim_blocking_call("a wait for a semaphore's readers");
	sim_wait_until(semaphore, !semaphore->writer);
	semaphore->writer = true;
	sim_wait_until(semaphore, !semaphore->readers);
}

void percpu_up_write(struct percpu_rw_semaphore *semaphore)
{
	semaphore->writer = false;
	sim_wake(semaphore);
}
