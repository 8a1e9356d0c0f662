sealedtab(5)

# NAME

sealedtab - the dm-sealed volumes of this machine

# DESCRIPTION

Each line of _/etc/sealedtab_ describes one volume, in the form of *crypttab*(5):

	_NAME_ _DEVICE_ _KEY-FILE_ _OPTIONS_

*sealedctl*(8) then takes _NAME_ wherever it takes a device. An option on the command
line wins over the file's.

_NAME_
	The mapping appears as _/dev/mapper/NAME_. Up to 127 letters, digits and
	*#+-.:=@\_*.

_DEVICE_
	A block device or an image file, or *UUID=*, *LABEL=*, *PARTUUID=* or
	*PARTLABEL=* for a link under _/dev/disk_.

_KEY-FILE_
	The path of a file or a socket, *unix:*_PATH_ or *credential:*_NAME_, as for *--key-file*.
	With *none* or *-* a passphrase is asked for, unless the line has *key-command=* or is
	ephemeral.

_OPTIONS_
	Up to 32, joined by commas.

Spaces or tabs separate the fields; write *\\040* for a space inside one. A field that
begins with *#* starts a comment. Blank lines, CRLF and a byte order mark are ignored.
The file is UTF-8, of at most 1 MiB and 4096 volumes. A bad line is reported with its
number, and stops only its own volume. Two lines with one name are both bad.

Keep the file where the host cannot change it, such as in a measured image: its ids and
keys are what tells the right disk and anchor from others.

# OPTIONS

Each means what the flag of that name means to *sealedctl*(8). An underscore may stand
for a dash. A time is seconds, or a span of *systemd.time*(7) such as *5min* or *1h30min*,
up to one day.

*uuid=*, *anchor=*
	Needed to open a persistent volume. Commas between the anchor's addresses are part of the
	value.

*anchor-pubkey=*, *enroll-token=*, *label=*, *spare=*, *on-spare-full=*, *pbkdf-memory=*, *compat=*, *sector-size=*
	For *format* and *provision*.

*readonly* (or *read-only*), *allow-discards* (or *discard*), *cache-mb=*, *queue-mb=*, *anchor-timeout=*, *anchor-heartbeat=*, *disk-timeout=*, *no-cleaner*, *cleaner-rate=*, *panic-on-corruption*, *restart-on-corruption*
	For the mapping.

*key-command=*
	A shell command that prints the key. Write *\\040* for a space, *\\054* for a comma and
	*\\042* for a quote, or use a script.

*key-slot=* (or *keyslot=*), *keyfile-offset=*, *keyfile-size=*
	The one slot to try, and the part of the key file that is the key.

*tries=*, *timeout=*
	How often to ask for a passphrase (3), and how long to wait for each. 0 is no
	limit.

*headless*
	Makes a line that would ask for a passphrase a bad one.

*wait=*
	How long to wait for the anchor, and for the key's broker, when opening.

These of *crypttab*(5) change nothing here, and are ignored: *\_netdev*, *auto*,
*defaults*, *fail*, *loud*, *luks*, *no-read-workqueue*, *no-write-workqueue*, *noearly*,
*quiet*, *same-cpu-crypt*, *submit-from-crypt-cpus*, *verify*, and any other *x-*... than
those below. The rest, such as *cipher=*, *plain* and *keyscript=*, make the line a bad one.

# EPHEMERAL VOLUMES

Each of these three makes a new volume at every open. The key file is *none* or
_/dev/urandom_. *spare=*, *sector-size=* and *label=* apply, and an option that names a key, an
id or an anchor makes the line a bad one. A disk with any signature but that of an
ephemeral volume is left alone, and the service fails.

*ephemeral*
	Only opens it.

*swap*
	The service also runs *mkswap*(8).

*tmp*, *tmp=*_TYPE_
	The service also runs *mkfs.*_TYPE_, by default for ext4.

Their services run before *sysinit.target* and need no network, so their lines in *fstab*(5)
go without *\_netdev*.

# AT BOOT

Under systemd each line becomes *sealed@*_NAME_*.service*. It opens a persistent volume once
the network is up and closes it before the network goes. Run *systemctl daemon-reload*
after a change, and give the volume's line in *fstab*(5) the option *\_netdev*. The root
filesystem cannot be such a volume.

The service has no command line to complete the line, so it needs *uuid=*, *anchor=* and
absolute paths. *dmesg* shows why a line got no service.

It waits up to a day for the anchor and for a broker, unless *wait=* says otherwise, and so do the
volume's mounts and the services that need them. Logins do not: *sealed-logins.timer*
allows them 30 seconds after the network starts.

For a passphrase, systemd's password agents ask. A new passphrase is asked for twice.
After a login, answer with *systemd-tty-ask-password-agent*; when the tries are used up,
start the mount again.

*x-mkfs=*_TYPE_
	Uses *sealedctl provision*: on the first boot it formats the disk and runs
	*mkfs.*_TYPE_. fsck and the mount wait for that. Needs *anchor-pubkey=*.

*x-systemd.device-timeout=*
	How long to wait for the disk (systemd's 90 seconds). 0 is no limit.

*nofail*
	The boot neither waits for the volume nor fails without it. Give it in *fstab*(5)
	too.

*noauto*
	Opens it only when its service or its mount is started.

# AT SHUTDOWN

From the start of a shutdown, *sealed-shutdown.service* lets each commit of any volume
wait 30 seconds for its anchor. A volume whose anchor stays away turns read-only, and its
waiting flushes fail. It keeps every flush that succeeded, as after a power cut. To wait
longer, set *Environment=ANCHOR\_TIMEOUT=*_SECONDS_ with *systemctl edit*.
*reboot --force* skips the service.

A volume that was opened by hand may be unmounted only after the network has gone, and
then loses what it has not flushed. Close it first, or give it a line here.

# EXAMPLE

```
data /dev/nvme1n1 /run/keys/data uuid=8b0f3c2e-5d41-4a7b-9c66-0e1f2a3b4c5d,anchor=tcp:a.example:7400,tcp:b.example:7400,anchor-pubkey=/etc/sealed/anchor.pub
swap /dev/nvme2n1 none swap
```

# SEE ALSO

*sealedctl*(8), *crypttab*(5)
