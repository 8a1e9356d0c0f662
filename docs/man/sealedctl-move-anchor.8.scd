sealedctl-move-anchor(8)

# NAME

sealedctl-move-anchor - retire a volume at its anchor, and enroll it at another

# SYNOPSIS

*sealedctl move-anchor* _NAME_|_DEVICE_ *--admin-key* _FILE_ *--new-anchor* _ADDRESS_
*--new-anchor-pubkey* _FILE_ *--new-admin-key* _FILE_ [*--dry-run*]

# DESCRIPTION

Moves a volume to an anchor that has never had it, with any store and by either route.
It may be mounted: reads and writes go on, and flushes wait for two requests and two
updates of the header. The old anchor has durably retired the volume before the new one
hears of it, so no guarantee lapses. *The volume can never return to the old anchor.*

It needs the volume's key, and takes that from _/etc/sealedtab_ if it is not given. A
closed volume also needs *--uuid* and *--anchor*, or its line. It reads the header, and
of a closed volume the journal.

Before it changes anything, it checks the key, that the new anchor signs with the given
public key and does not know the volume, and that each anchor accepts its admin key or
grant. It cannot see that the new anchor is at its limit on volumes, or that only this
process and not the kernel can reach it.

Afterwards, put the new address in *anchor=* in _/etc/sealedtab_, and the new public key
in the file of *anchor-pubkey=*. Other mappings of the volume, read-only ones too, are
fenced. Evidence of earlier backups stays good.

# INTERRUPTION

If the command fails midway or is killed, flushes wait, and *sealedctl status* shows
*anchor_link* as *detached*. After a crash of the machine, the volume may not open. In
both cases run the same command again, before you change _/etc/sealedtab_. An expired
grant may be replaced, and so may the new anchor's address.

The header names the new anchor's public key before the old one retires the volume, and
a rerun then refuses any other. *sealedctl dump* shows it as *next_anchor_pubkey*. If
that anchor is lost meanwhile, use *sealedctl rescue --force*, or for a closed volume
*sealedctl restore*.

# OPTIONS

*--admin-key* _FILE_
	The old anchor's _admin.key_, or a grant from *sealed-anchorctl grant retire* there.
	Opening the volume ends a grant.

*--new-anchor* _ADDRESS_
	As *--anchor*. An open volume will use it from the caller's network namespace.

*--new-anchor-pubkey* _FILE_
	The new anchor's _anchor.pub_, or its _enclave.pub_ for the enclave's route.

*--new-admin-key* _FILE_
	The new anchor's _admin.key_, or a grant from *sealed-anchorctl grant restore* there.

*--dry-run*
	Only make the checks.

*--wait* _SECONDS_
	How long to wait for each anchor to answer.

# EXIT STATUS

As *sealedctl*(8). 2 if an anchor denies it, 5 if the new one knows the volume or this
copy is fenced, 6 if a closed disk lacks the last commit, 9 for the wrong public key, and
10 if the volume was retired other than by this move.

# SEE ALSO

*sealedctl*(8), *sealedctl-rescue*(8), *sealedctl-refresh*(8), *sealed-anchorctl*(8)
