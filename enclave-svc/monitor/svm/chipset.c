// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The chipset's own PCI functions stay as the firmware left them. Their
 * registers open system management memory, lay windows over RAM, and move the
 * ports that we guard.
 */
#include "svm.h"

#define PCI_FUNCTIONS_PER_BUS 256
#define PCI_ENABLE 0x80000000
#define PCI_FUNCTION_SHIFT 8
#define PCI_CLASS_REGISTER 0x08
#define CLASS_HOST_BRIDGE 0x0600
#define CLASS_ISA_BRIDGE 0x0601
#define CLASS_OTHER_BRIDGE 0x0680 /* power management, in older chipsets */

static bool is_frozen[PCI_FUNCTIONS_PER_BUS]; /* on bus 0 */
/* Keeps the address from changing between our check and write. */
static bool ports_busy;

void svm_chipset_init(void)
{
	for (u32 function = 0; function < PCI_FUNCTIONS_PER_BUS; function++) {
		u16 class;

		x86_out(PCI_ADDRESS_PORT, 4,
			PCI_ENABLE | function << PCI_FUNCTION_SHIFT |
				PCI_CLASS_REGISTER);
		class = x86_in(PCI_DATA_PORT, 4) >> 16;
		is_frozen[function] = class == CLASS_HOST_BRIDGE ||
				      class == CLASS_ISA_BRIDGE ||
				      class == CLASS_OTHER_BRIDGE;
		if (is_frozen[function] && svm_firmware.pci_window)
			svm_npt_protect(svm_firmware.pci_window +
						function * PAGE_BYTES,
					PAGE_BYTES);
	}
}

bool svm_chipset_owns(u16 port, unsigned int bytes)
{
	if (port == PCI_ADDRESS_PORT)
		return bytes == 4;
	return port >= PCI_DATA_PORT &&
	       port + bytes <= PCI_ADDRESS_PORT + PCI_PORTS;
}

void svm_chipset_write(u16 port, unsigned int bytes, u32 value)
{
	u16 target;

	svm_lock(&ports_busy);
	target = x86_in(PCI_ADDRESS_PORT, 4) >> PCI_FUNCTION_SHIFT;
	if (port == PCI_ADDRESS_PORT || target >= PCI_FUNCTIONS_PER_BUS ||
	    !is_frozen[target])
		x86_out(port, bytes, value);
	svm_unlock(&ports_busy);
}
