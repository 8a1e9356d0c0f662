// SPDX-License-Identifier: GPL-2.0-or-later
/* The I/O ports through which a guest could get around the monitor. */
#include "svm.h"

#define PORT_MAP_BYTES (3 * PAGE_BYTES)

#define IO_IS_READ 0x01
#define IO_IS_STRING 0x04
#define IO_BYTES(info) ((info) >> 4 & 7)
#define IO_PORT(info) ((u16)((info) >> 16))

#define KEYBOARD_COMMAND_PORT 0x64
#define KEYBOARD_WRITE_OUTPUT 0xd1
#define KEYBOARD_DISABLE_A20 0xdd
#define KEYBOARD_FIRST_PULSE 0xf0
#define SYSTEM_CONTROL_PORT 0x92
#define FW_CFG_PORT 0x510
#define FW_CFG_PORTS 12
#define VAPIC_PORT 0x7e
#define RESET_CPU 0x04
#define SLEEP_ENABLE 0x2000

static u8 *port_map;

static void guard(u16 port)
{
	port_map[port / 8] |= 1 << port % 8;
}

void svm_ports_init(void)
{
	port_map = svm_allocate(PORT_MAP_BYTES);

	/* QEMU's fw_cfg holds a copy of our image, and writes to any address. */
	for (unsigned int i = 0; i < FW_CFG_PORTS; i++)
		guard(FW_CFG_PORT + i);
	/* So does its helper for paravirtual interrupt priorities. */
	guard(VAPIC_PORT);
	guard(VAPIC_PORT + 1);
	for (unsigned int i = 0; i < PCI_PORTS; i++)
		guard(PCI_ADDRESS_PORT + i);
	/* Both reset the CPU, and can fold addresses together through A20. */
	guard(KEYBOARD_COMMAND_PORT);
	guard(SYSTEM_CONTROL_PORT);
	guard(RESET_PORT);
	guard(svm_firmware.sleep_port + 1);
	guard(svm_firmware.smi_port);
}

u64 svm_port_map(void)
{
	return (u64)port_map;
}

static bool is_harmless(u16 port, unsigned int bytes)
{
	return (port == KEYBOARD_COMMAND_PORT && bytes == 1) ||
	       svm_chipset_owns(port, bytes) ||
	       (port == svm_firmware.sleep_port && bytes == 2);
}

static void write_port(u16 port, unsigned int bytes, u32 value)
{
	u8 byte = value;

	if (port == RESET_PORT && (byte & RESET_CPU))
		svm_reset();
	if (port == svm_firmware.sleep_port && (value & SLEEP_ENABLE))
		svm_stop(port, value);
	if (port == KEYBOARD_COMMAND_PORT) {
		if (byte >= KEYBOARD_FIRST_PULSE && !(byte & 1))
			svm_reset();
		if (byte == KEYBOARD_WRITE_OUTPUT ||
		    byte == KEYBOARD_DISABLE_A20)
			return;
	}
	if (svm_chipset_owns(port, bytes))
		svm_chipset_write(port, bytes, value);
	else if (is_harmless(port, bytes))
		x86_out(port, bytes, value);
	else if (port == svm_firmware.smi_port &&
		 byte == svm_firmware.acpi_enable_command)
		x86_out(port, 1, byte);
}

/* To the guest, a guarded port has nothing behind it. */
void svm_handle_port(struct svm_cpu *cpu)
{
	u64 info = cpu->guest.exit_info1, *rax = &cpu->registers[X86_RAX];
	unsigned int bytes = IO_BYTES(info);
	u64 mask = BIT_ULL(8 * bytes) - 1;
	u16 port = IO_PORT(info);

	if (info & IO_IS_STRING) {
		/* Dropped whole: Linux probes fw_cfg with one of these. */
	} else if (info & IO_IS_READ) {
		u32 value = is_harmless(port, bytes) ? x86_in(port, bytes) :
						       U32_MAX;

		*rax = (bytes == 4 ? 0 : *rax & ~mask) | (value & mask);
	} else {
		write_port(port, bytes, *rax & mask);
	}
	svm_guest_skip(cpu, cpu->guest.exit_info2 - cpu->guest.rip);
}
