// SPDX-License-Identifier: GPL-2.0
// How far to trust the page: what the capture lost, and what the page summarised.

/** @param {string[]} texts @param {string} otherwise */
function listOr(texts, otherwise) {
	return texts.length ? h('ul', {}, texts.map(text => h('li', {}, text))) : h('p', {}, otherwise);
}

/** @param {CaptureData} data @returns {Section} */
function coverageSection({ read, gaps, notes }) {
	return {
		id: 'coverage',
		title: 'Coverage',
		intro: 'What this page was made from, and what is missing from it.',
		body: h('div', { class: 'card' },
			figures([
				['sketches', countText(read.sketches)], ['unfinished', countText(read.unfinished)],
				['slices', countText(read.slices)], ['waits', countText(read.waits)],
				['single events', read.events ? countText(read.events) : 'not recorded'],
			]),
			h('h3', {}, 'Missing from the capture'),
			listOr(gaps, 'Nothing: it is whole, and no record was lost.'),
			h('h3', {}, 'Summarised for this page'),
			listOr(notes.map(one => one.text), 'Nothing.')),
	};
}
