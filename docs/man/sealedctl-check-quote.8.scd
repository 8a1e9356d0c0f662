sealedctl-check-quote(8)

# NAME

sealedctl-check-quote - check a quote, on any machine

# SYNOPSIS

*sealedctl check-quote* [_FILE_] *--anchor-pubkey* _FILE_ *--nonce* _HEX_ [_OPTION_]...

# DESCRIPTION

Checks a line from *sealedctl-quote*(8), in _FILE_ or on standard input, and prints
what it says: *uuid*, *anchored_seq*, *writer_epoch*, *root*, *nonce*, *platform*,
*enclave_version*, *mrenclave* and *mrsigner*. It needs no privilege, disk or network.

A good quote shows that this was the volume's last commit at some instant after the
nonce was drawn. It says nothing of who wrote the data.

# OPTIONS

*--anchor-pubkey* _FILE_
	*enclave.pub* from *sealed-anchord*'s state folder, or for real SEV-SNP
	hardware *hardware.pub*, with its first line. Get it from the anchor's
	operator, not from the guest.

*--nonce* _HEX_
	The nonce that you drew.

*--uuid* _UUID_
	Refuse a quote of any other volume.

*--allow-development-platform*
	Accept a quote from a monitor that no hardware vouches for. Its
	*platform* is *development*, where real hardware's is *sev-snp*.

*--json*
	Print JSON.

# EXIT STATUS

[[ 0
:< The quote is good.
|  1
:  Bad arguments, or the file is not a quote.
|  2
:  It is from a development platform, which was not allowed.
|  4
:  It is of another volume.
|  6
:  It is for another nonce, and so may be old.
|  9
:  It is not authentic, or claims real hardware under another key.
|  11
:  It is of a later version or platform.

# SEE ALSO

*sealedctl*(8), *sealedctl-quote*(8), *sealed-enclaved*(8)
