// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Alone in this file, so that tests can link roots whose keys they have. No
 * option or file can make a shipped program take another root for AMD's.
 */
#include "certificates.h"

const char *const sealed_snp_roots[SEALED_SNP_TEST] = {
	[SEALED_SNP_MILAN] =
		"9f056bee44377e29308cb5ffa895bdfb62d18881fa6bed8d6f075b0204089cb9",
	[SEALED_SNP_GENOA] =
		"429a69c9422aa258ee4d8db5fcda9c6470ef15f8cd5a9cebd6cbc7d90b863831",
	[SEALED_SNP_TURIN] =
		"4f125410563a2ab9a50356f9243f6fe0b6f73de98603f53f90339c70e9d7ad08",
};
