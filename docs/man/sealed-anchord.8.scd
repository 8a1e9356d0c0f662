sealed-anchord(8)

# NAME

sealed-anchord - keep the latest commit of each dm-sealed volume

# SYNOPSIS

*sealed-anchord* *--listen* _ADDRESS_... *--state* _DIR_ [_OPTION_]...

# DESCRIPTION

Every flush of a sealed volume waits until *sealed-anchord* has stored its
commit, and a disk that is older than the stored commit does not open. Run it
where the volumes' host cannot put its state back: on another machine.

It stays in the foreground, logs to standard error, and needs neither root nor a
configuration file. It listens only once its store works. SIGTERM and SIGINT
end it; killing it loses nothing. SIGHUP makes it read the token files,
*enclave.trust* and etcd's certificates again. Under systemd it reports when it
is ready, and feeds the watchdog.

# OPTIONS

*--listen* _ADDRESS_
	Serve on *unix:*_PATH_, *tcp:*_HOST_*:*_PORT_ (IPv6 in brackets) or
	*vsock:*_CID_*:*_PORT_ (_CID_ may be *any*). Up to 16 may be given.

*--state* _DIR_
	Keep keys and records here. The first start makes the folder and its
	keys. Each daemon needs its own.

*--store* *sqlite*|*tpm2*[*:*_TCTI_]|*etcd:*_URL_[*,*_URL_]...
	*sqlite*, the default, trusts the state disk. *tpm2* refuses an older
	copy of _DIR_; _TCTI_ defaults to *device:/dev/tpmrm0*. *etcd* takes up
	to 9 endpoints, and lets several daemons share the volumes. A folder
	keeps the kind of store that it began with.

*--enroll-token* _FILE_
	Enroll a volume only for a client that has the same text: 16 to 4095
	bytes, not counting white space at either end. Make it random.

*--enroll-tokens* _FILE_
	Likewise for each of up to 256 lines of _NAME QUOTA TOKEN_, until _QUOTA_
	volumes that are not retired have that _NAME_. A name has up to 30
	letters, digits, dots, dashes and underscores. Lines that start with # are
	ignored. It can go together with *--enroll-token*, which has no quota and
	is the only token that an enclave accepts.

*--metrics* _ADDRESS_
	Serve Prometheus metrics at */metrics*, liveness at */healthz* and
	readiness at */readyz*, over HTTP with no authentication.

*--check-interval* _SECONDS_
	Read 256 of the store's records this often (5), to find damage and
	outages before a client does.

*--max-connections* _N_
	Keep at most _N_ connections (16384). An open volume uses one. At the
	limit, the quietest that has shown no volume's key is closed, or else the
	new one.

*--idle-timeout* _SECONDS_
	Close a connection that is idle for so long (300). Volumes reconnect.

*--max-volumes* _N_
	Refuse a new volume once there are _N_, retired ones included (1000000).

*--no-carry*
	Take no blocks with a commit. Otherwise the *sqlite* store keeps up to
	128 KiB of each volume's last commit, encrypted, so that an fsync waits for
	disk and anchor at once. Blocks that it has already are still handed back.

*--allow-development-platform*
	Provision a monitor on SVM or on emulated SEV-SNP, whose report proves
	nothing about its host.
	See *sealed-enclaved*(8).

*--etcd-prefix* _PREFIX_
	Begin every etcd key with this (*/dm-sealed/*).

*--etcd-cacert* _FILE_
	Verify etcd with this authority, in place of the system's.

*--etcd-cert* _FILE_, *--etcd-key* _FILE_
	Show etcd this client certificate. Both files are PEM.

*--help*, *--version*
	Print that and exit.

# FILES

In _DIR_:

*anchor.key*, *anchor.pub*
	The anchor's identity. *sealedctl format* pins the public half. A daemon
	that finds *anchor.key* joins that key's store and never makes one; until a
	first start has made the store, the key is called *unfinished.key*.

*anchor.sealed*
	With *tpm2*, in place of *anchor.key*: the same, sealed to the TPM.

*admin.key*, *admin.pub*
	The authority to restore and retire. The daemon needs only the public
	half, so *admin.key* can be moved somewhere safer. With *tpm2*, and with
	*etcd* after a rotation, the store holds the public half and *admin.pub*
	is a copy. A rotation renames the old key *former-admin.key*.

*enclave.pub*, *enclave.trust*
	For volumes that go through *sealed-enclaved*(8).

*hardware.pub*, *hardware.trust*, *certificates/*
	The same on real SEV-SNP hardware, and AMD's certificates. They rule out
	*--allow-development-platform*. SIGHUP reads the last two again. See
	_attestation.md_ in the documentation.

*exposed-tokens/*
	The hash of each *--enroll-token* that development platforms could get.
	With *hardware.trust*, those tokens are refused.

*anchor.db*, *tpm2.db*, *store*
	The records, audit log and carried blocks of the SQLite or TPM store, and
	which it is.

*anchor.db-wal*, *tpm2.db-wal*
	The last commits. Never move a database without its log.

*floor*
	The latest revision of SQLite or etcd that this daemon has seen.

*control.sock*
	For *sealed-anchorctl*(8).

*anchor.key*, *anchor.sealed*, *admin.key*, *anchor.db* and its log are secret.

# EXIT STATUS

0 after SIGTERM or SIGINT, and 1 if it cannot start. A store that fails later
does not end it: requests are told to try again.

# EXAMPLE

```
sealed-anchord --listen tcp:192.0.2.1:7400 --state /var/lib/sealed-anchord
```

# SEE ALSO

*sealed-anchorctl*(8), *sealedctl*(8), *sealed-enclaved*(8)
