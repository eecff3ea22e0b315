#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "sketch report": the command, and its pages in a browser.
set -euo pipefail
cd "$(dirname "$0")/../.."

[[ ${SKETCH_BIN-} ]] || scripts/build user
scripts/build tests/bench/scale
SKETCH_BUILD=$(scripts/setup --print build)
export SKETCH_BUILD SKETCH_BIN=${SKETCH_BIN:-$SKETCH_BUILD/user/sketch}
node tests/browser/report/main.mjs
