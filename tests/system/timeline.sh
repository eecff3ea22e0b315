#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Record the sample's workload with single events in a guest, and load its timeline in a real parser.
set -euo pipefail
cd "$(dirname "$0")/../.."

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
scripts/vm -o "$dir" -- tests/captures/record --events >&2
node tests/browser/timeline.mjs .build/user-x86_64/user/sketch "$dir/sample.sketch"
