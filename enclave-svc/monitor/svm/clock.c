// SPDX-License-Identifier: GPL-2.0-or-later
/* Time from the TSC, whose rate is measured against the ACPI timer at boot. */
#include "svm.h"

#define ACPI_TIMER_HZ 3579545
#define ACPI_TIMER_MASK 0xffffff
#define CALIBRATION_TICKS (ACPI_TIMER_HZ / 50)
#define SAMPLE_TRIES 16
#define NS_PER_MS 1000000
#define MAX_ALARM_NS (1000 * NS_PER_MS)

struct sample {
	u64 tsc;
	u32 acpi_ticks;
	u32 apic_count;
};

static u64 tsc_per_ms;
static u64 apic_ticks_per_ms;

/* A host may pause us between two reads, so keep the quickest of several. */
static struct sample take_sample(void)
{
	struct sample best = {};
	u64 shortest = U64_MAX;

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		struct sample sample = { .tsc = x86_read_tsc() };
		u64 duration;

		sample.acpi_ticks = x86_in(svm_firmware.timer_port, 4);
		sample.apic_count = svm_apic_read(APIC_TIMER_CURRENT);
		duration = x86_read_tsc() - sample.tsc;
		if (duration < shortest) {
			shortest = duration;
			best = sample;
		}
	}
	return best;
}

void svm_clock_init(void)
{
	struct sample start, end;
	u64 ticks;

	if (!svm_firmware.timer_port)
		svm_panic("the machine has no ACPI timer");
	svm_apic_write(APIC_TIMER_VECTOR, LVT_MASKED);
	svm_apic_write(APIC_TIMER_DIVIDE, DIVIDE_BY_1);
	svm_apic_write(APIC_TIMER_INITIAL, U32_MAX);
	start = take_sample();
	do {
		end = take_sample();
		ticks = (end.acpi_ticks - start.acpi_ticks) & ACPI_TIMER_MASK;
	} while (ticks < CALIBRATION_TICKS);
	svm_apic_write(APIC_TIMER_INITIAL, 0);

	tsc_per_ms = (end.tsc - start.tsc) * ACPI_TIMER_HZ / 1000 / ticks;
	apic_ticks_per_ms = (u64)(start.apic_count - end.apic_count) *
			    ACPI_TIMER_HZ / 1000 / ticks;
}

u64 platform_now_ns(void)
{
	u64 tsc = x86_read_tsc();

	return tsc / tsc_per_ms * NS_PER_MS +
	       tsc % tsc_per_ms * NS_PER_MS / tsc_per_ms;
}

u32 svm_tsc_khz(void)
{
	return tsc_per_ms;
}

u64 svm_time_us(void)
{
	return platform_now_ns() / 1000;
}

void svm_delay_us(u64 duration)
{
	u64 end = svm_time_us() + duration;

	while (svm_time_us() < end)
		x86_pause();
}

static u32 ticks_until(u64 deadline_ns)
{
	u64 now = platform_now_ns();
	u64 delay = deadline_ns > now ? deadline_ns - now : 0;
	u32 divide = svm_apic_read(APIC_TIMER_DIVIDE);
	unsigned int shift = ((divide & 3) + (divide >> 1 & 4) + 1) % 8;

	delay = min_t(u64, delay, MAX_ALARM_NS);
	return (delay * apic_ticks_per_ms / NS_PER_MS >> shift) + 1;
}

/*
 * A CPU has one timer, and it is the guest's. We bring its next shot forward:
 * Linux takes an early tick in its stride.
 */
struct svm_alarm svm_alarm_set(u64 deadline_ns)
{
	struct svm_alarm alarm = {
		.ticks = ticks_until(deadline_ns),
		.guest_ticks = svm_apic_read(APIC_TIMER_CURRENT),
	};

	/* A count that has run out may not have raised its interrupt yet. */
	if ((alarm.guest_ticks <= alarm.ticks &&
	     svm_apic_read(APIC_TIMER_INITIAL)) ||
	    (svm_apic_read(APIC_TIMER_VECTOR) & (LVT_MASKED | LVT_TIMER_MODE)))
		return (struct svm_alarm){};
	svm_apic_write(APIC_TIMER_INITIAL, alarm.ticks);
	return alarm;
}

void svm_alarm_cancel(struct svm_alarm alarm)
{
	u32 elapsed;

	if (!alarm.ticks)
		return;
	elapsed = alarm.ticks - svm_apic_read(APIC_TIMER_CURRENT);
	svm_apic_write(APIC_TIMER_INITIAL,
		       alarm.guest_ticks ? alarm.guest_ticks - elapsed : 0);
}
