#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Folded stacks in speedscope, and flame graphs in Chromium.
# usage: flame.sh [CAPTURE], where that was kept from tests/selftests/stacks.sh
# shellcheck source=scripts/lib/all.sh
. "$(dirname "$0")/../../scripts/lib/all.sh"
capture=${1:+$(realpath "$1")}
cd "$top"
unset MAKEFLAGS

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
build_user x86_64 user >&2
if [[ ! $capture ]]; then
	capture=$dir/stacks.sketch
	scripts/kselftest -o "$dir" stacks.sh 2>&1 | sed 's/^/# /'
fi
node tests/browser/flame.mjs "$(user_build x86_64)/user/sketch" "$capture" "$dir"
