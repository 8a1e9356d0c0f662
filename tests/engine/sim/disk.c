// SPDX-License-Identifier: GPL-2.0-or-later
#include "disk.h"

#include <stdlib.h>

#include "cipher.h"
#include "tally.h"

#define CHUNK_SLOTS 256
#define SECTOR_BYTES 512

/* Never changes, so that copies of a disk can share it. NULL is zeros. */
struct page {
	u64 references;
	bool unreadable;
	u8 bytes[SEALED_BLOCK_BYTES];
};

struct slot {
	struct page *durable, *visible, *replaced;
	struct unflushed *in_flight;
};

struct unflushed {
	struct list_head link;
	u64 address;
	struct page *page;
	u64 completion; /* U64_MAX in flight, and for good if it was dropped */
};

struct sealed_io {
	struct sealed_disk *disk;
	u32 transfers;
	int error;
	void (*done)(void *, int);
	void *argument;
	struct list_head list;
};

struct transfer {
	struct list_head link;
	struct sealed_io *io;
	u64 address;
	u32 count;
	void *blocks[];
};

static const u8 zeros[SEALED_BLOCK_BYTES];

static const u8 *bytes_of(const struct page *page)
{
	return page ? page->bytes : zeros;
}

static struct page *new_page(const u8 *bytes)
{
	struct page *page = malloc(sizeof(*page));

	sim_check(page, "the simulator is out of memory");
	page->references = 0;
	page->unreadable = false;
	memcpy(page->bytes, bytes, SEALED_BLOCK_BYTES);
	return page;
}

static void assign(struct page **holder, struct page *page)
{
	if (page)
		page->references++;
	if (*holder && !--(*holder)->references)
		free(*holder);
	*holder = page;
}

static void tear(u8 *block, const struct page *other)
{
	for (u32 at = 0; at < SEALED_BLOCK_BYTES; at += SECTOR_BYTES)
		if (sim_chance(2))
			memcpy(block + at, bytes_of(other) + at, SECTOR_BYTES);
}

static u64 chunk_count(const struct sealed_disk *disk)
{
	return DIV_ROUND_UP(disk->max_blocks, CHUNK_SLOTS);
}

static const struct slot *find_slot(const struct sealed_disk *disk, u64 address)
{
	static const struct slot empty;
	const struct slot *chunk = disk->chunks[address / CHUNK_SLOTS];

	return chunk ? &chunk[address % CHUNK_SLOTS] : &empty;
}

static struct slot *make_slot(struct sealed_disk *disk, u64 address)
{
	struct slot **chunk = &disk->chunks[address / CHUNK_SLOTS];

	if (!*chunk)
		*chunk = sim_calloc(CHUNK_SLOTS, sizeof(**chunk));
	return &(*chunk)[address % CHUNK_SLOTS];
}

static void store(struct sealed_disk *disk, u64 address, struct page *page)
{
	struct slot *slot = make_slot(disk, address);

	assign(&slot->durable, page);
	assign(&slot->visible, page);
}

static void forget(struct unflushed *write)
{
	assign(&write->page, NULL);
	list_del_init(&write->link);
	free(write);
}

struct sealed_disk *sim_disk_create(u64 blocks, u64 max_blocks)
{
	struct sealed_disk *disk = sim_calloc(1, sizeof(*disk));

	disk->blocks = blocks;
	disk->max_blocks = max_t(u64, blocks, max_blocks);
	disk->chunks = sim_calloc(chunk_count(disk), sizeof(*disk->chunks));
	INIT_LIST_HEAD(&disk->unflushed);
	return disk;
}

void sim_disk_destroy(struct sealed_disk *disk)
{
	struct unflushed *write, *following;

	list_for_each_entry_safe(write, following, &disk->unflushed, link)
		forget(write);
	for (u64 i = 0; i < chunk_count(disk); i++) {
		for (u32 j = 0; disk->chunks[i] && j < CHUNK_SLOTS; j++) {
			assign(&disk->chunks[i][j].durable, NULL);
			assign(&disk->chunks[i][j].visible, NULL);
			assign(&disk->chunks[i][j].replaced, NULL);
		}
		free(disk->chunks[i]);
	}
	free(disk->chunks);
	free(disk);
}

static void lose_or_tear(struct sealed_disk *copy,
			 const struct unflushed *write)
{
	struct page *torn;

	if (!sim_chance(3)) {
		sim_mark(SIM_MARK_LOST_WRITES);
		return;
	}
	sim_mark(SIM_MARK_TORN_WRITES);
	torn = new_page(bytes_of(write->page));
	tear(torn->bytes, find_slot(copy, write->address)->durable);
	/* A sector that was half written can fail its own checksum. */
	torn->unreadable = sim_chance(2);
	if (torn->unreadable)
		sim_mark(SIM_MARK_UNREADABLE);
	store(copy, write->address, torn);
}

/* Losing the later of two writes to a block is what reordering them does. */
static void apply_unflushed(const struct sealed_disk *disk,
			    struct sealed_disk *copy, enum sim_loss loss)
{
	const struct unflushed *write;
	u64 count = 0, victim;
	bool gap = false;

	list_for_each_entry(write, &disk->unflushed, link)
		count++;
	victim = loss == SIM_LOSE_ONE ? sim_below(count) : U64_MAX;
	list_for_each_entry(write, &disk->unflushed, link) {
		if (!victim-- || (loss == SIM_LOSE_ANY && sim_chance(2))) {
			lose_or_tear(copy, write);
			gap = true;
			continue;
		}
		store(copy, write->address, write->page);
		if (gap)
			sim_mark(SIM_MARK_REORDERINGS);
	}
}

struct sealed_disk *sim_disk_copy(const struct sealed_disk *disk,
				  enum sim_loss loss)
{
	struct sealed_disk *copy;

	copy = sim_disk_create(disk->blocks, disk->max_blocks);
	for (u64 i = 0; i < chunk_count(disk); i++)
		for (u32 j = 0; disk->chunks[i] && j < CHUNK_SLOTS; j++)
			if (disk->chunks[i][j].durable)
				store(copy, i * CHUNK_SLOTS + j,
				      disk->chunks[i][j].durable);
	if (loss != SIM_LOSE_ALL)
		apply_unflushed(disk, copy, loss);
	return copy;
}

const u8 *sim_disk_peek(const struct sealed_disk *disk, u64 address)
{
	const struct page *page = find_slot(disk, address)->visible;

	return page ? page->bytes : NULL;
}

const u8 *sim_disk_peek_replaced(const struct sealed_disk *disk, u64 address)
{
	return bytes_of(find_slot(disk, address)->replaced);
}

void sim_disk_poke(struct sealed_disk *disk, u64 address, const u8 *block)
{
	struct unflushed *write;
	struct page *page = block ? new_page(block) : NULL;

	store(disk, address, page);
	list_for_each_entry(write, &disk->unflushed, link)
		if (write->address == address && write->completion != U64_MAX)
			assign(&write->page, page);
}

void sim_disk_flip_bit(struct sealed_disk *disk, u64 address, u32 bit)
{
	u8 block[SEALED_BLOCK_BYTES];

	memcpy(block, sim_disk_peek(disk, address) ?: zeros, sizeof(block));
	block[bit / 8] ^= 1 << bit % 8;
	sim_disk_poke(disk, address, block);
}

void sim_disk_spoil(struct sealed_disk *disk, u64 address)
{
	sim_disk_poke(disk, address, zeros);
	make_slot(disk, address)->visible->unreadable = true;
}

static void report(struct sealed_disk *disk, enum sim_event event, u64 address,
		   u64 count)
{
	static const char *const names[] = {
		"read", "write", "wrote", "flush", "flushed", "discard",
	};

	sim_trace("disk: %s %llu+%llu", names[event], address, count);
	sim_check(address + count <= disk->blocks, "I/O past the disk's end");
	disk->events[event]++;
	if (disk->observer.see)
		disk->observer.see(disk->observer.context, event, address,
				   count);
}

static void take_time(const struct sealed_disk *disk)
{
	u64 limit_us = disk->faults.latency_us;

	sim_sleep(sim_below(sim_chance(32) ? 50 * limit_us : limit_us));
}

static int outcome(struct sealed_disk *disk, u32 error_odds, enum sim_mark mark)
{
	struct sim_disk_faults *faults = &disk->faults;

	if (sim_chance(faults->outage_odds) &&
	    faults->down_until_us <= sim_now()) {
		faults->down_until_us =
			sim_now() + sim_below(4 * SIM_SECONDS >> sim_below(8));
		sim_mark(SIM_MARK_DISK_OUTAGES);
	}
	if (faults->down_until_us <= sim_now() && !sim_chance(error_odds))
		return 0;
	sim_trace("disk: an error");
	sim_mark(mark);
	disk->errors++;
	return -EIO;
}

static void begin_change(struct sealed_disk *disk, u64 address, const u8 *block)
{
	struct unflushed *write = sim_calloc(1, sizeof(*write));
	struct slot *slot = make_slot(disk, address);

	sim_check(!slot->in_flight, "R13: two changes in flight to block %llu",
		  address);
	write->address = address;
	write->completion = U64_MAX;
	assign(&write->page, block ? new_page(block) : NULL);
	list_add_tail(&write->link, &disk->unflushed);
	slot->in_flight = write;
}

static void end_change(struct sealed_disk *disk, u64 address, int error)
{
	struct slot *slot = make_slot(disk, address);

	if (!error || sim_chance(2)) {
		assign(&slot->replaced, slot->visible);
		assign(&slot->visible, slot->in_flight->page);
		slot->in_flight->completion = ++disk->completions;
	} else {
		forget(slot->in_flight);
	}
	slot->in_flight = NULL;
}

u64 sealed_disk_blocks(struct sealed_disk *disk)
{
	return disk->blocks;
}

int sealed_disk_flush(struct sealed_disk *disk)
{
	struct unflushed *write, *following;
	u64 covered = disk->completions;
	int error;

	sim_blocking_call("a flush");
	sim_check(!disk->flushing, "R4: two flushes at once");
	disk->flushing = true;
	report(disk, SIM_FLUSH_STARTS, 0, 0);
	take_time(disk);
	disk->flushing = false;
	error = outcome(disk, disk->faults.flush_error_odds,
			SIM_MARK_FLUSH_ERRORS);
	if (!error && sim_chance(disk->faults.lie_odds)) {
		sim_trace("disk: the flush is a lie");
		sim_mark(SIM_MARK_LIES);
		return 0;
	}
	list_for_each_entry_safe(write, following, &disk->unflushed, link) {
		if (write->completion > covered)
			continue;
		/* What a failed flush drops, no later one brings back. */
		if (!error || (!disk->faults.resets && sim_chance(2)))
			assign(&make_slot(disk, write->address)->durable,
			       write->page);
		forget(write);
	}
	report(disk, SIM_FLUSH_ENDS, 0, 0);
	return error;
}

void sealed_disk_discard(struct sealed_disk *disk, u64 address, u64 count)
{
	sim_blocking_call("a discard");
	for (u64 i = 0; i < count; i++)
		begin_change(disk, address + i, NULL);
	report(disk, SIM_DISCARD_STARTS, address, count);
	take_time(disk);
	for (u64 i = 0; i < count; i++)
		end_change(disk, address + i, 0);
}

static void release_io(void *memory)
{
	struct transfer *transfer, *following;
	struct sealed_io *io = memory;

	list_for_each_entry_safe(transfer, following, &io->list, link)
		free(transfer);
}

struct sealed_io *sealed_io_create(struct sealed_disk *disk)
{
	struct sealed_io *io = sim_guest_alloc(sizeof(*io), release_io);

	if (io) {
		io->disk = disk;
		INIT_LIST_HEAD(&io->list);
	}
	return io;
}

void sealed_io_destroy(struct sealed_io *io)
{
	sim_check(!io || !io->transfers, "I/O was destroyed in flight");
	sealed_free(io);
}

static int take_error(struct sealed_io *io)
{
	int error = io->error;

	io->error = 0;
	return error;
}

static void call_back(struct sealed_io *io)
{
	void (*done)(void *, int) = io->done;

	io->done = NULL;
	done(io->argument, take_error(io));
}

static void end_transfer(struct transfer *transfer, int error)
{
	struct sealed_io *io = transfer->io;

	list_del_init(&transfer->link);
	free(transfer);
	io->disk->in_flight--;
	io->error = io->error ?: error;
	if (--io->transfers)
		return;
	if (io->done)
		call_back(io);
	else
		sim_wake(io);
}

/* Reads still find those blocks, so that reading back proves nothing. */
static void drop_cache(struct sealed_disk *disk)
{
	struct unflushed *write, *following;

	list_for_each_entry_safe(write, following, &disk->unflushed, link)
		if (write->completion != U64_MAX)
			forget(write);
}

static void serve_read(void *argument)
{
	struct transfer *transfer = argument;
	struct sealed_disk *disk = transfer->io->disk;
	int error = outcome(disk, disk->faults.read_error_odds,
			    SIM_MARK_READ_ERRORS);

	/* As a block device does. Nothing excuses it but a forged pointer. */
	if (transfer->address + transfer->count > disk->blocks) {
		end_transfer(transfer, -EIO);
		return;
	}
	if (error && disk->faults.resets)
		drop_cache(disk);
	report(disk, SIM_READ_STARTS, transfer->address, transfer->count);
	if (sim_chance(disk->faults.slow_read_odds))
		sim_sleep(sim_below(SIM_SECONDS));
	take_time(disk);
	for (u32 i = 0; i < transfer->count; i++) {
		const struct slot *slot =
			find_slot(disk, transfer->address + i);

		memcpy(transfer->blocks[i], bytes_of(slot->visible),
		       SEALED_BLOCK_BYTES);
		if (slot->in_flight)
			tear(transfer->blocks[i], slot->in_flight->page);
		/* Not among the disk's errors, which would excuse a failure. */
		if (slot->visible && slot->visible->unreadable)
			error = -EIO;
		if (error)
			tear(transfer->blocks[i], NULL);
		sim_note_from_host(transfer->blocks[i]);
	}
	if (disk->faults.latency_us)
		take_time(disk);
	end_transfer(transfer, error);
}

static void serve_write(void *argument)
{
	struct transfer *transfer = argument;
	struct sealed_disk *disk = transfer->io->disk;
	const struct sim_disk_faults *faults = &disk->faults;
	bool bad = faults->is_bad &&
		   faults->is_bad(faults->context, transfer->address);
	int error = outcome(disk, bad ? 1 : faults->write_error_odds,
			    SIM_MARK_WRITE_ERRORS);

	report(disk, SIM_WRITE_STARTS, transfer->address, transfer->count);
	take_time(disk);
	for (u32 i = 0; i < transfer->count; i++) {
		const struct slot *slot =
			make_slot(disk, transfer->address + i);

		sim_check(!memcmp(slot->in_flight->page->bytes,
				  transfer->blocks[i], SEALED_BLOCK_BYTES),
			  "a buffer changed while the disk was writing it");
		end_change(disk, transfer->address + i, error);
	}
	if (error && faults->resets)
		drop_cache(disk);
	report(disk, SIM_WRITE_ENDS, transfer->address, transfer->count);
	end_transfer(transfer, error);
}

static void start_transfer(struct sealed_io *io, void (*serve)(void *),
			   u64 address, void *const *blocks, u32 count)
{
	struct transfer *transfer;

	sim_check(count && count <= SEALED_IO_MAX_BLOCKS && !io->done,
		  "a transfer breaks the platform's contract");
	transfer = sim_calloc(1, sizeof(*transfer) + count * sizeof(*blocks));
	transfer->io = io;
	transfer->address = address;
	transfer->count = count;
	memcpy(transfer->blocks, blocks, count * sizeof(*blocks));
	list_add(&transfer->link, &io->list);
	io->transfers++;
	io->disk->in_flight++;
	sim_spawn("disk", serve, transfer);
	sim_blocking_call("a transfer");
}

void sealed_io_read(struct sealed_io *io, u64 address, void *const *blocks,
		    u32 count)
{
	for (u32 i = 0; i < count; i++)
		sim_check(
			sim_host_may_see(blocks[i]),
			"R28: reading block %llu shows the host a used buffer",
			address + i);
	start_transfer(io, serve_read, address, blocks, count);
}

void sealed_io_write(struct sealed_io *io, u64 address, void *const *blocks,
		     u32 count)
{
	sim_check(address + count <= io->disk->blocks,
		  "a write past the disk's end");
	for (u32 i = 0; i < count; i++) {
		sim_check(sim_is_ciphertext(blocks[i]),
			  "G1: block %llu is not the cipher's output",
			  address + i);
		begin_change(io->disk, address + i, blocks[i]);
	}
	start_transfer(io, serve_write, address, blocks, count);
}

int sealed_io_wait(struct sealed_io *io)
{
	sim_blocking_call("waiting for I/O");
	sim_wait_until(io, !io->transfers);
	return take_error(io);
}

void sealed_io_then(struct sealed_io *io, void (*done)(void *, int error),
		    void *argument)
{
	sim_blocking_call("handing I/O over");
	io->done = done;
	io->argument = argument;
	if (!io->transfers)
		call_back(io);
}
