sealedctl-rekey(8)

# NAME

sealedctl-rekey - encrypt an open volume anew, under a new volume key

# SYNOPSIS

*sealedctl rekey* _NAME_ [*--key-file* _FILE_] [*--new-keyfile* _FILE_] [*--rate* _SIZE_]

# DESCRIPTION

Draws a new volume key, has the anchor accept only that one, and encrypts all data again
in the background, on the same disk and under the same id. The volume may be mounted.
Flushes wait for one request and one update of the header, and all that is written from
then on has the new key. The command shows progress and waits for the end. It also cures
a key that is worn out.

When it has ended, the old volume key opens no current state, with any header, and cannot
speak to the anchor. An anchor of release 0.2.0 or earlier makes it refuse before it writes.

*Only one key slot is kept*, from the start: that of the key which you give, with
*--new-keyfile* in its place if that is given. Add the others again with *add-key*, at any
time. If the key changes, see at once that _/etc/sealedtab_ gives the new one.

*After a leak, use --new-keyfile*, with a key that this volume has never had. Otherwise the
old passphrase or key file opens the new volume key too. And the host can put an old header
back, from which it yields the old volume key: whoever has that can then forge a volume and
its anchor.

Earlier backups keep the old key and their own slots. They can be verified, exported and
cloned, but not restored at this anchor. Whatever the host has copied stays readable to
whoever has the old key. Until the end, they can also read what is not yet converted, and forge any block.
The host can keep a header of that time, so *--accept-unanchored* takes one only with *--force*.

A block that is damaged, or stays unreadable for *disk-timeout=* while the rest of the disk
answers, reads as an error afterwards. So *scrub* first. If over 2% of the disk is unreadable,
the rekey waits until that part is back, written or discarded, and says so in the kernel's log.

Until the end, release 0.2.0 cannot open the volume.
Progress is committed as for *defrag*: while there are unflushed writes, it waits for a flush.

# INTERRUPTION

A rekey cannot be paused or undone. It goes on if the command ends, and after a crash it
resumes when the volume is next opened for writing. Run the same command again to follow it,
or to change its rate. If none is under way, that starts another.

A command that is killed in its first moments can leave flushes waiting, with *anchor_link*
as *detached* in *sealedctl status*. Run it again.

The header holds the old key, under the new, until this command or the next writable open
sees the end. *sealedctl dump* shows that as *rekeying*.

# OPTIONS

*--new-keyfile* _FILE_
	The key that is to open the volume from now on. *--pbkdf-memory* is as for
	*change-key*.

*--rate* _SIZE_
	At most so much a second. The default is no limit, or the rate of the rekey that is
	under way.

*--anchor-pubkey* _FILE_
	Refuse unless the header pins this key. Give it after a leak, since the old key is all
	that protects the pin.

*--json*
	Print *rekeyed_bytes* and *lost_bytes*, both since the volume was opened, as JSON.

# EXIT STATUS

As *sealedctl*(8). 11 if the anchor or the module is too old.

# SEE ALSO

*sealedctl*(8), *sealedctl-erase*(8), *sealedtab*(5)
