#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Every command and the report's page give the same totals, on every capture.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

"$sketch" import tests/imports/ftrace.txt -o "$dir/import.sketch" >/dev/null
while read -r capture; do
	check "${capture#"$dir"/}" python3 tests/lib/totals.py "$sketch" "$capture"
done < <(find tests/captures "$dir" -name '*.sketch' | sort)
finish
