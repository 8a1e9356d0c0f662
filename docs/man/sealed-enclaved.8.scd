sealed-enclaved(8)

# NAME

sealed-enclaved - commit dm-sealed volumes through an enclave

# SYNOPSIS

*sealed-enclaved* *--listen* _ADDRESS_ *--anchor* _ADDRESS_ [*--images* _DIR_]

# DESCRIPTION

Runs the sealing enclave in a guest that was booted under *monitor.bin* and has
loaded *esgx.ko*. Volumes use it as their anchor. The enclave checks each commit,
seals the volume's record, and stores that at *sealed-anchord*(8) with a
credential that the guest never sees. It also signs quotes; see
*sealedctl-quote*(8).

At start it attests the monitor and the enclave to *sealed-anchord*, and gets their
keys. It attests again when that daemon's token, admin key or *enclave.trust* has
changed. While that daemon does not answer, requests are told to try again, so
flushes wait. It keeps no state, and may be restarted under open volumes.

It runs in the foreground, logs to standard error, and ends on SIGTERM or SIGINT.
It is in the path of every flush: it locks its memory, and marks itself an I/O
flusher. Do not send its log to a volume that it serves. It handles one request
at a time.

The guest's kernel can still commit what it likes. It cannot rewrite the history
of commits, or reach the counter.

# OPTIONS

An _ADDRESS_ is *unix:*_PATH_, *tcp:*_HOST_*:*_PORT_ or *vsock:*_CID_*:*_PORT_.

*--listen* _ADDRESS_
	Where volumes reach the enclave. May be repeated.

*--anchor* _ADDRESS_[,_ADDRESS_]...
	Where *sealed-anchord* listens. Each address has 5 seconds to answer
	before the next is tried.

*--images* _DIR_
	The folder of *platform.esgx* and *sealer.esgx*. The default is
	*../lib/dm-sealed*, seen from the program's own folder.

*-V*, *--version*
	Print the version.

*-?*, *--help*
	List the options.

# EXIT STATUS

0 after a signal. 2 if the anchor refuses the monitor or the enclave at start; the
message gives the cause and the cure. 1 for any other failure.

# FILES

_/dev/sgx_enclave_, _/dev/sgx_provision_
	The driver's devices. It needs both.

_/sys/kernel/config/tsm/report_
	On SEV-SNP, where it gets the secure processor's reports. Load
	*sev-guest*, and let it write there; the systemd unit does both.

_enclave.trust_
	In *sealed-anchord*'s state folder: the signer, the lowest version and
	the monitors that it accepts. The first start copies it from beside the
	images.

# NOTES

On SVM no hardware vouches for the monitor: whoever can read *monitor.bin* can pose as it.
So *sealed-anchord* needs *--allow-development-platform*. For SEV-SNP, see
_attestation.md_ in the documentation.

Records are sealed to the key that signed the enclave. An upgrade must be built
with the same key, or it opens no volume.

# EXAMPLE

```
sealed-enclaved --listen unix:/run/enclave.sock --anchor tcp:192.0.2.1:7400 &
sealedctl format /dev/nvme0n1 --key-file key \\
    --anchor unix:/run/enclave.sock --anchor-pubkey enclave.pub
```

# SEE ALSO

*sealed-anchord*(8), *sealedctl*(8), *sealedctl-quote*(8), and _enclave.md_ in the
documentation.
