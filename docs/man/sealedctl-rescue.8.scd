sealedctl-rescue(8)

# NAME

sealedctl-rescue - give an open volume a new anchor, when its own is lost

# SYNOPSIS

*sealedctl rescue* _NAME_ *--new-anchor* _ADDRESS_ *--new-anchor-pubkey* _FILE_
*--new-admin-key* _FILE_ [*--dry-run*] [*--force*]

# DESCRIPTION

Enrolls an open volume at an anchor that does not know it, in the state that the volume
has in memory. Waiting flushes then complete, and nothing is lost. It reads only the
header, and needs the volume's key, which it takes from _/etc/sealedtab_ if it is not
given. Afterwards, change *anchor=* and *anchor-pubkey=* there.

*A host can fake the loss of an anchor.* So nothing runs this command by itself. Until the
old anchor has retired the volume, or its key and every copy of its state are destroyed,
G4 and G6 do not hold: with the old anchor, an older state opens, and a second copy
can write. If it comes back, run *sealedctl retire* against it.

It refuses a volume that is fenced, and one whose anchor answers. That guards only against
mistakes, since a host can keep a copy from learning that it is fenced. A volume that has
turned read-only after *anchor-timeout=* cannot be rescued: close it, and use
*sealedctl restore*.

If the command is interrupted, run it again, with the same anchor. If the machine crashes
first and the volume does not open, use *sealedctl restore* at the new anchor.

# OPTIONS

*--new-anchor* _ADDRESS_, *--new-anchor-pubkey* _FILE_, *--new-admin-key* _FILE_, *--dry-run*, *--wait* _SECONDS_
	As for *sealedctl-move-anchor*(8). The new anchor may have the old one's address
	and key, if its store is empty. One that has a repaired record of the volume will
	not do.

*--force*
	Do not ask the old anchor, and allow another anchor than an interrupted command was
	going to. That one must then be retired or destroyed as well. A volume in the state
	*fenced* is refused even so.

# EXIT STATUS

As *sealedctl*(8). 2 if the new anchor denies it, and 5 if it knows the volume, the old
one answers, or this copy is fenced.

# SEE ALSO

*sealedctl*(8), *sealedctl-move-anchor*(8), *sealed-anchorctl*(8)
