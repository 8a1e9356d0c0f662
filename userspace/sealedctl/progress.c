// SPDX-License-Identifier: GPL-2.0-or-later
#include "progress.h"

#include <unistd.h>

#include "userspace/lib/units.h"

#define BAR_COLUMNS 24
#define REDRAW_US 250000
#define ERASE_LINE "\r\033[K"

/* Callers take turns. */
static struct {
	const char *title; /* NULL: show nothing */
	u64 total_bytes;
	u64 start_us, drawn_us;
	bool is_drawn;
} bar;

void progress_start(const struct job *job, u64 total_bytes)
{
	bool wanted = isatty(STDERR_FILENO) && !given(job, O(BATCH_MODE));

	bar.title = wanted ? job->command->name : NULL;
	bar.total_bytes = total_bytes;
	bar.start_us = sealed_clock_us();
	bar.drawn_us = bar.start_us;
}

static void draw_share(double share, double seconds)
{
	static const char full[BAR_COLUMNS + 1] = "========================";
	u64 left = seconds * (1 - share) / share;

	fprintf(stderr, " [%-*.*s] %3d%%, %llu:%02llu:%02llu left,",
		BAR_COLUMNS, (int)(share * BAR_COLUMNS), full,
		(int)(share * 100), left / 3600, left / 60 % 60, left % 60);
}

void progress_update(u64 position, u64 data_bytes)
{
	char done[SEALED_SIZE_TEXT_BYTES], rate[SEALED_SIZE_TEXT_BYTES];
	u64 now_us = bar.title ? sealed_clock_us() : 0;
	double seconds = (now_us - bar.start_us) / 1e6;

	if (!bar.title || now_us - bar.drawn_us < REDRAW_US)
		return;
	bar.drawn_us = now_us;
	bar.is_drawn = true;
	fprintf(stderr, ERASE_LINE "%s", bar.title);
	if (position && position <= bar.total_bytes)
		draw_share((double)position / bar.total_bytes, seconds);
	fprintf(stderr, " %s, %s/s", sealed_size_format(data_bytes, done),
		sealed_size_format(data_bytes / seconds, rate));
}

void progress_clear(void)
{
	if (bar.is_drawn)
		fputs(ERASE_LINE, stderr);
	bar.is_drawn = false;
}
