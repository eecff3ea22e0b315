#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The sketch command on files: usage, bad input, and the captures in tests/captures.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/reader.sh
. tests/lib/reader.sh

good=tests/captures/v1.sketch

# holds FILTER SHOW-ARGUMENT...
holds()
{
	"$sketch" show --json "${@:2}" | jq -e "$1"
}

# salvages PATTERN FILE
salvages()
{
	exits 0 SHAPE show "$2" && grep "warning.*$1" "$dir/err" &&
		holds '(.complete | not) and ([.shapes[].count] | add > 0)' "$2"
}

# draws TEXT EXPORT-ARGUMENT...: Graphviz has no complaint, and its picture shows the text.
draws()
{
	"$sketch" export "$good" --format dot "${@:2}" | dot -Tsvg 2>"$dir/err" >"$dir/svg" &&
		[[ ! -s $dir/err ]] && grep -F "$1" "$dir/svg"
}

# patched NAME OFFSET BYTES
patched()
{
	cp "$good" "$dir/$1"
	printf %b "$3" | dd of="$dir/$1" bs=1 seek="$2" conv=notrunc status=none
}

is_plain_text()
{
	"$sketch" show "$good" "$@" >"$dir/out" && grep -F '\x1b' "$dir/out" &&
		iconv -f utf8 -t utf8 "$dir/out" && ! LC_ALL=C grep '[[:cntrl:]]' "$dir/out"
}

reads_a_pipe()
{
	cmp <("$sketch" show <(cat "$good") 2>&1) <("$sketch" show "$good")
}

reports_a_full_output()
{
	"$sketch" show "$good" >/dev/full 2>"$dir/err"
	(($? == 2)) && grep 'No space left' "$dir/err"
}

check "--version" exits 0 "^sketch $(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' dkms.conf)$" --version
check "--help" exits 0 export --help
check "no command" exits 2 usage
check "unknown command" exits 2 "unknown command 'sho'" sho
check "abbreviated option" exits 2 'unknown option' show "$good" --slow
check "another command's option" exits 2 'unknown option' export "$good" --json
check "missing value" exits 2 'needs a value' show "$good" --shape
check "two files" exits 2 unexpected clusters "$good" "$good"
check "one host twice" exits 2 'same host' show "$good" "$good"
check "record without a file" exits 2 'needs -o' record -d 1s
for time in 0 -1s 1,5s 5x 1e3s nan 99999h ''; do
	check "bad time '$time'" exits 2 'bad time' show "$good" -d "$time"
done
check "sampling a file" exits 2 'sample live' show "$good" --every 1.5s
check "two subjects" exits 2 'not both' show "$good" --slowest --sketch 1
check "bad id" exits 2 'bad id' show "$good" --sketch -1
check "absent sketch" exits 2 'no sketch 999 in' show "$good" --sketch=999
check "absent shape" exits 2 'no sketch of shape' show "$good" --shape 4294967295
check "unknown format" exits 2 "bad --format 'png': give chrome, dot," export "$good" --format png

size=$(stat -c %s "$good")
: >"$dir/empty"
head -c $((size * 7 / 8)) "$good" >"$dir/cut"
patched newer 8 '\x03'
patched damaged $((size * 7 / 8)) 'wrong'
check "missing file" exits 2 'No such file' show "$dir/absent"
check "folder" exits 2 'Is a directory' show "$dir"
check "empty file" exits 2 'is empty' show "$dir/empty"
check "foreign file" exits 2 'not a sketch capture' show COPYING
check "endless file" exits 2 'not a sketch capture' show /dev/zero
check "newer file" exits 2 'newer format version' export "$dir/newer" --format dot
check "cut file" salvages 'cut short' "$dir/cut"
check "damaged file" salvages damaged "$dir/damaged"
check "pipe" reads_a_pipe
check "full output" reports_a_full_output

# shellcheck source=tests/captures/contents.sh
. tests/captures/contents.sh

finish
