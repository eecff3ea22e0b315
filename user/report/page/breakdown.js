// SPDX-License-Identifier: GPL-2.0
// Where the time of each service's requests went: the typical ones beside the slowest.

// As in 'sketch why', a part is listed if it is this share of either column.
const BREAKDOWN = { services: 3, parts: 6, least: 1 / 25 };

/** @typedef {{tier: string, doing: string, ns: number[]}} PartRow */

/** The time of all of a service's requests, from the means.
 * @param {Service} service @param {number[]} ns of a typical one, and of one in the tail */
function serviceTime({ count, typical_count }, ns) {
	return typical_count * ns[0] + (count - typical_count) * ns[1];
}

/** One for each part, the largest first. @param {Service} service */
function partRows(service) {
	const wholes = [service.typical_ns, service.tail_ns];
	/** @type {Map<string, PartRow>} */
	const rows = new Map();

	[service.parts, service.tail_parts].forEach((list, column) => {
		for (const { tier, doing, ns } of list) {
			const row = rows.get(`${doing} ${tier}`) ?? { tier, doing, ns: [0, 0] };

			row.ns[column] += ns;
			rows.set(`${doing} ${tier}`, row);
		}
	});
	const all = [...rows.values()]
		.sort((a, b) => serviceTime(service, b.ns) - serviceTime(service, a.ns));
	const large = all.filter(row => row.ns.some((ns, i) => ns > wholes[i] * BREAKDOWN.least))
		.slice(0, BREAKDOWN.parts);

	return { large, small: all.filter(row => !large.includes(row)) };
}

/** @param {Service} service @param {Child} what @param {number[]} times @param {string} state */
function partRow({ typical_ns, tail_ns }, what, times, state) {
	return tableRow([what, ...[typical_ns, tail_ns].map((whole, i) => h('div', { class: 'part' },
		h('span', {}, times[i] ? timeText(times[i]) : '-'),
		h('span', { class: 'soft' }, times[i] > 0 && shareText(times[i], whole)),
		h('div', { class: 'stack' }, state && times[i] > 0 &&
			h('i', { class: state, style: `width:${100 * times[i] / whole}%` }))))]);
}

/** @param {CaptureData} data @param {Service} service @param {PartRow[]} rows
 * @param {HTMLElement[]} sums */
function partsTable(data, service, rows, ...sums) {
	const { count, tail_count } = service;

	return table(['Tier, and what it was doing', 'A typical request',
		tail_count > count / 2 ? 'The tail, which is most of them' :
			`The tail: the slowest ${countText(tail_count)}`], [
		...rows.map(({ tier, doing, ns }) => withAttributes(
			partRow(service, [tierElement(tier), ' ', data.doings[doing]], ns, stateOf(doing)),
			{ 'data-tier': tier })),
		...sums,
	]);
}

/** A service is the requests with the same tiers, in any order. @param {string} path */
function tiersIn(path) {
	return path.split('>').sort().join('>');
}

/** @param {CaptureData} data @param {Service} service */
function serviceCard(data, service) {
	const { path, count, uncertain, typical_ns, tail_ns } = service;
	const { large, small } = partRows(service);
	const rest = [0, 1].map(column => sum(small.map(row => row.ns[column])));
	const shape = data.show.shapes.find(one => one.count && tiersIn(one.path) === tiersIn(path));

	return h('article', { class: 'card service' },
		h('div', { class: 'spread' },
			h('h3', {}, h('span', { class: 'name' }, pathText(path)),
				h('span', { class: 'object' }, ` · ${plural(count, 'request')}`)),
			shape && exampleLinks(data, shape)),
		uncertain > 0 && doubt(`A link is a guess in ${countText(uncertain)} of them. That ` +
			'time counts as not known, and is blamed on no tier.'),
		partsTable(data, service, large,
			...small.length ? [partRow(service, 'all smaller parts', rest, 'aside')] : [],
			withAttributes(partRow(service, 'the whole request', [typical_ns, tail_ns], ''),
				{ class: 'total' })),
		small.length > 0 && folded(`parts-${data.why.services.indexOf(service)}`,
			`The ${plural(small.length, 'smaller part')}`, () => partsTable(data, service, small)));
}

/** @param {CaptureData} data @returns {Section} */
function breakdownSection(data) {
	const { services } = data.why;
	const times = services.map(one => serviceTime(one, [one.typical_ns, one.tail_ns]));
	const busy = times.filter(ns => ns >= times[0] * BREAKDOWN.least);

	return {
		id: 'breakdown',
		title: 'Where the time of a request went',
		short: 'Breakdown',
		intro: 'The mean latency of each service, split along the critical path into parts that ' +
			'add up.',
		body: firstFew('services', services, Math.min(busy.length, BREAKDOWN.services),
			few => few.map(service => serviceCard(data, service)), 'service'),
		tiersOf: finding => [finding.culprit_tier],
	};
}
