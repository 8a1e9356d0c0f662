#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Each command that writes is stopped at each of its writes, and run again.
# shellcheck disable=SC2119 # helpers have optional arguments
# shellcheck disable=SC2317 # functions are passed by name

# shellcheck source=tests/tools/cli/helpers.bash
. "$BATS_TEST_DIRNAME/helpers.bash"

DISK_SIZE=16M

# Hundreds of runs: too many for the sanitizers.
sealedctl() {
	"$RELEASE_CTL" "$@"
}

# is_distinct FAULT CALL NEXT-CALL: it leaves a state that no other fault does.
is_distinct() {
	case $1 in
	*TEAR*) [[ $2 = write\ * && -z ${ONLY_KILLS:-} ]] ;;
	FAIL*) [[ $2 != asked && -z ${ONLY_KILLS:-} ]] ;;
	*) [[ $2 != flush || -z $3 ]] ;;
	esac
}

# survives PREPARE CHECK COMMAND: all three are functions, and COMMAND puts its
# arguments before sealedctl's. CHECK runs it again.
survives() {
	local prepare=$1 check=$2 command=$3 calls at code

	$prepare
	rm -f trace
	TRACE=trace $command interposed
	mapfile -t calls <trace
	[ ${#calls[@]} -ge 2 ]
	for ((at = 1; at <= ${#calls[@]}; at++)); do
		for fault in KILL_AT=$at "KILL_AT=$at TEAR=1" FAIL_AT=$at; do
			is_distinct "$fault" "${calls[at - 1]}" "${calls[at]:-}" || continue
			echo "$fault, of: ${calls[*]}"
			$prepare
			code=0
			(
				# shellcheck disable=SC2086,SC2163 # one or two settings
				export $fault
				$command interposed
			) >/dev/null 2>&1 || code=$?
			# Threads may batch their writes into fewer calls this time.
			[[ $code = 137 || $code -le 11 ]]
			$check
		done
	done
}

# again COMMAND: it succeeds, or finds that the first run had.
again() {
	"$1" sealedctl || [ $? = 5 ]
}

fresh_disk() {
	use_volume "$STATE"
	blank disk
}

restore_disk() {
	cp saved disk
}

@test "G5: format" {
	run_format() { "$@" format disk "${NEW[@]}" -q; }
	check() {
		again run_format
		sealedctl verify disk "${VOLUME[@]}"
		sealedctl dump disk --json | grep -q '"unfinished": false'
	}
	survives fresh_disk check run_format
}

@test "G5: format --force, with an id of its own drawing" {
	mkfs.ext4 -q disk
	cp disk saved
	run_format() { "$@" format disk "${NEW[@]:2}" --force; }
	check() {
		id=$(run_format sealedctl | awk '/^uuid:/ { print $2 }')
		sealedctl verify disk --uuid "$id" --anchor "$ANCHOR" -d key
	}
	ONLY_KILLS=1 survives restore_disk check run_format
}

@test "G3: import" {
	make_plain
	prepare() { fresh_disk && sealedctl format disk "${NEW[@]}" -q; }
	run_import() { "$@" import plain disk "${VOLUME[@]}"; }
	check() {
		sealedctl export disk exported "${VOLUME[@]}"
		[ "$(stat -c %b exported)" = 0 ] || is_plain exported
		again run_import
		holds_plain disk "${VOLUME[@]}"
	}
	survives prepare check run_import
}

@test "R19: upgrade" {
	prepare() {
		fresh_disk
		fill --compat 0.1
	}
	run_upgrade() { "$@" upgrade disk "${VOLUME[@]}"; }
	check() {
		holds_plain disk "${VOLUME[@]}"
		run_upgrade sealedctl
		sealedctl verify disk "${VOLUME[@]}" | grep -q '^volume_features: *twins,carry$'
		holds_plain disk "${VOLUME[@]}"
	}
	survives prepare check run_upgrade
}

@test "export leaves the old file or the whole new one" {
	fill
	prepare() { echo old >exported; }
	run_export() { "$@" export disk exported "${VOLUME[@]}"; }
	check() {
		echo old | cmp -s - exported || is_plain exported
		holds_plain disk "${VOLUME[@]}"
		[ ! -e exported.partial ]
	}
	survives prepare check run_export
}

@test "G5: clone, to a given id and to a drawn one" {
	format
	edit_image write:5:2:65 commit
	sealedctl export disk plain "${VOLUME[@]}"
	prepare() { blank target && copy=$(new_id); }
	to_given() { "$@" clone disk target "${VOLUME[@]}" --new-uuid "$copy"; }
	to_drawn() { "$@" clone disk target "${VOLUME[@]}"; }
	check_given() {
		again to_given
		holds_plain target --uuid "$copy" --anchor "$ANCHOR" -d key
	}
	check_drawn() {
		again to_drawn
		copy=$(sealedctl dump target | awk '/^uuid:/ { print $2 }')
		holds_plain target --uuid "$copy" --anchor "$ANCHOR" -d key
	}
	survives prepare check_given to_given
	ONLY_KILLS=1 survives prepare check_drawn to_drawn
}

@test "G5: restore to a new anchor, with a grant" {
	local old=$STATE

	start_anchor "$PWD/new"
	prepare() {
		use_volume "$old"
		blank disk
		format
		edit_image write:0:1:1 commit
		use_volume "$PWD/new" "$ID"
		sealed-anchorctl --state "$STATE" grant restore "$ID" >permit
	}
	run_restore() { "$@" restore disk "${NEW[@]}" --admin-key permit --accept-unanchored; }
	check() {
		run_restore sealedctl
		sealedctl verify disk "${VOLUME[@]}"
	}
	survives prepare check run_restore
}

@test "G5: restore of a backup" {
	format
	edit_image write:0:1:1 commit
	evidence >proof
	cp disk saved
	prepare() {
		restore_disk
		run_restore sealedctl
		edit_image write:0:1:2 commit
		restore_disk
	}
	run_restore() { "$@" restore disk "${VOLUME[@]}" "${ADMIN[@]}" --expect proof; }
	check() {
		run_restore sealedctl
		sealedctl verify disk "${VOLUME[@]}"
	}
	survives prepare check run_restore
}

@test "G5: repair" {
	format
	flip disk 3000
	cp disk saved
	run_repair() { "$@" repair disk -d key; }
	check() {
		run_repair sealedctl
		only_opens_with key
	}
	survives restore_disk check run_repair
}

@test "retire" {
	prepare() { fresh_disk && format; }
	run_retire() { "$@" retire "${VOLUME[@]}" "${ADMIN[@]}"; }
	check() {
		run_retire sealedctl
		exits 10 retired sealedctl verify disk "${VOLUME[@]}"
	}
	survives prepare check run_retire
}

# only_opens_with KEY...: whichever copy of the header is left.
only_opens_with() {
	cmp -n 4096 -i 0:65536 disk disk
	[ "$(sealedctl dump disk | grep -c ^key_slots:)" = $# ]
	for file; do
		sealedctl dump disk -d "$file"
	done
}

@test "G5: add-key, change-key and remove-key" {
	add() { "$@" add-key disk -d key --new-keyfile other.key; }
	change() { "$@" change-key disk -d key --new-keyfile other.key; }
	remove() { "$@" remove-key disk -d key; }
	check_add() {
		add sealedctl
		only_opens_with key other.key
	}
	check_change() {
		change sealedctl
		only_opens_with other.key
	}
	check_remove() {
		# If the last write was torn, the key is gone and a copy is damaged.
		remove sealedctl || { [ $? = 2 ] && sealedctl repair disk -d other.key; }
		only_opens_with other.key
	}
	format
	cp disk saved
	survives restore_disk check_add add
	survives restore_disk check_change change
	restore_disk
	add sealedctl
	cp disk saved
	survives restore_disk check_remove remove
}
