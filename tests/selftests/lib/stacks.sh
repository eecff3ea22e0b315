# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016,SC2034
# What the tests of whole stacks share.

# The start of a folded stack that reaches its thread's entry point.
entry='^[^;]*;(__libc_start_[a-z_]*(;.libc.so.6.)?|start_thread|_dl_start[a-z_]*);'

# record NAME COMMAND...
record()
{
	capture=$1.sketch
	sketch record -o "$capture" --stacks -- "${@:2}" >log || return
	[[ ! $OUT ]] || cp "$capture" "$OUT"
}

# has_share PERCENT PATTERN COMM [OPTION...]: of the time, in stacks that match and have no gap.
has_share()
{
	sketch export "$capture" --format folded --comm "${@:3}" >stacks &&
		pattern=$2 awk -v least="$1" -v what="${*:3}" '
			{ all += $NF }
			$0 ~ ENVIRON["pattern"] && !/\[gap\]/ { good += $NF }
			END {
				printf "# %s: %.1f%% of %.0f ms\n", what, 100 * good / all,
					all / 1e6
				exit !(all > 1e8 && 100 * good >= least * all)
			}' stacks && return
	sketch flame "$capture" --comm "${@:3}"
	return 1
}
