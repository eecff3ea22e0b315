// SPDX-License-Identifier: GPL-2.0
// What a thread can be doing. Each state has a colour and a pattern, in style.css and paint.js.

/** @type {Record<string, string>} */
const STATES = {
	run: 'running',
	queued: 'queued for a CPU',
	lock: 'waiting for a lock',
	io: 'waiting for I/O or memory',
	full: 'waiting for room to write',
	sleep: 'asleep',
	inbox: 'message not yet read',
	network: 'on the network',
	empty: 'waiting for input',
	held: 'held up by a lock, I/O or a full buffer',
	other: 'other, or unknown',
};

/** The state for the reason of a wait, a step of a path or a part of a latency.
 * @param {string} name */
function stateOf(name) {
	const state = { memory: 'io', cpu: 'queued', peer: 'empty' }[name] ?? name;

	return state in STATES ? state : 'other';
}

/** @param {string} reason @param {string} object */
function waitText(reason, object) {
	const text = reason === 'memory' ? 'waiting for memory' :
		reason === 'io' ? 'waiting for I/O' : STATES[stateOf(reason)];

	return object && object !== 'other' ? `${text} (${object})` : text;
}

/** @param {string} state */
function swatch(state) {
	return h('i', { class: `swatch ${state}` });
}

/** @param {string[]} states @param {Child[]} more */
function legend(states, ...more) {
	return h('p', { class: 'legend' },
		Object.keys(STATES).filter(state => states.includes(state))
			.map(state => h('span', {}, swatch(state), STATES[state])), more);
}

/** Times by state, end to end. @param {[string, number][]} parts @param {number} whole */
function stackedBar(parts, whole) {
	const shown = parts.filter(([, ns]) => ns > 0).map(([name, ns]) =>
		({ ns, state: stateOf(name), text: `${STATES[stateOf(name)]} ${timeText(ns)}` }));
	const label = shown.map(part => part.text).join(', ') || 'no time';

	return h('div', { 'class': 'stack', 'role': 'img', 'aria-label': label },
		shown.map(({ ns, state, text }) =>
			h('i', { class: state, title: text, style: `width:${100 * ns / whole}%` })));
}

/** @param {number} part @param {number} whole */
function meter(part, whole) {
	const width = whole ? Math.min(100 * part / whole, 100) : 0;

	return h('div', { class: 'meter' }, h('i', { style: `width:${width}%` }));
}
