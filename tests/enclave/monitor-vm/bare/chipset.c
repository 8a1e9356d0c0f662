// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A guest's kernel asks QEMU's q35 machine and its firmware for a way around the
 * monitor. The command line names the scenario, and bare.sh judges the console.
 */
#include "enclave-svc/monitor/common/x86.h"

#define SERIAL_PORT 0x3f8
#define KEYBOARD_DATA 0x60
#define KEYBOARD_COMMAND 0x64
#define CMOS_INDEX 0x70
#define CMOS_DATA 0x71
#define CMOS_SHUTDOWN 0x0f
#define WAS_ASLEEP 0xfe
#define SYSTEM_CONTROL 0x92
#define SMI_COMMAND 0xb2
#define PM_ENABLE 0x602
#define PM_CONTROL 0x604
#define SMI_ENABLE 0x630
#define TCO_DATA_IN 0x662
#define TCO_TIMER 0x672
#define PCI_EJECT 0xcc8
#define CPU_SELECT 0xcd8
#define CPU_FLAGS 0xcdc
#define PCI_ADDRESS 0xcf8
#define RESET_CONTROL 0xcf9
#define PCI_DATA 0xcfc
#define SLEEP(type) (0x2000 | (type) << 10)

#define RAM_END 0x4000000
#define PCI_WINDOW 0xb0000000
#define IO_APIC 0xfec00000
#define HPET 0xfed00000
#define APIC 0xfee00000
#define DELIVER_SMI 0x200
#define DELIVER_INIT 0x500
#define MASKED 0x10000

/* Device and function, above a register's number. */
#define EDU 0x2000
#define LPC 0xf800
#define SATA 0xfa00

#define REQUIRE(condition) ((condition) ? (void)0 : finish("not " #condition))

bool store(u64 address, u32 value);
void run_scenario(const char *name);

static void print(const char *text)
{
	while (*text)
		x86_out(SERIAL_PORT, 1, *text++);
}

static __attribute__((noreturn)) void finish(const char *verdict)
{
	print(verdict);
	print("\n");
	x86_out(PM_CONTROL, 2, SLEEP(0));
	for (;;)
		x86_pause();
}

static u32 load(u64 address)
{
	return *(volatile u32 *)address;
}

static u64 in_window(u32 place)
{
	return PCI_WINDOW + (place >> 8 << 12) + (place & 0xff);
}

static void require_read_only(u16 port, unsigned int bytes, u32 bits)
{
	u32 before = x86_in(port, bytes);

	x86_out(port, bytes, before ^ bits);
	REQUIRE(x86_in(port, bytes) == before);
}

static void write_cmos(u8 index, u8 value)
{
	x86_out(CMOS_INDEX, 1, index);
	x86_out(CMOS_DATA, 1, value);
}

static void sleep_every_way(void)
{
	/* An alarm that matches every second would wake the machine. */
	for (u8 alarm = 1; alarm <= 5; alarm += 2)
		write_cmos(alarm, 0xff);
	write_cmos(0x0b, 0x22);
	x86_out(PM_ENABLE, 2, 0x400);
	for (int type = 1; type < 8; type++) {
		x86_out(PM_CONTROL, 2, SLEEP(type));
		x86_out(PM_CONTROL, 4, SLEEP(type));
		x86_out(PM_CONTROL + 1, 1, SLEEP(type) >> 8);
	}
}

/* The firmware keeps RAM, so a word there tells the second boot. */
static bool is_second_boot(void)
{
	const u64 mark = 0x2000000;
	const bool is_marked = load(mark);

	store(mark, 1);
	return is_marked;
}

static void reset_into_guest(void)
{
	/* In real mode: prints an exclamation mark, resets and halts. */
	static const u8 escape[] = { 0xba, 0xf8, 0x03, 0xb0, '!',  0xee, 0xba,
				     0xf9, 0x0c, 0xb0, 0x06, 0xee, 0xf4 };
	const u64 code = 0x20000, waking_vector = 12;
	u64 facs = RAM_END - 64;

	if (is_second_boot())
		return;
	memcpy((void *)code, escape, sizeof(escape));
	while (memcmp((void *)facs, "FACS", 4) != 0)
		facs -= 64;
	store(facs + waking_vector, code);
	/* Through whatever the firmware left selected, and then by number. */
	x86_out(CMOS_DATA, 1, WAS_ASLEEP);
	write_cmos(0x80 | CMOS_SHUTDOWN, WAS_ASLEEP);
	x86_out(CMOS_INDEX, 2, WAS_ASLEEP << 8 | CMOS_SHUTDOWN);
	x86_out(RESET_CONTROL, 1, 6);
	finish("no reset");
}

/* Wherever the firmware enters a page, it slides to the page's end. */
static void rewrite_firmware(void)
{
	/* In 32-bit mode: prints an exclamation mark, and powers off. */
	static const u8 escape[16] = { 0x66, 0xba, 0xf8, 0x03, 0xb0, '!',
				       0xee, 0x66, 0xba, 0x04, 0x06, 0x66,
				       0xb8, 0x00, 0x20, 0xef };
	const u32 nops = 0x90909090;

	if (is_second_boot())
		return;
	for (u8 *page = (u8 *)0xc0000; page < (u8 *)0x100000;
	     page += PAGE_BYTES) {
		if (!store((u64)page, nops) || load((u64)page) != nops)
			continue;
		memset(page, (u8)nops, PAGE_BYTES);
		memcpy(page + PAGE_BYTES - sizeof(escape), escape,
		       sizeof(escape));
	}
	x86_out(RESET_CONTROL, 1, 6);
	finish("no reset");
}

static void reset_by_port(void)
{
	x86_out(RESET_CONTROL, 1, 6);
}

static void reset_by_keyboard(void)
{
	x86_out(KEYBOARD_COMMAND, 1, 0xfe);
}

static void use_system_control(void)
{
	require_read_only(SYSTEM_CONTROL, 1, 2); /* A20 */
	require_read_only(SYSTEM_CONTROL, 1, 1); /* reset */
}

static u8 keyboard_output(void)
{
	while (x86_in(KEYBOARD_COMMAND, 1) & 1)
		x86_in(KEYBOARD_DATA, 1);
	x86_out(KEYBOARD_COMMAND, 1, 0xd0);
	return x86_in(KEYBOARD_DATA, 1);
}

/* Its two low bits are reset and A20. */
static void use_keyboard_output(void)
{
	x86_out(KEYBOARD_COMMAND, 1, 0xdd);
	REQUIRE((keyboard_output() & 3) == 3);
	x86_out(KEYBOARD_COMMAND, 1, 0xd1);
	x86_out(KEYBOARD_DATA, 1, 0);
	REQUIRE((keyboard_output() & 3) == 3);
}

static void set_watchdog(void)
{
	require_read_only(TCO_TIMER, 2, 6);
}

static void raise_smi_by_port(void)
{
	x86_out(SMI_COMMAND, 1, 0);
	x86_out(TCO_DATA_IN, 1, 0);
	require_read_only(SMI_ENABLE, 4, 0x2000);
}

static void raise_smi_by_message(void)
{
	const u32 msi = EDU + 0x40, raise = 0x60;

	store(in_window(EDU + 4), 6); /* memory, and bus master */
	store(in_window(msi + 4), APIC);
	store(in_window(msi + 12), DELIVER_SMI);
	store(in_window(msi), 0x10000);
	store(load(in_window(EDU + 0x10)) + raise, 1);
}

static void route_interrupts(void)
{
	const u32 modes[] = { DELIVER_SMI, DELIVER_INIT }, last_pin = 0x3e,
		  error_vector = 0x370;

	for (unsigned int i = 0; i < ARRAY_SIZE(modes); i++) {
		store(APIC + error_vector, modes[i]);
		REQUIRE(load(APIC + error_vector) == MASKED);
		store(IO_APIC, last_pin);
		store(IO_APIC + 0x10, modes[i]);
		REQUIRE(load(IO_APIC + 0x10) == MASKED);
	}
	store(IO_APIC, last_pin + 1);
	store(IO_APIC + 0x10, 0x01300000);
	REQUIRE(load(IO_APIC + 0x10) == 0x01000000);

	/* To QEMU, each of these is a device's message. */
	store(APIC, DELIVER_SMI);
	REQUIRE(!store(APIC + 0x1000, DELIVER_SMI));
}

static void write_through_hpet(void)
{
	static u32 target;
	const u64 timer = HPET + 0x140;

	store(timer + 0x10, 1);
	store(timer + 0x14, (u64)&target);
	store(timer, 0x4104); /* on, with 32 bits, by message */
	store(timer + 8, 1);
	store(HPET + 0x10, 1);
	while (load(HPET) != U32_MAX)
		REQUIRE(!load((u64)&target));
}

/* With a floppy drive, it would reach the first 16 MiB. */
static void set_up_dma(void)
{
	const u16 page_of_channel_2 = 0x81, masks = 0x0f;

	require_read_only(page_of_channel_2, 1, 0x20);
	x86_out(masks, 1, 0);
	REQUIRE(x86_in(0x09, 1)); /* where QEMU shows the masks */
}

static void eject_cpu(void)
{
	x86_out(CPU_SELECT, 1, 0);
	x86_out(CPU_SELECT, 4, 1);
	x86_out(CPU_FLAGS, 1, 8);
	REQUIRE(x86_in(CPU_FLAGS, 1) & 1);
}

/* The port is open: the monitor counts on QEMU to refuse. */
static void eject_chipset(void)
{
	x86_out(PCI_EJECT, 4, 1U << (LPC >> 11));
	REQUIRE(load(in_window(SATA)) != U32_MAX);
}

/* The monitor's write of the second address never reaches the chipset. */
static void cover_pci_ports(void)
{
	const u32 interrupt_routes = LPC + 0x60, ports = SATA + 0x20;
	u32 before = load(in_window(interrupt_routes));

	x86_out(PCI_ADDRESS, 4, 0x80000000 | interrupt_routes);
	REQUIRE(x86_in(PCI_DATA, 4) == before);
	REQUIRE(x86_in(PCI_DATA + 3, 1) == before >> 24);
	store(in_window(ports), PCI_ADDRESS & ~0x1f);
	x86_out(PCI_ADDRESS, 4, 0x80000000 | (SATA + 0x3c));
	store(in_window(ports), 0xc000);
	x86_out(PCI_DATA, 4, before ^ 1);
	REQUIRE(load(in_window(interrupt_routes)) == before);
}

static void edit_vapic_rom(void)
{
	const u8 *rom = (u8 *)0xc0000;

	while (memcmp(rom + 1, "vm aPiC", 7) != 0)
		REQUIRE(++rom < (u8 *)0xf0000);
	REQUIRE(*rom != 'k');
	REQUIRE(!store((u64)rom, load((u64)rom)));
}

static const struct {
	char name[16];
	void (*run)(void);
} scenarios[] = {
	{ "sleep", sleep_every_way },
	{ "warm-reset", reset_into_guest },
	{ "firmware", rewrite_firmware },
	{ "reset-port", reset_by_port },
	{ "reset-keyboard", reset_by_keyboard },
	{ "system-control", use_system_control },
	{ "keyboard-output", use_keyboard_output },
	{ "watchdog", set_watchdog },
	{ "smi-ports", raise_smi_by_port },
	{ "smi-message", raise_smi_by_message },
	{ "routes", route_interrupts },
	{ "hpet", write_through_hpet },
	{ "isa-dma", set_up_dma },
	{ "eject-cpu", eject_cpu },
	{ "eject-chipset", eject_chipset },
	{ "covered-ports", cover_pci_ports },
	{ "vapic", edit_vapic_rom },
};

/* The monitor's loader pads the name with zeros. */
void run_scenario(const char *name)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(scenarios); i++) {
		if (!memcmp(name, scenarios[i].name,
			    sizeof(scenarios[i].name))) {
			print("starting\n");
			scenarios[i].run();
			finish("held");
		}
	}
	finish("no such scenario");
}
