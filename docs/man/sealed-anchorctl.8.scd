sealed-anchorctl(8)

# NAME

sealed-anchorctl - look into sealed-anchord, and issue grants

# SYNOPSIS

*sealed-anchorctl* [*--state* _DIR_] [*--json*] *list*|*show* _UUID_|*log* [_UUID_]|*health*

*sealed-anchorctl* [*--state* _DIR_] *grant* *restore*|*retire* _UUID_ [*--admin-key* _FILE_] [*--epoch* _N_]

# DESCRIPTION

It asks the running *sealed-anchord*(8), on the same machine, as root or as the
daemon's user. It changes nothing, and prints no volume's key.

# COMMANDS

*list*, *show* _UUID_
	Every volume, or one. The JSON keys are *uuid*, *state* (*active*,
	*retired* or *damaged*), *route* (*direct* or *enclave*), *writer_epoch*,
	*anchored_seq*, *position*, *root*, *last_call* and *changes*.

*log* [_UUID_]
	The audit log, oldest first: every enroll, restore and retire, and each
	volume's last 1024 acquires. The JSON keys are *time*, *event*, *uuid*,
	*route*, *peer*, the four of the register, and *before*, which has the
	register that was replaced or is null.

*health*
	Reads from the store, and fails if that or the last write did. The JSON
	keys are *state* (*ok* or *failing*), *state_reason*, *version*, *store*,
	*volumes*, *max_volumes*, *connections*, *commits*, *store_syncs* and
	*store_errors*, and with a TPM *tpm_counter* and *tpm_increments*.

*grant* *restore*|*retire* _UUID_
	Prints one line that permits that call, for that volume, once. Save it
	as a file for *sealedctl*'s *--admin-key*, and keep it secret until it is
	used. Opening the volume for writing cancels it; time does not.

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

*--help*, *--version*
	Print that and exit.

# EXIT STATUS

0 success, 1 bad arguments, 2 wrong key or no permission, 3 out of memory,
8 the daemon or its store does not answer, 10 not enrolled or retired.

# EXAMPLE

```
(umask 077; sealed-anchorctl grant restore "$uuid" >restore.grant)
```

# SEE ALSO

*sealed-anchord*(8), *sealedctl*(8)
