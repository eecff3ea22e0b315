// SPDX-License-Identifier: GPL-2.0
// Latency over time. A cell shows its count, and leads to its slowest sketches.

const HEAT_LEVELS = 5;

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
		Array.from({ length: Math.ceil(columns / every) }, (_, i) =>
			h('span', { class: 'when', style: `grid-area:${rows + 1}/${i * every + 2}` },
				instantText(i * every * column_ns, every * column_ns))),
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
				sketchLink(data, id, `Open sketch ${id}`) ||
					h('code', {}, `sketch show ${filesText(data)} --sketch ${id}`),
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

/** @param {CaptureData} data @returns {Section} */
function heatSection(data) {
	const heat = data.heat, list = h('div', { 'class': 'cell-list', 'aria-live': 'polite' });
	const grid = h('div', {
		'class': 'heat', 'role': 'group', 'aria-label': 'Heat map; the arrow keys move in it',
		'style': `grid-template-columns:56px repeat(${heat.columns},1fr)`,
	});
	const { select, element } = chooser('Show', layerOptions(data), draw);
	let cells = heatCells(heat, 'all');

	/** @param {EventTarget | null} target */
	const keyOf = target => target instanceof HTMLElement && target.dataset.cell || '';

	/** @param {HeatCell} cell */
	function focusCell({ row, column }) {
		const target = [...grid.querySelectorAll('button')]
			.find(one => keyOf(one) === `${row},${column}`) ?? grid;

		moveTabStop(grid, target);
		target.focus();
		return target;
	}

	function draw() {
		cells = heatCells(heat, select.value);
		const all = [...cells.values()].sort((a, b) => b.row - a.row || a.column - b.column);
		const most = Math.max(...all.map(cell => cell.count));

		fill(grid, heatAxes(heat), all.map(cell => cellButton(heat, cell, most)));
		grid.querySelector('button')?.setAttribute('tabindex', '0');
		fill(list, h('p', { class: 'soft' }, 'Choose a cell to list its sketches.'));
	}

	grid.addEventListener('click', ({ target }) =>
		keyOf(target) && go({ view: 'heat', layer: select.value, cell: keyOf(target) }));
	grid.addEventListener('keydown', event => {
		const from = cells.get(keyOf(event.target));

		if (!from || !event.key.startsWith('Arrow') || event.altKey)
			return;
		event.preventDefault();
		focusCell(nextCell([...cells.values()], from, event.key) ?? from);
	});
	draw();
	return {
		id: 'heat',
		title: 'Latency over time',
		intro: 'Sketches counted by when they ended (across) and how long they took (up). Two ' +
			'bands mean two kinds of request; a column that reaches higher is a stall.',
		body: !heat.cells.length ? nothing('There are no sketches to count.') :
			[h('p', { class: 'controls' }, element), h('div', { class: 'card' }, grid, list)],
		follow(route) {
			select.value = route.get('layer') ?? select.value;
			draw();
			const cell = cells.get(route.get('cell') ?? '');

			if (cell) {
				fill(list, cellList(data, cell));
				focusCell(cell).setAttribute('aria-current', 'true');
			}
		},
	};
}
