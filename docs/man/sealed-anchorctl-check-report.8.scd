sealed-anchorctl-check-report(8)

# NAME

sealed-anchorctl-check-report - judge an SEV-SNP attestation report, on any machine

# SYNOPSIS

*sealed-anchorctl check-report* _FILE_ *--certificates* _DIR_ *--min-tcb* _TCB_ *--measurement* _HEX_ *--report-data* _HEX_ [_OPTION_]...

# DESCRIPTION

_FILE_, or standard input if it is *-*, has a report of version 2 to 5 from a Milan, Genoa
or Turin processor: 1184 bytes, raw or in hexadecimal. The command needs no daemon,
privilege or network.

It prints *verdict*, which is *ok* or names the first check that failed. Of an authentic
report it also prints *signer* (*vcek* or *vlek*), *tcb*, *vmpl*, *policy*, *measurement*,
*report_data*, *host_data* and *chip_id*. Leave out *--min-tcb*, *--measurement* or
*--report-data* and that check fails, so a run with none of them only describes.

It reads no revocation list.

# OPTIONS

*--certificates* _DIR_
	The files in _DIR_ that end in *.pem*, *.der*, *.crt* or *.cer* are read.
	It needs the family's ARK, its ASK or ASVK, and the chip's VCEK or the
	cloud's VLEK. The keys of AMD's roots are built in, so these files may
	come from anyone.

*--min-tcb* _FAMILY_*:*_PART_*=*_LEVEL_[*,*...]
	The lowest patch levels, once for each family that you accept: *milan*,
	*genoa*, *turin*, or *test* for any root that is not AMD's. The parts are
	*bootloader*, *tee*, *snp*, *microcode* and Turin's *fmc*. One that is left
	out may have any level. They are compared with *tcb*, which has the lowest
	of the report's launch, committed, current and reported levels.

*--measurement* _HEX_
	A launch measurement to accept, 48 bytes. Up to 32 may be given.

*--report-data* _HEX_
	The 64 bytes that the guest was to put in the report. Draw them at random,
	or an old report will pass.

*--date* _YYYY-MM-DD_
	Judge the certificates as at the start of this day, in UTC.

*--allow-development-platform*
	Accept a root that is not AMD's.

*--json*
	Print JSON.

# EXIT STATUS

[[ 0
:< *ok*
|  1
:  Bad arguments, or a file is no report or certificate.
|  2
:  Authentic, but refused: *development*, *debug*, *migration*, *vmpl*, *old-tcb* or *measurement*.
|  6
:  *report-data*: it may be old.
|  9
:  Not authentic: *no-certificate*, *broken-chain*, *expired*, *uncertified-tcb* or *false-signature*.
|  11
:  *unsupported*

# SEE ALSO

*sealed-anchorctl*(8), *sealed-anchord*(8)
