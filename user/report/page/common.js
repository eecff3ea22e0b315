// SPDX-License-Identifier: GPL-2.0
// What every section of the page uses.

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

/** @param {CaptureData} data @param {number} start_ns */
function beganText({ origin_ns }, start_ns) {
	return start_ns < origin_ns ? `${timeText(origin_ns - start_ns)} before the capture` :
		`at ${instantText(start_ns - origin_ns, 1e6)}`;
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

/** Names come escaped as in the module's views. A space and '=' need that only there.
 * @template T @param {T} value @returns {T} */
function readable(value) {
	if (typeof value === 'string')
		return /** @type {T} */ (value.replaceAll('\\x20', ' ').replaceAll('\\x3d', '='));
	if (Array.isArray(value))
		return /** @type {T} */ (value.map(readable));
	if (typeof value !== 'object' || !value)
		return value;
	return /** @type {T} */ (Object.fromEntries(
		Object.entries(value).map(([key, one]) => [readable(key), readable(one)])));
}

/** A '>' within a name has been escaped. @param {string} path */
function pathText(path) {
	return path.split('>').join(' → ');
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

// Making elements. A string only ever becomes a text node or the value of an attribute.

/** @param {Child} child @returns {(Node | string)[]} */
function flatten(child) {
	return Array.isArray(child) ? child.flatMap(flatten) : child ? [child] : [];
}

/** @template {Element} E @param {E} element @param {Child[]} children */
function fill(element, ...children) {
	element.replaceChildren(...flatten(children));
	return element;
}

/** @template {Element} E @param {E} element @param {Attributes} attributes */
function withAttributes(element, attributes) {
	for (const [name, value] of Object.entries(attributes))
		if (value !== undefined && value !== false)
			element.setAttribute(name, String(value));
	return element;
}

/** @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag @param {Attributes} attributes @param {Child[]} children */
function h(tag, attributes = {}, ...children) {
	return fill(withAttributes(document.createElement(tag), attributes), children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
function svg(tag, attributes, ...children) {
	const element = document.createElementNS('http://www.w3.org/2000/svg', tag);

	return fill(withAttributes(element, attributes), children);
}

/** A style that places an element along its parent.
 * @param {number} from @param {number} length @param {number} whole */
function placed(from, length, whole) {
	return `left:${100 * from / (whole || 1)}%;width:${100 * length / (whole || 1)}%`;
}

/** @param {string} label @param {() => void} action */
function button(label, action) {
	const element = h('button', { type: 'button' }, label);

	element.addEventListener('click', action);
	return element;
}

/** @param {string} tier */
function tierElement(tier) {
	return h('span', { class: 'name' }, tier);
}

/** A heading that starts with '#' is of a column of numbers. A row is its cells, or a whole <tr>.
 * On a narrow screen, the cells of a wide table wrap, each under its own heading.
 * @param {string[]} headings @param {(Child[] | HTMLElement)[]} rows */
function table(headings, rows) {
	const kinds = headings.map(heading => heading.startsWith('#') ? 'number' : undefined);
	const titles = headings.map(heading => heading.replace('#', ''));
	const body = rows.map(row => Array.isArray(row) ? tableRow(row) : row);

	for (const row of body)
		titles.forEach((title, i) =>
			withAttributes(row.children[i], { 'class': kinds[i], 'data-title': title }));
	return h('table', { class: headings.length > 4 && 'wide' },
		h('thead', {}, h('tr', {}, titles.map((title, i) =>
			h('th', { scope: 'col', class: kinds[i] }, title)))),
		h('tbody', {}, body));
}

/** @param {Child[]} cells */
function tableRow(cells) {
	return h('tr', {}, cells.map(cell => h('td', {}, cell)));
}

/** @param {Child[]} children */
function nothing(...children) {
	return h('p', { class: 'nothing' }, children);
}

/** @param {string} text */
function note(text) {
	return h('p', { class: 'note' }, h('b', {}, 'Note '), text);
}

/** For what rests on a guessed link. @param {string} text */
function doubt(text) {
	return h('p', { class: 'doubt' }, h('b', {}, 'Uncertain. '), text);
}

/** For an address that names something that is not here. @param {Child[]} children */
function absent(...children) {
	return h('p', { class: 'absent', role: 'status' }, children);
}

/** @param {[string, Child][]} pairs */
function figures(pairs) {
	return h('dl', { class: 'figures' },
		pairs.map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value))));
}

/** Moves the one tab stop of a group. @param {Element} group @param {HTMLElement} to */
function moveTabStop(group, to) {
	group.querySelector('[tabindex="0"]')?.setAttribute('tabindex', '-1');
	to.tabIndex = 0;
}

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
	remote: 'in a server that is not traced',
	gc: 'stopped by the collector',
	empty: 'waiting for input',
	held: 'held up by a lock, I/O or a full buffer',
	other: 'other, or unknown',
};

/** The state for the reason of a wait, a step of a path or a part of a latency.
 * @param {string} name */
function stateOf(name) {
	const state = {
		running: 'run', cpu: 'queued', memory: 'io', sleeping: 'sleep', unread: 'inbox',
		transit: 'network', peer: 'empty', input: 'empty', parked: 'empty',
	}[name] ?? name;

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
