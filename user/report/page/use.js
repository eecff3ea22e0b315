// SPDX-License-Identifier: GPL-2.0
// The USE checklist.

/** @param {Measure} measure */
function measureCell({ value, unit, text, hot }) {
	return [hot ? h('b', { class: 'hot' }, `▲ ${text}`) :
		h('span', { class: value === null && 'soft' }, text),
	value !== null && unit.startsWith('%') && meter(value, 100)];
}

/** @param {CaptureData} data @param {Resource[]} rows */
function resourceTable(data, rows) {
	return table(['Resource', 'Utilisation', 'Saturation', 'Errors'], rows.map(row => [
		[row.hot && h('b', { class: 'badge' }, 'HOT'), `${row.resource} `,
			h('span', { class: 'name' }, row.name),
			row.hot && h('div', { class: 'soft' }, 'Next: ',
				h('code', {}, row.next.replace(/\bFILE\b/, () => filesText(data))))],
		measureCell(row.utilisation), measureCell(row.saturation), measureCell(row.errors),
	]));
}

/** @param {CaptureData} data @param {NonNullable<CaptureData['use']>} use @returns {Section} */
function useSection(data, { resources, notes }) {
	const hot = resources.filter(row => row.hot);
	const firsts = resources.filter((row, i) => row.resource !== resources[i - 1]?.resource);
	const chief = new Set([...hot.slice(0, 12), ...firsts]);

	return {
		id: 'use',
		title: 'Resources',
		intro: 'The USE checklist: how busy each resource was, how much work queued for it, and ' +
			'what failed. What could not be measured is unknown, not zero.',
		body: [
			h('div', { class: 'card use' }, firstFew([...new Set([...chief, ...resources])],
				chief.size, few => resourceTable(data, few))),
			notes.map(note),
		],
	};
}
