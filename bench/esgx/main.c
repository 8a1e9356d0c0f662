// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * esgx DIRECTORY: the paper's Tables 6 and 7 for this monitor, and the ratios
 * that eSGX should reach. Fails if it misses one.
 */
#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"
#include "esgx/ioctl.h"

#define CLONE_ROUNDS 15
#define CREATE_ROUNDS 3
#define HASHING_ROUNDS 151

#define MIN_EXCEPTION_SPEEDUP 5
#define MIN_CLONE_SPEEDUP 20
#define MAX_PERCENT_OFF_LINE 15
#define MAX_COMPUTE_PERCENT 5

static const unsigned int heap_mibs[] = { 1, 64, 128, 256 };
enum {
	SIZES = ARRAY_SIZE(heap_mibs)
};

static const char *directory;
static double ticks_per_us;
static struct esgx_enclave enclaves[SIZES];
/* The one that is being timed. */
static struct esgx_thread *thread = enclaves[0].threads;
static u64 results[TIMINGS];
static int release_child[2];
static bool missed;

const char *image_path(unsigned int heap_mib)
{
	static char path[4096];

	snprintf(path, sizeof(path), "%s/%u.esgx", directory, heap_mib);
	return path;
}

double microseconds(u64 tsc_ticks)
{
	return tsc_ticks / ticks_per_us;
}

void add_sample(struct samples *samples, double value)
{
	REQUIRE(samples->count < MAX_SAMPLES);
	samples->values[samples->count++] = value;
}

static int ascending(const void *a, const void *b)
{
	return *(const double *)a < *(const double *)b ? -1 : 1;
}

double median(struct samples *samples)
{
	qsort(samples->values, samples->count, sizeof(double), ascending);
	return samples->values[samples->count / 2];
}

void print_row(const char *name, const char *ours, const char *paper)
{
	printf("%-14s %24s %24s\n", name, ours, paper);
}

void print_heading(const char *title)
{
	printf("\n%s, median in us\n", title);
	print_row("Instruction", "This monitor", "TEEVisor on SEV-SNP");
}

static void judge(const char *what, double value, bool is_minimum, double limit)
{
	bool holds = is_minimum ? value >= limit : value <= limit;

	printf("%-58s %5.1f  (at %s %g: %s)\n", what, value,
	       is_minimum ? "least" : "most", limit,
	       holds ? "holds" : "MISSED");
	missed |= !holds;
}

static u64 call(enum request request)
{
	REQUIRE(esgx_call(thread, request, (u64)results) == ESGX_LEFT_RETURN);
	return thread->value;
}

/*
 * ERAISE stands for an exception that ends in an AEX. On SGX only the enclave
 * can mend one, so the host also enters it; this handler leaves at once.
 */
static double time_aex(bool with_handler, struct samples *one_way)
{
	REQUIRE(esgx_call(thread, TIME_RAISE, (u64)results) == -EFAULT);
	if (with_handler)
		REQUIRE(esgx_call(thread, 0, 0) == -EBUSY);
	else
		add_sample(one_way, microseconds(ticks() - results[0]));
	REQUIRE(esgx_resume(thread) == ESGX_LEFT_RETURN);
	return microseconds(thread->value);
}

static void measure_runtime_mode(void)
{
	static const char *const rows[TIMINGS][2] = {
		{ "EMODP", "4.4" },	{ "ERAISE", "7.8" },
		{ "ESETUSSA", "3.4" },	{ "ESWITCH", "4.1" },
		{ "EXCEPTION", "2.5" }, { "SYSCALL", "2.3" },
		{ "SYSRET", "1.1" },
	};
	static struct samples timings[TIMINGS], bare, handled;
	double exception;

	for (int round = 0; round < MAX_SAMPLES; round++) {
		call(TIME_RUNTIME);
		for (int i = 0; i < TIMINGS; i++)
			if (i != ERAISE)
				add_sample(&timings[i],
					   microseconds(results[i]));
		add_sample(&bare, time_aex(false, &timings[ERAISE]));
		add_sample(&handled, time_aex(true, NULL));
	}
	print_heading("Table 6: runtime mode");
	for (int i = 0; i < TIMINGS; i++) {
		char figure[32];

		snprintf(figure, sizeof(figure), "%.1f", median(&timings[i]));
		print_row(rows[i][0], figure, rows[i][1]);
	}

	exception = median(&timings[EXCEPTION]);
	printf("\nAEX and ERESUME take %.1f us; with a handler's EENTER and EEXIT, %.1f\n",
	       median(&bare), median(&handled));
	/* The paper's 36.5 us is what its Table 5 gives for all four steps. */
	judge("AEX, handler and ERESUME / EXCEPTION (TEEVisor: 10.7)",
	      median(&handled) / exception, true, MIN_EXCEPTION_SPEEDUP);
	printf("%-58s %5.1f\n", "AEX and ERESUME alone / EXCEPTION",
	       median(&bare) / exception);
	printf("%-58s %5.1f\n",
	       "AEX, handler and ERESUME / EXCEPTION and ESWITCH",
	       median(&handled) / (exception + median(&timings[ESWITCH])));
}

static void measure_compute(void)
{
	static u8 buffer[HASHED_BYTES];
	static struct samples ratios;

	for (int round = 0; round < HASHING_ROUNDS; round++) {
		double outside = time_hashing(buffer);

		add_sample(&ratios, call(TIME_HASHING) / outside);
	}
	judge("SHA-256 in an enclave, percent slower than outside",
	      100 * (median(&ratios) - 1), false, MAX_COMPUTE_PERCENT);
}

/* The child waits outside, or its exit would be timed with the parent's fork. */
static int fork_and_hold(long rdi, long rsi, long rdx, long rsp, long r8,
			 long r9, struct sgx_enclave_run *run)
{
	const int fd = thread->enclave->fd;
	char byte;

	thread->left = rdi;
	thread->value = rsi;
	if (rdi != ESGX_LEFT_FORK)
		return 0;
	REQUIRE(!ioctl(fd, ESGX_IOC_CLONE_BIND, &thread->metadata));
	if (!fork())
		_exit(read(release_child[0], &byte, 1) != 1 ||
		      ioctl(fd, ESGX_IOC_CLONE_RESULT));
	return ESGX_ERESUME;
}

static double time_clone(size_t size)
{
	u64 start = ticks(), elapsed;
	int status;

	thread = enclaves[size].threads;
	thread->run.user_handler = (u64)fork_and_hold;
	REQUIRE(call(FORK) == ESGX_CLONE_PARENT);
	elapsed = ticks() - start;
	REQUIRE(write(release_child[1], "", 1) == 1);
	REQUIRE(wait(&status) > 0 && !status);
	return microseconds(elapsed);
}

static double time_create(size_t size)
{
	u64 start = ticks();

	REQUIRE(!esgx_load(&enclaves[size], image_path(heap_mibs[size])));
	return microseconds(ticks() - start);
}

/* Against the line through the smallest and the largest. */
static void judge_linearity(const double clone_us[SIZES])
{
	double slope = (clone_us[SIZES - 1] - clone_us[0]) /
		       (heap_mibs[SIZES - 1] - heap_mibs[0]);
	double worst = 0;

	for (size_t i = 0; i < SIZES; i++) {
		double line =
			clone_us[0] + slope * (heap_mibs[i] - heap_mibs[0]);

		worst = fmax(worst, fabs(clone_us[i] / line - 1));
	}
	printf("A clone takes %.1f us for each MiB (TEEVisor: 93)\n", slope);
	judge("Clone times, percent from a straight line at most", 100 * worst,
	      false, MAX_PERCENT_OFF_LINE);
}

static void measure_clone(void)
{
	static struct samples creations[SIZES], clones[SIZES];
	double clone_us[SIZES];

	REQUIRE(!pipe(release_child));
	/* In turns, so that a slow spell of the machine touches every size. */
	for (int round = 0; round < CREATE_ROUNDS; round++) {
		for (size_t i = 0; i < SIZES; i++)
			add_sample(&creations[i], time_create(i));
		for (size_t n = 0; n < CLONE_ROUNDS * SIZES; n++)
			add_sample(&clones[n % SIZES], time_clone(n % SIZES));
		for (size_t i = 0; i < SIZES; i++)
			esgx_unload(&enclaves[i]);
	}
	printf("\n%-14s %24s %24s\n", "Heap in MiB", "Create, in ms",
	       "Clone with fork(), in ms");
	for (size_t i = 0; i < SIZES; i++) {
		clone_us[i] = median(&clones[i]);
		printf("%-14u %24.1f %24.1f\n", heap_mibs[i],
		       median(&creations[i]) / 1e3, clone_us[i] / 1e3);
	}
	judge_linearity(clone_us);
	judge("Create / clone, at 256 MiB",
	      median(&creations[SIZES - 1]) / clone_us[SIZES - 1], true,
	      MIN_CLONE_SPEEDUP);
}

static void calibrate(void)
{
	struct timespec start, end;
	u64 before;

	clock_gettime(CLOCK_MONOTONIC_RAW, &start);
	before = ticks();
	sleep(1);
	clock_gettime(CLOCK_MONOTONIC_RAW, &end);
	ticks_per_us =
		(ticks() - before) / ((end.tv_sec - start.tv_sec) * 1e6 +
				      (end.tv_nsec - start.tv_nsec) / 1e3);
}

int main(int argc, char **argv)
{
	REQUIRE(argc == 2);
	directory = argv[1];
	setlinebuf(stdout);
	run_on_cpu(0);
	calibrate();
	printf("eSGX on %ld emulated CPUs\n", sysconf(_SC_NPROCESSORS_ONLN));

	REQUIRE(!esgx_load(enclaves, image_path(heap_mibs[0])));
	measure_runtime_mode();
	measure_compute();
	esgx_unload(enclaves);
	measure_clone();
	print_table7();
	return missed;
}
