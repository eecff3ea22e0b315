#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stacks of a program with no frame pointers, whose source says what they must be.
# shellcheck disable=SC2016 # The dollars belong to perl and other programs.
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/lib/runner.sh
. "$here/lib/runner.sh"
# shellcheck source=tests/lib/workload.sh
. "$here/lib/workload.sh"
# shellcheck source=tests/selftests/lib/stacks.sh
. "$here/lib/stacks.sh"

bare=$here/workloads/bare
by_id=usr/lib/debug/.build-id/01/23456789abcdef.debug
export SECRET=hunter2!

# jail NAME BUILD [PLACE]: a root of its own for a stripped build, with its debug file at PLACE.
jail()
{
	install -D "$bare-$2" "jails/$1/bin/app" &&
		{ [[ ! ${3-} ]] || install -D "$bare-$2.debug" "jails/$1/$3"; }
}

make_jails()
{
	jail packed packed && jail by_id id "$by_id" && jail beside id bin/bare-id.debug &&
		jail below crc bin/.debug/bare-crc.debug &&
		jail in_usr crc usr/lib/debug/bin/bare-crc.debug &&
		jail other_crc crc bin/bare-crc.debug &&
		echo >>jails/other_crc/bin/bare-crc.debug &&
		jail other_id id "$by_id" &&
		perl -0777 -pi -e 's/\x01\x23\x45\x67\x89\xab\xcd\xef/12345678/' \
			"jails/other_id/$by_id" &&
		jail fifo id && mkfifo jails/fifo/bin/bare-id.debug &&
		cp "$bare-id.debug" outside &&
		jail absolute id && ln -s "$PWD/outside" jails/absolute/bin/bare-id.debug &&
		jail relative id && ln -s ../../../outside jails/relative/bin/bare-id.debug
}

scenes()
{
	local scene jail

	"$bare" large 8000 || return
	for scene in deep signal mangled; do
		"$bare" "$scene" 4000 || return
	done
	for jail in jails/*; do
		chroot "$jail" /bin/app mangled 600 "${jail#*/}" || return
	done
}

records()
{
	make_jails || return
	export bare
	export -f scenes
	record bare bash -c 'scenes && : >ended' && [[ -e ended ]]
}

# is_whole SCENE PATH. The module can pass a huge frame only once the recorder has seen it.
is_whole()
{
	has_share 70 "${entry}main;$2" "$1" && has_share 70 "${entry}main;$2;usleep;" "$1" --off-cpu
}

large_frames_and_callbacks_are_passed()
{
	is_whole large 'huge_frame;frame_of_any_size;([^;]*;)+called_by_the_library;innermost'
}

deep_recursion_is_counted_exactly()
{
	is_whole deep "$(printf 'recurse;%.0s' {0..100})innermost"
}

a_signal_handler_leads_to_what_it_interrupted()
{
	is_whole signal 'interrupted;([^;]*;)+handler;innermost'
}

# As c++filt spells them.
names_are_demangled()
{
	local cxx='shop::Cart<int, std::vector<int, std::allocator<int> > >::total'

	is_whole mangled "$cxx;shop::cart::total;shop::till::pay;innermost"
}

debug_files_are_found_in_the_programs_own_root()
{
	local jail

	for jail in packed by_id beside below in_usr; do
		has_share 50 ';shop::till::pay;innermost' $jail --wall || return
	done
}

false_debug_files_are_not_used()
{
	local jail

	for jail in other_crc other_id fifo absolute relative; do
		has_share 50 ';\[app\];\[app\]' $jail --wall && ! grep innermost stacks || return
	done
}

# The module does hand the secret to its reader, so the search would find it.
stack_memory_stays_out_of_the_capture()
{
	local trace

	perl -0777 -ne 'for ($at = 16; $at < length; $at += 8 + $size) {
		$size = unpack "x$at L", $_; print substr $_, $at + 8, $size }' "$capture" |
		zstd -d >plain && grep -qa called_by_the_library plain &&
		! grep -ca "${SECRET::6}" plain || return
	exec {trace}<>/proc/sketch/trace
	echo $((1 << 14)) >&$trace && dd bs=256K count=1 <&$trace >raw && "$bare" large 100 &&
		echo 0 >&$trace && dd bs=256K <&$trace >raw
	exec {trace}<&-
	grep -qa "$SECRET" raw
}

# The first such stack is unwound by the kernel, and the others from what the module learnt by it.
kernel_frames_are_the_kernels_own()
{
	local truth

	start sleep 100
	await grep -q nanosleep "/proc/${started[-1]}/stack" && pause 0.5 || return
	truth=$(sed -E 's/.* (.*)\+0x.*/\1_[k]/' "/proc/${started[-1]}/stack" | tac | paste -sd ';')
	stop_all
	echo "$truth"
	sketch export "$capture" --format folded --comm mangled --off-cpu |
		grep ';usleep;' >stacks &&
		grep -F ";$truth;" stacks && ! grep 'nanosleep_\[k' stacks | grep -vF ";$truth;"
}

export LC_ALL=C
enter_work_folder
load_module || bail_out 'the module does not load'
run_cases records large_frames_and_callbacks_are_passed deep_recursion_is_counted_exactly \
	a_signal_handler_leads_to_what_it_interrupted names_are_demangled \
	debug_files_are_found_in_the_programs_own_root false_debug_files_are_not_used \
	stack_memory_stays_out_of_the_capture kernel_frames_are_the_kernels_own
finish
