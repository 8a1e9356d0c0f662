sealed-anchorctl(8)

# NAME

sealed-anchorctl - look into sealed-anchord, issue grants, and back it up

# SYNOPSIS

*sealed-anchorctl* [*--state* _DIR_] [*--json*] *list*|*show* _UUID_|*log* [_UUID_]|*tokens*|*health*

*sealed-anchorctl* [*--state* _DIR_] *grant* *restore*|*retire* _UUID_ [*--admin-key* _FILE_] [*--epoch* _N_] [*--valid-for* _SECONDS_]

*sealed-anchorctl* [*--state* _DIR_] *rotate-admin* _NEW.pub_|*repair* _UUID_|*salvage*|*backup* _NEW-DIR_|*accept-older*

# DESCRIPTION

It runs on the machine of *sealed-anchord*(8), as root or as the daemon's user.
It prints no volume's key.

# COMMANDS

*list*, *show* _UUID_
	Every volume, or one. The JSON keys are *uuid*, *state* (*active*,
	*retired* or *damaged*), *route* (*direct* or *enclave*), *writer_epoch*,
	*anchored_seq*, *position*, *root*, *last_call*, *changes* and *parcels*
	(the blocks that its last commit carried), and
	*token* if a named one enrolled it.

*log* [_UUID_]
	The audit log, oldest first: every enroll, restore and retire, and each
	volume's acquires and rekeys, up to 1024 of either.
	The JSON keys are *time*, *event*, *uuid*,
	*route*, *peer*, the four of the register, and *before*, which has the
	register that was replaced or is null.

*tokens*
	Each named enroll token. The JSON keys are *token*, which is its name,
	*volumes* and *quota*.

*health*
	Reads from the store, and fails if that or the last write did, or if
	anything is damaged. The JSON keys are
	*state* (*ok* or *failing*), *state_reason*, *version*, *store*,
	*volumes*, *max_volumes*, *connections*, *commits*, *carried_commits*,
	*store_syncs*, *store_errors* and *damaged_records*, and with a TPM *tpm_counter* and *tpm_increments*.

*grant* *restore*|*retire* _UUID_
	Prints one line that permits that call, for that volume, once. Save it
	as a file for *sealedctl*'s *--admin-key*, and keep it secret until it is
	used. Opening the volume for writing cancels it. Time does so only with
	*--valid-for*.

*rotate-admin* _NEW.pub_
	Makes this P-256 public key, in PEM, the admin's. The old key and its
	grants stop working. If it fails, either key may be in force: repeat it.

*repair* _UUID_
	Replaces a damaged record with one that only a restore or retire accepts.

*salvage*
	Rebuilds a SQLite store that has damaged pages, and keeps the old file as
	*damaged.db*. Stop the daemon first.

*backup* _NEW-DIR_
	Copies the keys, but for *admin.key*, and a SQLite store, while the daemon
	runs or not. etcd's records need *etcdctl snapshot save*. The TPM store
	has no backup.

*accept-older*
	Lets the next start use a store that was put back, or another etcd
	cluster. Disks as old as that store then pass, until each volume is
	restored. Stop the daemon first.

*check-report* _FILE_
	Judges an SEV-SNP attestation report: see *sealed-anchorctl-check-report*(8).

# OPTIONS

*--state* _DIR_
	The daemon's state folder (*/var/lib/sealed-anchord*).

*--json*
	Print JSON.

*--admin-key* _FILE_
	Sign with this key, in place of _DIR_*/admin.key*.

*--epoch* _N_
	Grant at this writer epoch without asking the daemon, as on a machine
	that has only the admin key. It is 0 for a volume that is moving in.

*--valid-for* _SECONDS_
	The grant ends after so long, at most 366 days, and fits this anchor only.
	An enclave denies such a grant, and so does software that predates it.

*--anchor-pubkey* _FILE_
	The anchor that *--valid-for* names, in place of _DIR_*/anchor.pub*.

*--help*, *--version*
	Print that and exit.

# EXIT STATUS

0 success, 1 bad arguments, 2 wrong key or no permission, 3 out of memory,
5 the daemon is running and must not be,
8 the daemon or its store does not answer, 10 not enrolled or retired.

# EXAMPLE

```
(umask 077; sealed-anchorctl grant restore "$uuid" --valid-for 3600 >restore.grant)
```

# SEE ALSO

*sealed-anchord*(8), *sealedctl*(8)
