# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source-path=SCRIPTDIR
# The whole library, for the commands in scripts/ to source.

set -euo pipefail

. "${BASH_SOURCE[0]%/*}/common.sh"
. "$top/scripts/lib/apt.sh"
. "$top/scripts/lib/packages.sh"
. "$top/scripts/lib/source.sh"
. "$top/scripts/lib/debug-kernel.sh"
. "$top/scripts/lib/kernel.sh"
. "$top/scripts/lib/arm64.sh"
. "$top/scripts/lib/qemu.sh"
. "$top/scripts/lib/console.sh"
. "$top/scripts/lib/build.sh"
. "$top/scripts/lib/tap.sh"
