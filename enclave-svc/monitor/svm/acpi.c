// SPDX-License-Identifier: GPL-2.0-or-later
/* The few facts that the monitor needs from the firmware's tables. */
#include "svm.h"

#define BIOS_START 0xe0000
#define BIOS_END 0x100000
#define RSDP_ROOT_TABLE 16
#define TABLE_LENGTH 4
#define TABLE_HEADER_BYTES 36

#define FADT_SMI_PORT 48
#define FADT_ENABLE_COMMAND 52
#define FADT_SLEEP_PORT 64
#define FADT_TIMER_PORT 76

#define MCFG_FIRST_WINDOW 44

#define MADT_ENTRIES 44
#define MADT_LOCAL_APIC 0
#define MADT_IO_APIC 1
#define MADT_LOCAL_X2APIC 9
#define MADT_CPU_ENABLED 1

struct svm_firmware svm_firmware;

static const u8 *find_root_table(void)
{
	for (u64 address = BIOS_START; address < BIOS_END; address += 16) {
		const u8 *rsdp = svm_pointer(address);

		if (!memcmp(rsdp, "RSD PTR ", 8))
			return svm_pointer(
				sealed_get32(rsdp + RSDP_ROOT_TABLE));
	}
	svm_panic("the firmware has no ACPI tables: boot with a BIOS");
}

static const u8 *find_table(const char *signature, bool required)
{
	const u8 *root = find_root_table();
	u32 length = sealed_get32(root + TABLE_LENGTH);

	for (u32 i = TABLE_HEADER_BYTES; i < length; i += sizeof(u32)) {
		const u8 *table = svm_pointer(sealed_get32(root + i));

		if (!memcmp(table, signature, 4))
			return table;
	}
	if (required)
		svm_panic("the firmware has no %s table", signature);
	return NULL;
}

static void read_madt_entry(const u8 *entry)
{
	switch (entry[0]) {
	case MADT_LOCAL_APIC:
		if (entry[4] & MADT_CPU_ENABLED)
			svm_firmware.cpu_count++;
		break;
	case MADT_IO_APIC:
		if (svm_firmware.io_apic)
			svm_panic("only one I/O APIC is supported");
		svm_firmware.io_apic = sealed_get32(entry + 4);
		break;
	case MADT_LOCAL_X2APIC:
		svm_panic("CPUs that need x2APIC are not supported");
	}
}

void svm_firmware_init(void)
{
	const u8 *fadt = find_table("FACP", true);
	const u8 *madt = find_table("APIC", true);
	const u8 *mcfg = find_table("MCFG", false);
	u32 length = sealed_get32(madt + TABLE_LENGTH);

	svm_firmware.smi_port = sealed_get32(fadt + FADT_SMI_PORT);
	svm_firmware.acpi_enable_command = fadt[FADT_ENABLE_COMMAND];
	svm_firmware.sleep_port = sealed_get32(fadt + FADT_SLEEP_PORT);
	svm_firmware.timer_port = sealed_get32(fadt + FADT_TIMER_PORT);
	if (mcfg)
		svm_firmware.pci_window =
			sealed_get64(mcfg + MCFG_FIRST_WINDOW);
	for (u32 i = MADT_ENTRIES; i < length; i += madt[i + 1])
		read_madt_entry(madt + i);
}
