#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch why" on saved captures of planted faults. tests/more/causes.sh recorded them.
cd "$(dirname "$0")/../.." || exit

[[ ${SKETCH_BIN-} ]] || scripts/build user || exit
dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"' EXIT
# The judge writes its answers beside the captures.
ln -s "$PWD"/tests/captures/causes/* "$dir" && tests/scenarios/incidents/judge "$dir"
