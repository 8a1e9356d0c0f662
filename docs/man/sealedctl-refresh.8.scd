sealedctl-refresh(8)

# NAME

sealedctl-refresh - reload an open volume's addresses and options

# SYNOPSIS

*sealedctl refresh* _NAME_ [*--anchor* _ADDRESS_] [_OPTION_...]

# DESCRIPTION

Gives a mapping the addresses and options that *sealedctl open* would give it now, from
the command line and its line in _/etc/sealedtab_. Host names are resolved again, and TCP
uses the caller's network namespace from then on. It needs no key, commits nothing, and
works while flushes wait for the anchor.

With no address from either, the mapping keeps its own. *An option that is in neither is
dropped*, with a message. *--cache-mb*, *--queue-mb*, *--readonly* and the sector size stay
as they were at open.

It first asks the anchor, and changes nothing unless that signs with the volume's pinned
key and has this mapping as its writer. An anchor that the volume has left, or a stale copy
of its own, would fence it.

# OPTIONS

Those of *sealedctl open* for the table, and:

*--wait* _SECONDS_
	How long to wait for the anchor to answer.

*--force*
	Do not ask it, as when you change an option during an outage.

# EXIT STATUS

As *sealedctl*(8). 8 if the anchor is unreachable, and 5, 9 or 10 if it is not this
mapping's.

# SEE ALSO

*sealedctl*(8), *sealedtab*(5), *sealedctl-move-anchor*(8)
