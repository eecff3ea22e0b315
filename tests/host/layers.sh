#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The check of the reader's layout refuses what it should, and nothing else.
set -uo pipefail
cd "$(dirname "$0")/../.." || exit
# shellcheck source=tests/lib/runner.sh
. tests/lib/runner.sh

dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT

# ends_with STATUS FILE LINE
ends_with()
{
	install -D /dev/stdin "$dir/user/$2" <<<"$3"
	awk -f scripts/lib/layers.awk "$dir/user/$2"
	(($? == $1))
}

check "a feature uses the model" ends_with 0 use/use.c '#include "model/model.h"'
check "... and what it declares" ends_with 0 report/page.c '#include "use/use.h"'
check "... but no other feature" ends_with 1 use/use.c '#include "stats/stats.h"'
check "a layer uses no feature" ends_with 1 model/feed.c '#include "why/why.h"'
check "... and no higher layer" ends_with 1 lib/text.c '#include "capture/capture.h"'
check "options are in cmd.c" ends_with 0 use/cmd.c 'static struct option options[] = {'
check "... and nowhere else" ends_with 1 use/use.c 'static struct option options[] = {'
check "columns are in output.c" ends_with 0 use/output.c '	column(table, "a", "A", 1, cell);'
check "... and nowhere else" ends_with 1 use/use.c '	column(table, "a", "A", 1, cell);'
check "analysis prints nothing" ends_with 1 use/use.c '	printf("found\n");'
finish
