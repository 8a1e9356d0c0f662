sealedctl(8)

# NAME

sealedctl - manage dm-sealed volumes

# SYNOPSIS

*sealedctl* _COMMAND_ [_OPTION_...] [_OPERAND_...]

# DESCRIPTION

A dm-sealed volume is an encrypted disk that notices when it is changed or rolled back.
Each flush is a commit, which an anchor, *sealed-anchord*(8), records.

_DEVICE_ is a block device, an image file, or a name in *sealedtab*(5) if no file has
that name. _NAME_ is a mapping under _/dev/mapper_. Only the commands that take a _NAME_,
and *table*, need root and the kernel module.

Any command can be interrupted and run again. If the first run had finished, *format*,
*open*, *import* and *clone* then exit 5, and *close* exits 4.

# COMMANDS

## Creating and mapping

*format* _DEVICE_
	Creates a volume and enrolls it. Prints its id, which every later command needs,
	and its sizes. Needs *--anchor* and *--anchor-pubkey*. Refuses a disk with any
	signature unless *--force* is given, and an enrolled id even then.

*provision* [_DEVICE_] _NAME_ *--* _COMMAND_...
	For every boot of an unattended machine. Formats only if the anchor has never
	seen *--uuid*, and opens. Only if the volume was never written, runs _COMMAND_ as
	*atomic* does; if that fails, the volume is closed and is still new. Runs for one
	disk take turns. With *--ephemeral* it opens, runs _COMMAND_ every time, and closes
	again if that fails.

*open* [_DEVICE_] _NAME_
	Checks the volume against its anchor and maps it. Unless *--readonly* is given,
	this fences every other copy, and refuses a read-only disk.

*open --ephemeral* _DEVICE_ _NAME_
	Maps a new, empty volume under a key that the kernel draws. It needs no *format*
	and no anchor, and *is gone at close*. Flushes return at once, and no write fails for want of
	spare. It marks a blank disk as its own, and refuses one with any other signature, a
	persistent volume's included. *status*, *close*, *commit*, *resize*, *scrub* and
	*defrag* work on it. It may be used for swap.

*close* _NAME_
	Commits and removes the mapping. If the anchor is out of reach, or the volume is
	waiting for its disk, the mapping stays.

*table* _DEVICE_
	Prints the line for *dmsetup create*, and leaves the key in the session keyring
	for 15 minutes. An image file gets a loop device, which stays until
	*losetup -d*. With *--readonly*, give *dmsetup* that option too.

*resize* _NAME_
	Grows the volume to fill its disk, and applies *--spare* and *--on-spare-full*.
	Needs no key, and works while mounted. A volume cannot shrink.

*upgrade* _DEVICE_|_NAME_
	Gives a volume the features that it lacks, in one commit. *twins* are second copies of
	its journal and inner nodes; with them it also commits repairs and the cleaner's moves by
	itself. With *carry*, the anchor takes the blocks of a small flush along with its commit.
	*Releases before 0.3 cannot open it afterwards*, unless *--compat* names them. An open volume needs no key,
	and may be mounted. A closed one is opened for writing, which fences every other copy.
	*status*, *verify* and *dump* with a key show *volume_features*.

*defrag* _NAME_
	Commits, then puts the blocks of an open volume back in order, even with *--no-cleaner*.
	Needs no key, and works while mounted. It makes commits of its own, but never of writes
	that nobody has flushed: it says so, and waits for the flush. SIGINT or SIGTERM stops it,
	and what has been moved stays. If one is running already, this follows it. It turns no
	feature on.

## Inspecting

*status* _NAME_
	Shows the state and the counters. It never waits for the disk or the anchor, and
	exits 0 in every state. *scattered_bytes* is about how much data is out of order, and
	*moved_blocks* what the cleaner has moved since the volume was opened.

*dump* _DEVICE_
	Shows the header, which is the host's word unless *--key-file* is given. With a
	key it also shows the newest commit on the disk, anchored or not, with its
	*volume_features* and *sector_size*. For an ephemeral volume's disk it shows only
	*ephemeral* and the label. *rekeying* and *next_anchor_pubkey* tell of a change
	that has not ended.

*verify* _DEVICE_
	Checks every block of a closed volume. Prints *bad_range:* _OFFSET_+_LENGTH_, in
	bytes of the volume, for each bad range. With *--json* it lists the first 10000.
	What is bad is counted as data or metadata, and as damaged or unreadable. It changes
	nothing, and exits 7 for any bad block, even one that costs no data.

*scrub* _NAME_
	The same for an open volume, listing the first 128 ranges. It also replaces bad
	metadata and takes back leaked space, and still exits 7. The repairs commit at once if
	all else is committed, and otherwise with the next flush. SIGINT or SIGTERM stops it.
	If one is running already, this follows it.

## Committing

*commit* _NAME_
	Commits what has reached the volume. It does not sync filesystems.

*atomic* _NAME_ *--* _COMMAND_...
	Syncs and commits, runs _COMMAND_, then syncs and commits once. *Meanwhile no
	program's fsync on the volume is durable.* If _COMMAND_ fails or *sealedctl* is
	killed, the volume fails all I/O; unmount, close and reopen it, and it is as it
	was before.

*backup* _NAME_ *--* _COMMAND_...
	Freezes the filesystems on the volume, commits, and holds every write to the disk while _COMMAND_ takes a
	snapshot of it. Then prints the snapshot's evidence, one line. _COMMAND_'s output
	goes to standard error, and it must not write to the volume. Keep the evidence
	where the host cannot swap it for an older line.

	XFS directly on the volume is thawed as _COMMAND_ starts, and any other filesystem
	when it ends. A process called *sealed-thaw* does both, even if *sealedctl*, its process
	group or its control group is killed; if that one is killed too, use *fsfreeze*(8). A
	filesystem that was frozen already stays so. One that is mounted only in another
	namespace, or that holds the file of standard error, is synced but not frozen, with a warning.

	To snapshot several volumes at one moment, nest them. While another volume is held
	or is *waiting*, *atomic* and *backup* sync only what is stacked on
	_NAME_. That misses a btrfs that is mounted only in another namespace, and a loop
	device whose file was deleted.

## Copying and recovering

*evidence* _DEVICE_
	Checks that a closed volume, or a copy of its disk, is the anchor's latest state and
	that all its data is whole. Then prints its evidence, as *backup* does. It fences nobody.
	After a crash it may exit 5, since the anchor holds blocks that the disk lacks: open
	the volume for writing once.

*export* _DEVICE_ _FILE_
	Writes the plain image to a file, a block device, or *-*. A file is sparse, and
	is called _FILE_.partial until it is whole.

*import* _FILE_ _DEVICE_
	Fills a never written volume from a file, an unmounted block device, or *-*, in
	one commit. Blocks of zeros become holes. Refuses an encrypted container, and a
	compressed image or one in a format such as qcow2. A partition table, or a filesystem
	that cannot mount on 4096-byte sectors, needs *--sector-size 512*, here or at *format*.

*clone* _SOURCE_ _TARGET_
	Copies a closed volume or a snapshot to a new id and a new volume key, and prints
	the id. _TARGET_ must exist. The source is not fenced. The copy has one key slot, and
	the source's label and sector size unless others are given. A rerun copies
	everything again.

*restore* _DEVICE_
	Verifies all data, then makes this image the volume's latest state and fences
	all others. Needs *--admin-key*, and *--expect* or *--accept-unanchored*. Prints
	the evidence of the state that it is about to replace. With a new *--anchor* and
	*--anchor-pubkey*, it moves the volume there. The image keeps its own key slots,
	even those that were removed since.

*retire*
	Ends *--uuid* for good. Needs *--admin-key* and no disk. Images stay readable
	with their key and evidence.

## Keys

These work while the volume is open. They leave the volume key as it is, so an old header
still opens with its old key: after a leak, use *sealedctl-rekey*(8). To remove every key, see
*sealedctl-erase*(8).

*add-key* _DEVICE_
	Adds a key, in the first free slot or in *--key-slot*.

*change-key* _DEVICE_
	Replaces the key that you give, in every slot that has it. The new key keeps an
	Argon2id slot's costs, unless *--pbkdf-memory* is given.

*remove-key* _DEVICE_
	Removes the key that you give from every slot, or empties *--key-slot* alone. It
	never removes the last key.

*repair* _DEVICE_
	Writes both copies of the header again, from the good one, and the signature for
	blkid. See *OTHER TOOLS*.

## Changing the anchor

See *sealedctl-move-anchor*(8), *sealedctl-rescue*(8) and *sealedctl-refresh*(8).

## Attestation

See *sealedctl-quote*(8) and *sealedctl-check-quote*(8).

# OPTIONS

*sealedctl* _COMMAND_ *--help* lists those that a command takes. A _SIZE_ is in bytes, or
has a suffix in either case: 10G and 10GiB count in 1024s, 10GB in 1000s. *--spare* and
the rates refuse a bare number from 1 to 4095. _SECONDS_ may be a time span such as 5min.
Each _FILE_ of keys or evidence is read once, before the disk changes, and may be a pipe.

## For every command

*--uuid* _UUID_
	The volume's id. Any other disk or mapping is refused. Needed wherever the anchor
	is asked, since a host can swap disks; only *format* may draw one.

*--anchor* _ADDRESS_
	unix:_PATH_, tcp:_HOST_:_PORT_ or vsock:_CID_:_PORT_, or up to 16 with commas, in any
	order. Every address of a _HOST_ is tried. A mapping keeps the addresses that names
	had when it was opened, 16 at most.

*-d*, *--key-file* _FILE_
	Up to 8 MiB, of which every byte counts; *-* is standard input. Without this, a
	passphrase of up to 512 bytes is asked for at the terminal, or read from standard
	input up to the first newline. A new one is refused if that input is not text, or
	if another line follows which is neither a repeat nor _COMMAND_'s to read.

	A Unix socket is connected to and read to its end, as in *crypttab*(5): the client's
	address is NUL, a random number, */cryptsetup/* and the volume's name. Written as
	*unix:*_PATH_, it need not exist yet.

	*credential:*_NAME_ is the calling service's credential of that name, or else
	_/etc/credstore.encrypted/NAME_, which *systemd-creds*(1) decrypts.

*--key-command* _COMMAND_
	The key is all that this prints, a final newline included. It runs in _/bin/sh_, with no
	standard input and the volume's name in *SEALED\_NAME*. If it fails or prints
	nothing, there is no key, and *sealedctl* exits 2.

*--keyfile-offset* _SIZE_, *--keyfile-size* _SIZE_
	The part of the file or the output that is the key.

*--ask-password*
	Asks for passphrases through *systemd-ask-password*(1). A new one is asked for
	twice, and again after a mismatch.

*--tries* _N_, *--timeout* _SECONDS_
	How often to ask for a passphrase, by default 3 times, and how long to wait for
	each, by default for ever. 0 means no limit.

*-q*, *--batch-mode*
	Asks for no confirmation and shows no progress. Neither happens without a terminal.

*--sealedtab* _FILE_
	Looks names up here instead of in _/etc/sealedtab_.

*-v*, *--verbose*
	Shows the logs of the engine and of libdevmapper.

*-h*, *--help*, *-V*, *--version*

## For new volumes and keys

*--anchor-pubkey* _FILE_
	The anchor's _anchor.pub_, or _enclave.pub_ for a volume that goes through
	*sealed-enclaved*(8). It is pinned in the header. *clone* and *restore* default to
	the pinned key, and *retire* to the _anchor.pub_ beside the admin key.

*--enroll-token* _FILE_
	For an anchor that demands one.

*--spare* _SIZE_|_PERCENT_%|*default*
	How much committed data one transaction can always overwrite. The default is the
	volume's own size, capped at 16 GiB or 5% of the disk, whichever is more. With
	100% every transaction fits. An ephemeral volume's default is 10%.

*--sector-size* *512*|*4096*
	The smallest unit of I/O: 4096 by default. The volume remembers it, and *status* shows it.
	A write of part of a 4096-byte block first reads that block. For *format*, *provision*,
	*clone*, *import* and *open --ephemeral*. Releases before 0.3 cannot open a volume with 512.

*--on-spare-full* *auto*|*fail*|*commit*
	What a write does past the spare. With *fail* it gets ENOSPC, and with *commit* it
	forces a commit that nobody asked for. *auto* commits while a filesystem or a
	stacked device holds the volume, and otherwise fails. Nothing commits early inside
	*atomic*. *format* defaults to *auto*, and *clone* to its source's.

*--compat* _RELEASE_
	Leaves out the features that _RELEASE_ lacks, so that its tools and module can open the
	volume. *0.3* leaves out nothing, *0.2* leaves out *carry*, and *0.1* also *twins*. A full
	version, such as *0.3.1*, means the same as its first two numbers. Without this,
	*format*, *provision*, *clone* and *upgrade* turn on *twins* and *carry*. *import* keeps those of the volume that it fills.

*--label* _TEXT_
	Up to 63 bytes, or 47 for an ephemeral volume's disk, stored in clear.

*--pbkdf-memory* _KIB_
	Argon2id's memory, from 8M to 1G; 128M by default. Without it, a key file of 32
	bytes or more is taken to be random and gets no slow KDF. If the machine or the
	cgroup has less free than a slot needs, the command exits 3.

*-S*, *--key-slot* _0-7_
	The slot to fill, change or remove; otherwise the only one to try.

*--new-keyfile* _FILE_
	The key to add, or the key of a clone, which otherwise has its source's. It takes the
	same forms as *--key-file*.

*--new-uuid* _UUID_, *--new-anchor* _ADDRESS_
	A clone's id and anchor: by default a random one, and *--anchor*.

*--force*
	Goes on in spite of a signature on the disk to be written, or in the image to be
	imported.

*--dry-run*
	Changes nothing. *format* prints the sizes, with no key or anchor. *restore*
	verifies, and prints the evidence of the anchor's state.

## For mappings

*--ephemeral*
	See *open --ephemeral*. It takes *--spare*, *--sector-size* and *--label*, and refuses
	a key, an id, an anchor and *--readonly*.

*-r*, *--readonly*
	Writes nothing and fences nobody.

*--allow-discards*
	Passes discards on to the disk, which shows the host what is unused.

*--cache-mb* _N_, *--queue-mb* _N_
	Memory for tree nodes, and for pending tree updates.

*--anchor-timeout* _SECONDS_
	After an outage this long, flushes fail and the volume turns read-only. By default
	they wait for ever.

*--anchor-heartbeat* _SECONDS_
	How often to check for being fenced: 5 by default, and 0 for only at commits.

*--disk-timeout* _SECONDS_
	How long flushes bear with a disk that fails, before they fail too: 15 by default. The
	volume keeps trying. With 0, the first failed write makes it read-only. Also for
	*upgrade* _DEVICE_.

*--no-cleaner*
	Moves no block unasked. Random overwrites then scatter the volume, until a *defrag*.

*--cleaner-rate* _SIZE_
	The most that the cleaner moves in a second, unless writers are waiting for it. By default,
	and with 0, there is no limit.

*--panic-on-corruption*, *--restart-on-corruption*
	Stop the machine when a block is not authentic, even one that has a good twin.

*--abandon*
	Has *close* drop what is not committed. All I/O fails from then on, even if the
	volume is still mounted.

*--wait* _SECONDS_
	How long to wait for an absent anchor before exiting 8: by default 30 seconds for
	a commit, and one try otherwise.

	A key's socket, command or credential gets as long again, and is retried unless the
	command cannot be run (126 or 127). Each try then has from 5 to 120 seconds, and no terminal.

## For copying and recovering

*--expect* _EVIDENCE_
	The line that *backup* or *evidence* printed, or a file that holds it, comments allowed. It takes
	the place of the anchor and *--uuid* in *verify*, *export*, *clone*, *table* and
	*open --readonly*, and names the state for *restore*.

*--accept-unanchored*
	Has *restore* take the newest whole commit on the disk. Has *verify* and *export*
	ask no anchor, and take the newest commit whose journal is whole: with *--salvage*,
	that is the last resort for a damaged disk. Either way the host chooses the commit,
	so check the number that is printed. In the middle of a rekey it needs *--force*, since
	whoever has the old key can forge what it takes.

*--admin-key* _FILE_
	The anchor's _admin.key_, or a grant from *sealed-anchorctl*(8).

*--no-freeze*
	Has *backup* only sync. The image is then as after a crash.

*--salvage*
	Has *export* write zeros for bad blocks and list them. It then exits 7 and keeps
	the image.

*--size* _SIZE_
	Has *import* commit only an input of exactly this size. Without it, a pipe that
	breaks looks like the image's end.

*--rate* _SIZE_
	The most that *scrub* reads in a second: 200M by default, and 0 for no limit. For
	*defrag*, the most that it moves, with no limit by default.

## For output

*--json*
	The same fields as the text. A later release may add fields.

*--prometheus*
	Has *status* print metrics, whose names begin with *sealed\_*.

*--udev*
	Has *dump* print properties for udev.

# OTHER TOOLS

*blkid*(8) reports a volume as *crypto_LUKS* with the subsystem *dm-sealed*, its id, and its
label if that has at most 47 bytes. Tools that format a blank disk therefore spare it, and
*cryptsetup*(8) refuses it. A volume may lack this signature if an earlier release made it:
*verify* says so, and *repair* adds it.

An ephemeral volume's disk has the subsystem *dm-sealed-ephemeral*, and no id. *format* takes it
only with *--force*. To udev the two are *crypto_sealed* and *crypto_sealed_ephemeral*.

After *wipefs -a*, a volume is a blank disk to *sealedctl* too. Its key slots and data are
still there, and *repair* brings it back. To end a volume, see *sealedctl-erase*(8).

# EXIT STATUS

[[ 0
:[ Success
|  1
:  Bad arguments, or a failure with no code of its own
|  2
:  Wrong key, no key from a broker, or no permission
|  3
:  Out of memory
|  4
:  Wrong, unreadable or inactive device
|  5
:  Exists or busy
|  6
:  Rollback
|  7
:  Corruption, or unreadable blocks
|  8
:  The anchor is unreachable: try again
|  9
:  The anchor or the evidence is not authentic, or the anchor is behind the disk
|  10
:  Not enrolled, or retired
|  11
:  Unsupported format

A command that runs _COMMAND_ passes on its failure, with 126 or 127 if it could not be
run. *atomic* and *backup* exit 125 for a failure of their own.

# EXAMPLES

```
sealedctl format /dev/nvme1n1 --anchor $ANCHOR --anchor-pubkey anchor.pub
sealedctl open /dev/nvme1n1 data --anchor $ANCHOR --uuid $ID
mkfs.ext4 /dev/mapper/data

sealedctl backup data -- cp /dev/nvme1n1 /backup/data.img >data.evidence
sealedctl verify /backup/data.img --expect data.evidence
```

# SEE ALSO

*sealedtab*(5), *libsealed*(3), *sealed-anchord*(8), *sealed-anchorctl*(8), *dmsetup*(8)
