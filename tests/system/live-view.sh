#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# sketch show --every, in tmux in a guest.
cd "$(dirname "$0")/../.." || exit
[[ ${1-} == in-guest ]] || exec scripts/vm -i -c 1 -t 900 -m 1024 -- tests/system/live-view.sh in-guest
# shellcheck source=tests/lib/watch.sh
. tests/lib/watch.sh

# sees PATTERN...: each is on the screen, which is left in the log.
sees()
{
	local pattern

	tmux capture-pane -p >log
	for pattern; do
		grep -qE "$pattern" log || return
	done
}

enter()
{
	tmux send-keys "$1" Enter
}

look()
{
	sed 's/^/# |/' log
}

# The last column is on the screen, so nothing was pushed out of it.
shapes=('^Last .* coverage 100%' '^SHAPES.* p99 +max$' '^client>server +[0-9]+( +[0-9.]+ [um]?s){3}$')

is_readable_at_80x24()
{
	enter 'stty -g >before; echo marker; sketch show --every 1s' &&
		await sees "${shapes[@]}" '^  true latency  client [0-9]+%  server [0-9]+%' \
			'^server .* lock, by janitor, futex 0x[0-9a-f]+' && look
}

redraws_in_place()
{
	local first

	first=$(<log)
	pause 3
	await sees "${shapes[@]}" && [[ $(<log) != "$first" && $(grep -c ^Last log) == 1 ]] &&
		[[ $(tmux display -p '#{history_size} #{alternate_on}') == '0 1' ]]
}

# A wide character takes two columns, and the figures stay under their heading.
names_stay_text()
{
	await sees '^\\x1b\[2J\\x0a>服务器 +[0-9]+( +[0-9.]+ [um]?s){3}$' &&
		[[ $(grep -m1 '>服务器' log | wc -L) == 80 ]]
}

follows_a_resize()
{
	tmux resize-window -x 60 -y 10 && await sees '^Last' '^SHAPES.* of .* p99 +max$' '^WAITS' &&
		look && tmux resize-window -x 100 -y 30 && await sees '^SHAPES.{91}max$' &&
		tmux resize-window -x 5 -y 2 && await sees '^La\.\.\.$' &&
		tmux resize-window -x 80 -y 24 && await sees "${shapes[@]}"
}

is_restored()
{
	await sees '^marker' && rm -f after && enter 'stty -g >after' && await cmp -s before after &&
		[[ $(tmux display -p '#{alternate_on} #{cursor_flag} #{wrap_flag}') == '0 1 1' ]]
}

ends_with()
{
	await sees "${shapes[@]}" && tmux send-keys "$1" && is_restored
}

restores_the_terminal_when_suspended_or_ended()
{
	local key

	tmux send-keys C-z && is_restored || return
	enter fg && ends_with q || return
	for key in C-c "C-\\"; do
		enter 'clear; echo marker; sketch show --every 1s' && ends_with "$key" || return
	done
}

suspends_the_budget_and_says_so()
{
	echo budget=0.05 >/proc/sketch/control && enter 'sketch show --every 1s' &&
		await sees 'budget is suspended' && await sees '^Last .* coverage 100%' && look
}

is_plain_text_in_a_pipe()
{
	enter 'sketch show --every 1s -d 2s | cat >plain; touch ended' && await test -e ended &&
		grep ^SHAPE plain && ! grep $'\e' plain &&
		[[ $(grep -c '^SHAPE [0-9]*  client>server' plain) == 2 ]]
}

enter_guest_folder
insmod "$SKETCH_KO" || exit
traffic client server 0 40 &
traffic $'\e[2J\n' 服务器 0 0 &
traffic $'\1\2\3\4\5\6\7\10' 'a-very-long-one' 0 0 &
tmux -u -f /dev/null new-session -d -x 80 -y 24 'bash --norc' \; set status off \; \
	resize-window -x 80 -y 24 || exit
run_cases is_readable_at_80x24 redraws_in_place names_stay_text follows_a_resize \
	restores_the_terminal_when_suspended_or_ended is_plain_text_in_a_pipe suspends_the_budget_and_says_so
finish
