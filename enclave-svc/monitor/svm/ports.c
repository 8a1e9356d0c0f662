// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The guest's I/O ports. The low ones are the chipset's and the firmware's, and
 * among them are resets, watchdogs, sources of SMIs, a DMA controller and
 * switches that eject a CPU. So a write there is dropped unless it is known to
 * be harmless. The high ones belong to PCI devices.
 *
 * The guest can move a PCI device over any port, and then the monitor's own
 * accesses go to that device. So no check here rests on what a port reads as,
 * or on a write having arrived.
 */
#include "svm.h"

#define FIRST_PCI_PORT 0x1000

#define KEYBOARD_COMMAND_PORT 0x64
#define KEYBOARD_WRITE_OUTPUT 0xd1
#define KEYBOARD_DISABLE_A20 0xdd
#define KEYBOARD_FIRST_PULSE 0xf0
#define CMOS_INDEX_PORT 0x70
#define CMOS_INDEX 0x7f
#define CMOS_STATUS 0x0d /* read-only, and the last of the clock's registers */
#define CMOS_CENTURY 0x32
#define FW_CFG_PORT 0x510
#define FW_CFG_PORTS 12
#define RESET_CPU 0x04
#define SLEEP_ENABLE 0x2000
#define SLEEP_TYPE(value) ((value) >> 10 & 7)

static const struct svm_ports harmless_ports[] = {
	{ 0x020, 2 }, /* first interrupt controller */
	{ 0x040, 4 }, /* interval timer */
	{ 0x060, 2 }, /* keyboard data, and the timer's gate */
	{ 0x071, 1 }, /* CMOS data */
	{ 0x080, 1 }, /* Linux's delay */
	{ 0x0a0, 2 }, /* second interrupt controller */
	{ 0x170, 8 }, /* second IDE channel */
	{ 0x1ce, 3 }, /* display modes */
	{ 0x1f0, 8 }, /* first IDE channel */
	{ 0x2e8, 8 }, /* fourth serial port */
	{ 0x2f8, 8 }, /* second serial port */
	{ 0x376, 1 }, /* second IDE channel's control */
	{ 0x378, 8 }, /* parallel port */
	{ 0x3b0, 48 }, /* VGA */
	{ 0x3e8, 8 }, /* third serial port */
	{ 0x3f6, 1 }, /* first IDE channel's control */
	{ 0x3f8, 8 }, /* first serial port */
	{ 0x4d0, 2 }, /* interrupts' trigger modes */
	{ 0x700, 64 }, /* SMBus */
	{ 0xcc0, 24 }, /* PCI hot-plugging, but not on the chipset's bus */
	{ 0xcd8, 4 }, /* which CPU's status ACPI reads */
};

static u8 *port_map;

static void open_ports(struct svm_ports ports)
{
	for (u32 port = ports.first; port < ports.first + ports.count; port++)
		port_map[port / 8] &= ~(1 << port % 8);
}

/*
 * The rest of the CMOS steers the firmware after a reset. One byte there makes
 * it jump straight back into the guest's code, with no monitor.
 */
static void select_cmos(u8 index)
{
	index &= CMOS_INDEX;
	if (index > CMOS_STATUS && index != CMOS_CENTURY)
		index = CMOS_STATUS;
	x86_out(CMOS_INDEX_PORT, 1, index);
}

void svm_ports_init(void)
{
	if (svm_firmware.sleep_port >= FIRST_PCI_PORT)
		svm_panic("ACPI's ports must lie below 0x1000: use -M q35");
	port_map = svm_allocate(PORT_MAP_BYTES);
	memset(port_map, 0xff, FIRST_PCI_PORT / 8);
	for (unsigned int i = 0; i < ARRAY_SIZE(harmless_ports); i++)
		open_ports(harmless_ports[i]);
	open_ports(svm_firmware.fixed_events);
	open_ports(svm_firmware.general_events);
	open_ports((struct svm_ports){ svm_firmware.timer_port, sizeof(u32) });

	/* The firmware may have left any byte selected. */
	select_cmos(CMOS_STATUS);
}

u64 svm_port_map(void)
{
	return (u64)port_map;
}

u8 console_in(u16 port)
{
	return x86_in(port, 1);
}

void console_out(u16 port, u8 value)
{
	x86_out(port, 1, value);
}

u32 svm_port_read(u16 port, unsigned int bytes)
{
	/* QEMU's fw_cfg holds a copy of our image. */
	if (port + bytes > FW_CFG_PORT && port < FW_CFG_PORT + FW_CFG_PORTS)
		return U32_MAX;
	if (svm_chipset_owns(port, bytes))
		return svm_chipset_read(port, bytes);
	return x86_in(port, bytes);
}

/* Its output port resets the CPU, and folds addresses together through A20. */
static void command_keyboard(u8 command)
{
	if (command >= KEYBOARD_FIRST_PULSE && !(command & 1))
		svm_reset();
	if (command != KEYBOARD_WRITE_OUTPUT && command != KEYBOARD_DISABLE_A20)
		x86_out(KEYBOARD_COMMAND_PORT, 1, command);
}

/* From any sleep but power-off, the firmware would wake the guest alone. */
static void control_sleep(u16 value)
{
	if (!(value & SLEEP_ENABLE))
		x86_out(svm_firmware.sleep_port, 2, value);
	else if (SLEEP_TYPE(value) == svm_firmware.power_off_type)
		svm_stop(svm_firmware.sleep_port, value);
}

void svm_port_write(u16 port, unsigned int bytes, u32 value)
{
	if (port == RESET_PORT && (value & RESET_CPU))
		svm_reset();
	else if (port == KEYBOARD_COMMAND_PORT)
		command_keyboard(value);
	else if (port == CMOS_INDEX_PORT)
		select_cmos(value);
	else if (port == svm_firmware.sleep_port && bytes > 1)
		control_sleep(value);
	else if (svm_chipset_owns(port, bytes))
		svm_chipset_write(port, bytes, value);
}

void svm_handle_port(struct svm_cpu *cpu)
{
	u64 info = cpu->guest.exit_info1, *rax = &cpu->registers[X86_RAX];
	unsigned int bytes = IO_BYTES(info);
	u64 mask = BIT_ULL(8 * bytes) - 1;
	u16 port = IO_PORT(info);

	if (info & IO_IS_STRING) {
		/* Dropped whole: Linux probes fw_cfg with one of these. */
	} else if (info & IO_IS_READ) {
		*rax = (bytes == 4 ? 0 : *rax & ~mask) |
		       (svm_port_read(port, bytes) & mask);
	} else {
		svm_port_write(port, bytes, *rax & mask);
	}
	svm_guest_skip(cpu, cpu->guest.exit_info2 - cpu->guest.rip);
}
