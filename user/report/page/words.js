// SPDX-License-Identifier: GPL-2.0
// Numbers and names as text, in the units of the other commands.

/** @param {number} ns */
function timeText(ns) {
	const units = ['ns', 'us', 'ms', 's'];
	let value = Math.abs(ns), unit = 0;

	for (; unit < 3 && value >= 999.5; unit++)
		value /= 1000;
	return `${ns < 0 ? '-' : ''}${value.toFixed(unit && value < 99.95 ? 1 : 0)} ${units[unit]}`;
}

/** For the marks of an axis. @param {number} ns */
function roundTimeText(ns) {
	return ns ? timeText(ns).replace('.0 ', ' ') : '0';
}

/** Seconds from the start, with the digits to tell steps apart.
 * @param {number} ns @param {number} step_ns */
function instantText(ns, step_ns) {
	let digits = 0;

	while (digits < 9 && step_ns % 10 ** (9 - digits))
		digits++;
	return `${(ns / 1e9).toFixed(digits)} s`;
}

/** @param {number} value @param {(value: number) => string} text */
function signedText(value, text) {
	return (value < 0 ? '-' : '+') + text(Math.abs(value));
}

/** @param {number} count */
function countText(count) {
	return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** @param {number} count @param {string} one @param {string} many */
function plural(count, one, many = `${one}s`) {
	return `${countText(count)} ${count === 1 ? one : many}`;
}

/** @param {number} part @param {number} whole */
function shareText(part, whole) {
	const share = whole ? 100 * part / whole : 0;

	return share > 0 && share < 0.5 ? '<1%' : `${share.toFixed(0)}%`;
}

/** A '>' within a name has been escaped. @param {string} path */
function pathText(path) {
	return path.replaceAll('>', ' → ');
}

/** @param {string} text @param {number} most */
function shortText(text, most) {
	return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** The files, as a shell needs them. @param {Source} data */
function filesText(data) {
	return data.files.map(file => /^[\w@%+=:,./-]+$/.test(file) ? file :
		`'${file.replaceAll("'", "'\\''")}'`).join(' ');
}

/** @param {number[]} numbers */
function sum(numbers) {
	return numbers.reduce((total, number) => total + number, 0);
}

/** Round times between two, about so many.
 * @param {number} from @param {number} until @param {number} count */
function ticksOf(from, until, count) {
	const rough = Math.max((until - from) / count, 1);
	const decade = 10 ** Math.floor(Math.log10(rough));
	const step = decade * ([1, 2, 5].find(times => times * decade >= rough) ?? 10);
	const first = Math.ceil(from / step);
	const length = Math.floor(until / step) - first + 1;

	return { step, times: Array.from({ length }, (_, i) => (first + i) * step) };
}
