// SPDX-License-Identifier: GPL-2.0
// Latency over time. A cell shows its count, and leads to its slowest sketches.

const HEAT_LEVELS = 5;
const HEAT_REACH = 24;	// pixels

/** @typedef {{row: number, column: number, count: number, listed: Listed[]}} HeatCell */

/** The cells of one layer or of 'all', by "row,column". @param {Heat} heat @param {string} only */
function heatCells(heat, only) {
	/** @type {Map<string, HeatCell>} */
	const cells = new Map();

	for (const [layer, row, column, count, ...listed] of heat.cells) {
		const cell = cells.get(`${row},${column}`) ?? { row, column, count: 0, listed: [] };

		if (only !== 'all' && only !== `${layer}`)
			continue;
		cell.count += count;
		cell.listed.push(...listed);
		cells.set(`${row},${column}`, cell);
	}
	return cells;
}

/** @param {Heat} heat @param {HeatCell} cell */
function cellText({ edges_ns, column_ns }, { row, column, count }) {
	return `${plural(count, 'sketch', 'sketches')} took ${roundTimeText(edges_ns[row])} to ` +
		`${roundTimeText(edges_ns[row + 1])}, and ended between ` +
		`${instantText(column * column_ns, column_ns)} and ` +
		instantText((column + 1) * column_ns, column_ns);
}

/** @param {Heat} heat @param {HeatCell} cell @param {number} most */
function cellButton(heat, cell, most) {
	const level = Math.ceil(HEAT_LEVELS * Math.log1p(cell.count) / Math.log1p(most));
	const unit = cell.count >= 999500 ? 2 : cell.count >= 1000 ? 1 : 0;

	return h('button', {
		'type': 'button', 'class': `level${Math.min(level, HEAT_LEVELS)}`, 'tabindex': -1,
		'title': cellText(heat, cell), 'aria-label': cellText(heat, cell),
		'data-cell': `${cell.row},${cell.column}`,
		'style': `grid-area:${heat.edges_ns.length - 1 - cell.row}/${cell.column + 2}`,
	}, Math.round(cell.count / 1000 ** unit) + ['', 'k', 'M'][unit]);
}

/** @param {Heat} heat */
function heatAxes({ edges_ns, columns, column_ns }) {
	const rows = edges_ns.length - 1, every = 5;

	return [
		edges_ns.slice(0, -1).map((ns, row) =>
			h('span', { class: 'edge', style: `grid-area:${rows - row}/1` }, roundTimeText(ns))),
		Array.from({ length: Math.ceil((columns - 1) / every) }, (_, i) =>
			h('span', {
				class: i % 2 || (i + 1) * every > columns ? 'when minor' : 'when',
				style: `grid-area:${rows + 1}/${i * every + 2}`,
			}, instantText(i * every * column_ns, every * column_ns))),
	];
}

/** The nearest cell that lies in the direction of an arrow key.
 * @param {HeatCell[]} cells @param {HeatCell} from @param {string} key */
function nextCell(cells, from, key) {
	const [up, right] = {
		ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
	}[key] ?? [0, 0];
	/** @param {HeatCell} to */
	const along = to => (to.row - from.row) * up + (to.column - from.column) * right;
	/** @param {HeatCell} to */
	const aside = to => Math.abs(up ? to.column - from.column : to.row - from.row);

	return cells.filter(to => along(to) > 0)
		.sort((a, b) => aside(a) - aside(b) || along(a) - along(b))[0];
}

/** @param {CaptureData} data @param {HeatCell} cell */
function cellList(data, cell) {
	const listed = [...cell.listed].sort((a, b) => b[1] - a[1]).slice(0, 3);

	return [
		h('h3', {}, cellText(data.heat, cell)),
		table([cell.count > listed.length ? '#The slowest' : '#Latency', 'Shape', 'Sketch'],
			listed.map(([shape, ns, id]) => [
				timeText(ns), pathText(data.show.shapes[shape]?.path ?? 'a lesser shape'),
				[sketchLink(data, id, `Open sketch ${id}`) || sketchCommand(data, id),
					data.sketches.find(one => one.id === id)?.uncertain && ' (uncertain)'],
			])),
	];
}

/** @param {CaptureData} data */
function layerOptions({ heat, show }) {
	return [['all', 'all shapes'], ...[...new Set(heat.cells.map(cell => cell[0]))].map(layer => [
		`${layer}`,
		layer + 1 < heat.layers ? pathText(show.shapes[layer].path) : 'the other shapes',
	])];
}

/** On a phone, a cell is narrower than a finger. @param {Element} grid @param {MouseEvent} event */
function cellNear(grid, { target, clientX, clientY }) {
	const buttons = [...grid.querySelectorAll('button')];
	/** @param {Element} element */
	const distance = element => {
		const { x, y, width, height } = element.getBoundingClientRect();

		return Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
	};

	return buttons.find(one => one === target) ??
		buttons.filter(one => distance(one) < HEAT_REACH)
			.sort((a, b) => distance(a) - distance(b))[0];
}

/** @param {CaptureData} data @returns {Section} */
function heatSection(data) {
	const heat = data.heat, list = h('div', { 'class': 'cell-list', 'aria-live': 'polite' });
	const grid = h('div', {
		'class': 'heat', 'role': 'group', 'aria-label': 'Heat map; the arrow keys move in it',
		'style': `grid-template-columns:56px repeat(${heat.columns},minmax(0,1fr))`,
	});
	const layers = chooser('Show', layerOptions(data),
		layer => choose({ view: 'heat', layer, cell: '' }));
	/** @type {Map<string, HeatCell>} */
	let cells = new Map(), drawn = '';

	/** @param {EventTarget | null | undefined} target */
	const keyOf = target => target instanceof HTMLElement && target.dataset.cell || '';
	/** @param {string | null} key */
	const buttonOf = key => [...grid.querySelectorAll('button')].find(one => keyOf(one) === key);
	const reveal = () => choices().has('cell') && list.scrollIntoView({ block: 'nearest' });

	/** @param {string} layer */
	function draw(layer) {
		cells = heatCells(heat, drawn = layer);
		const all = [...cells.values()].sort((a, b) => b.row - a.row || a.column - b.column);
		const most = Math.max(...all.map(cell => cell.count));

		fill(grid, heatAxes(heat), all.map(cell => cellButton(heat, cell, most)));
		grid.querySelector('button')?.setAttribute('tabindex', '0');
	}

	/** @param {URLSearchParams} chosen */
	function show(chosen) {
		const layer = layers.set(chosen.get('layer')), key = chosen.get('cell');

		if (layer !== drawn)
			draw(layer);
		const cell = cells.get(key ?? ''), target = buttonOf(key);

		grid.querySelector('[aria-current]')?.removeAttribute('aria-current');
		if (target)
			moveTabStop(grid, withAttributes(target, { 'aria-current': true }));
		fill(list, cell ? cellList(data, cell) : key ? absent('This heat map has no such cell.') :
			h('p', { class: 'soft' }, 'Choose a cell to list its sketches.'));
	}

	grid.addEventListener('click', event => {
		const cell = keyOf(cellNear(grid, event));

		if (cell) {
			choose({ view: 'heat', cell });
			reveal();
		}
	});
	grid.addEventListener('keydown', event => {
		const from = cells.get(keyOf(event.target));

		if (!from || !event.key.startsWith('Arrow') || event.altKey)
			return;
		event.preventDefault();
		const { row, column } = nextCell([...cells.values()], from, event.key) ?? from;
		const target = buttonOf(`${row},${column}`) ?? grid;

		moveTabStop(grid, target);
		target.focus();
	});
	return {
		id: 'heat',
		title: 'Latency over time',
		short: 'Heat map',
		intro: 'Sketches counted by when they ended (across) and how long they took (up). Two ' +
			'bands mean two kinds of request; a column that reaches higher is a stall.',
		body: !heat.cells.length ? nothing('There are no sketches to count.') : [
			h('p', { class: 'controls' }, layers.element), h('div', { class: 'card' }, grid, list),
		],
		keys: ['layer', 'cell'],
		show,
		reveal,
	};
}
