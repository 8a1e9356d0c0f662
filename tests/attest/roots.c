// SPDX-License-Identifier: GPL-2.0-or-later
/* In place of AMD's: the P-384 keys whose scalars are 1, 2 and 3. */
#include "userspace/anchor/attest/certificates.h"

const char *const sealed_snp_roots[SEALED_SNP_TEST] = {
	"29f8fe74f38c49d49810cec736a26732a30bff2e64827b709a1c63340d4f7181",
	"e04caab525cff38094dc994b28e8873b81fc5c8d1f4ce89413ff8fb31670fa82",
	"86d5eff39312850996dac2e1bc3297a9fe58aa656947f3c35348e50e6a59ba08",
};
