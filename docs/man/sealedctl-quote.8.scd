sealedctl-quote(8)

# NAME

sealedctl-quote - have the enclave sign what a volume has committed

# SYNOPSIS

*sealedctl quote* _NAME_ *--nonce* _HEX_

*sealedctl quote* *--uuid* _UUID_ *--anchor* _ADDRESS_ *--nonce* _HEX_

# DESCRIPTION

Prints one line, in which the sealing enclave has signed the volume's id, its last
anchored sequence number and root, and the nonce. Give the line to
*sealedctl-check-quote*(8) on any machine.

The volume must commit through *sealed-enclaved*(8). The second form needs no open
volume. Neither needs the volume's key, nor commits: run *sealedctl commit* first
to include recent writes.

# OPTIONS

*--nonce* _HEX_
	1 to 64 bytes that the verifier has just drawn, such as the output of
	*openssl rand -hex 16*.

# EXIT STATUS

As *sealedctl*(8). 8 if the enclave or its anchor does not answer, 9 for a volume
or an address of the direct route, and 10 for an unknown or retired volume.

# SEE ALSO

*sealedctl*(8), *sealedctl-check-quote*(8), *sealed-enclaved*(8)
