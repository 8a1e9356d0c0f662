sealedctl-erase(8)

# NAME

sealedctl-erase - remove every key slot of a volume

# SYNOPSIS

*sealedctl erase* _DEVICE_ [*--uuid* _UUID_] [*--force*]

# DESCRIPTION

Overwrites all key slots in both copies of the header, so that no key opens this disk
again. It needs no key and no anchor. At a terminal it asks first, unless *--batch-mode*
is given. If it is interrupted, run it again.

The id, the label and the encrypted data stay, and *format* still needs *--force*. A
mapping that is open works until it is closed.

*This does not bind the host.* It may have kept every header that was ever on the disk,
and a backup has one too. Whoever has such a header and one of its passphrases or key
files has the volume key. With that they can read every copy of the data, and open and
write the volume until its id is retired. To end a volume, also destroy every key that
a slot ever had, and run *sealedctl retire*.

# OPTIONS

*--uuid* _UUID_
	Refuse a disk with another id.

*--force*
	If neither copy of the header can be read, zero both and the signature, whatever
	their id. Also go on if the volume was wiped and the disk has another signature now.

# EXIT STATUS

As *sealedctl*(8). 4 for a disk that is not a volume or is another, and 5 where
*--force* is needed.

# SEE ALSO

*sealedctl*(8), *sealedctl-rekey*(8)
