# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash

# readme_block TEXT [PAGE]: the block of commands that has TEXT in it, from the
# README or another page.
readme_block() {
	awk -v RS='```' -v text="$1" '
		sub(/^sh\n/, "") && index($0, text) { printf "%s", $0; found = 1; exit }
		END { exit !found }' "${2:-README.md}"
}
