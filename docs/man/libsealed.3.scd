libsealed(3)

# NAME

libsealed - manage dm-sealed volumes from a program

# SYNOPSIS

```
#include <libsealed.h>

cc program.c $(pkg-config --cflags --libs libsealed)
```

# DESCRIPTION

libsealed does the work of *sealedctl*(8). A program makes a handle, gives it options and
a key, and makes calls. Between calls a handle holds no disk, lock or connection.

The library never prints, prompts or exits, and it asks for no confirmation. Only a failed
assertion, which is a bug in it, ends the process. It starts a child only to run a key's command or
to decrypt a credential, and waits for it. Calls may block. A handle is for one
thread at a time. Because of libdevmapper, a process makes one call that takes a _name_
at a time, and the library replaces that library's log function.

_device_ is a block device or an image file. _name_ is a mapping under _/dev/mapper_,
and needs root and the kernel module. *sealedtab*(5) is not read.

## The handle

*sealed\_handle\_new*(), *sealed\_handle\_free*(_handle_)
	The first returns NULL without memory. The second wipes the keys.

*sealed\_set\_option*(_handle_, _option_, _value_)
	Sets an option of *sealedctl*(8), named without its dashes, such as "anchor" or
	"spare". A flag's value is "", and NULL takes an option back. The value is checked
	and copied; a file that it names is read by each call that needs it. A call ignores
	the options that its command does not take. Those for output, prompts and
	sealedtab are not the library's.

*sealed\_set\_key*(_handle_, _key_, _size_, _flags_)
	Copies a key of 1 byte to 8 MiB, which wins over "key-file" and "key-command". NULL wipes it. With
	*SEALED\_KEY\_NEW* it is the key to add or change to, and wins over "new-keyfile".
	A key of 32 bytes or more is taken to be random, so give *SEALED\_KEY\_PASSPHRASE*
	for one that a person chose.

*sealed\_set\_log*(_handle_, _log_, _context_)
	_log_ gets the cause and cure of each failure as *SEALED\_MESSAGE\_ERROR*, and
	advice as *SEALED\_MESSAGE\_NOTICE*. The text is for people, names options as
	*sealedctl* does, and may change.

*sealed\_set\_progress*(_handle_, _progress_, _context_)
	_progress_ gets the position, the total and the data met so far, in bytes, starting
	at 0. Its calls take turns, but come from any thread. If it returns other than 0,
	the work ends with *-EINTR*.

With "key-command" or a credential, a call starts a program and waits for it, so SIGCHLD
must not be ignored.

A callback must not use the handle.

## Volumes

*sealed\_format*(_handle_, _device_, _uuid_)
	Creates and enrolls a volume, and writes its id to _uuid_, or "" with "dry-run".
	Needs "anchor", "anchor-pubkey" and a key. Keep the id where the host cannot change
	it, and set it as "uuid" for the calls that follow.

*sealed\_open*(_handle_, _device_, _name_)
	Checks the volume against its anchor and maps it. Needs "uuid", "anchor" and a key,
	or else "ephemeral" and none of those options.

*sealed\_commit*(_handle_, _name_)
	Commits what has reached the volume. It does not write back caches.

*sealed\_resize*(_handle_, _name_), *sealed\_close*(_handle_, _name_)
	As the commands of those names.

*sealed\_query*(_handle_, _name_, _field_, _context_)
	As *sealedctl status*: calls _field_ with each key and its value as text. A flag is
	"0" or "1". A later release may add keys.

*sealed\_check*(_handle_, _device_)
	As *sealedctl verify*: checks every block of a closed volume. Each bad range is a
	notice.

*sealed\_retire*(_handle_)
	Ends "uuid" for good. Needs "anchor" and "admin-key".

## Keys

*sealed\_add\_key*(_handle_, _device_), *sealed\_change\_key*(_handle_, _device_), *sealed\_remove\_key*(_handle_, _device_)
	As the commands of those names. The first returns the new key's slot. They leave
	the handle's keys as they were.

# RETURN VALUE

0, or a negative errno. These have a meaning of their own:

[[ *EINVAL*
:[ A bad or missing option
|  *ENOKEY*
:  No key was given
|  *EKEYREJECTED*
:  Wrong key
|  *EACCES*, *EROFS*
:  No permission, here or at the anchor; a read-only disk
|  *ENOMEM*
:  Too little memory for the key slot or the volume
|  *EMEDIUMTYPE*, *EREMCHG*
:  Not a volume; another volume than "uuid"
|  *ENODEV*, *ERANGE*, *ENXIO*
:  A missing or unfit disk; one that was cut short; a _name_ that is not open
|  *EBUSY*, *ENOLINK*
:  Exists or in use; fenced by another copy
|  *ESTALE*
:  Rollback
|  *EBADMSG*
:  Corruption
|  *EHOSTUNREACH*
:  The anchor is unreachable: try again
|  *EPROTO*, *ETIME*
:  The anchor is not authentic; it is behind the disk
|  *EUNATCH*, *EKEYREVOKED*
:  Not enrolled; retired
|  *EPROTONOSUPPORT*
:  Unsupported format

# VERSIONS

The calls above have the symbol version LIBSEALED\_0.1, and will keep working. Symbols of
LIBSEALED\_PRIVATE are for the *sealedctl* and the generator of the same build.

# EXAMPLES

_/usr/share/doc/libsealed-dev/examples/commit.c_ formats, opens, commits and closes.

# SEE ALSO

*sealedctl*(8), *sealed-anchord*(8)
