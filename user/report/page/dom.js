// SPDX-License-Identifier: GPL-2.0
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
