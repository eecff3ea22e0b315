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

/** A labelled list of values and their texts.
 * @param {string} label @param {string[][]} options @param {() => void} changed */
function chooser(label, options, changed) {
	const select = h('select', {}, options.map(([value, text]) => h('option', { value }, text)));

	select.addEventListener('change', changed);
	return { select, element: h('label', {}, `${label} `, select) };
}

/** A heading that starts with '#' is of a column of numbers. A row is its cells, or a whole <tr>.
 * @param {string[]} headings @param {(Child[] | HTMLElement)[]} rows */
function table(headings, rows) {
	const kinds = headings.map(heading => heading.startsWith('#') ? 'number' : undefined);
	const body = rows.map(row => Array.isArray(row) ? tableRow(row) : row);

	for (const row of body)
		kinds.forEach((kind, i) => kind && row.children[i].classList.add(kind));
	return h('table', {},
		h('thead', {}, h('tr', {}, headings.map((heading, i) =>
			h('th', { scope: 'col', class: kinds[i] }, heading.replace('#', ''))))),
		h('tbody', {}, body));
}

/** @param {Child[]} cells */
function tableRow(cells) {
	return h('tr', {}, cells.map(cell => h('td', {}, cell)));
}

/** Closed, and only filled once it is opened. @param {string} title @param {() => Child} make */
function folded(title, make) {
	const element = h('details', {}, h('summary', {}, title));

	element.addEventListener('toggle', () => element.append(...flatten(make())), { once: true });
	return element;
}

/** The first few items, with the rest folded.
 * @template T @param {T[]} items @param {number} few @param {(items: T[]) => Child} make */
function firstFew(items, few, make, thing = 'row') {
	const rest = items.slice(few);

	return [make(items.slice(0, few)), rest.length > 0 &&
		folded(plural(rest.length, `more ${thing}`), () => make(rest))];
}

/** @param {Child[]} children */
function nothing(...children) {
	return h('p', { class: 'nothing' }, children);
}

/** @param {string} text */
function note(text) {
	return h('p', { class: 'note' }, h('b', {}, 'Note '), text);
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

// The part of the address after '#' says what is shown, so that Back works and links can be shared.

/** @param {Record<string, string | number>} route */
function routeHash(route) {
	const pairs = Object.entries(route).map(([key, value]) => [key, `${value}`]);

	return `#${new URLSearchParams(pairs)}`;
}

/** @param {Record<string, string | number>} route @param {Child[]} children */
function link(route, ...children) {
	return h('a', { href: routeHash(route) }, children);
}

/** @param {Record<string, string | number>} route */
function go(route) {
	location.hash = routeHash(route);
}

/** @param {Section[]} sections @param {Finding[]} findings */
function startRouter(sections, findings) {
	const banner = h('aside', { 'class': 'banner', 'aria-label': 'The chosen finding' });

	function arrive() {
		const route = new URLSearchParams(location.hash.slice(1));
		const target = sections.find(section => section.id === route.get('view'));
		const rank = Number(route.get('finding')), finding = findings[rank - 1];
		const element = target && document.getElementById(target.id);

		banner.remove();
		for (const section of sections)
			section.mark?.(section === target ? finding : undefined);
		if (!element)
			return;
		if (finding)
			element.querySelector('h2')?.after(fill(banner, findingBanner(finding, rank)));
		element.querySelector('h2')?.focus({ preventScroll: true });
		element.scrollIntoView();
		target.follow?.(route);
	}

	addEventListener('hashchange', arrive);
	// A link to the present address changes nothing, but should still lead there.
	addEventListener('click', ({ target }) => {
		if (target instanceof Element && target.closest('a')?.href === location.href)
			arrive();
	});
	arrive();
}
