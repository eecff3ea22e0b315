// SPDX-License-Identifier: GPL-2.0
// For several hosts: the time on the network between them, and how their clocks were aligned.

/** @type {Record<string, string>} */
const CLOCK_SOURCES = {
	reference: 'it is the reference',
	messages: 'the messages between hosts',
	wall: 'its wall clock: no call links it',
	start: 'the start of its capture: no call links it',
};

/** @param {HostLink[]} links */
function linkTable(links) {
	return table(['Link', '#Calls', '#Fastest', '#Median', '#p99', '#Slowest'], links.map(one =>
		withAttributes(tableRow([
			[h('span', { class: 'name' }, `${one.from} → ${one.to}`), one.rough > 0 &&
				` (${plural(one.rough, 'call')} timed only by the kernel's tick)`],
			countText(one.calls), ...[one.min_ns, one.p50_ns, one.p99_ns, one.max_ns].map(timeText),
		]), { 'data-tier': one.name })));
}

/** @param {Host[]} hosts */
function clockTable(hosts) {
	return table(['Host', 'Aligned by', '#Monotonic clock', '#Give or take', '#Wall clock',
		'#Time traced'], hosts.map(({ name, clock, coverage }) => [
		h('span', { class: 'name' }, name), CLOCK_SOURCES[clock.source],
		signedText(clock.offset_ns, ns => instantText(ns, 1000)),
		clock.uncertainty_ns === undefined ? 'unknown' : timeText(clock.uncertainty_ns),
		clock.wall_offset_ns === undefined ? '-' : signedText(clock.wall_offset_ns, timeText),
		`${Math.floor(coverage * 1000) / 10}%`,
	]));
}

/** @param {CaptureData} data @returns {Section} */
function hostsSection({ show: { hosts = [], links = [], calls = {} } }) {
	const all = sum(Object.values(calls));
	const body = h('div', {},
		h('div', { class: 'card' }, h('h3', {}, 'Network time, there and back'),
			links.length > 0 && firstFew('links', links, 10, linkTable),
			h('p', { class: 'soft' }, `Joined ${countText(calls.joined)} of ` +
				`${plural(all, 'call')} to other hosts`,
			'. ', calls.joined < all && link({ view: 'coverage' }, 'Why not all'))),
		h('div', { class: 'card clocks' },
			h('h3', {}, 'How far each clock is ahead, and the time traced'),
			firstFew('hosts', hosts, 10, clockTable)));

	return {
		id: 'hosts',
		title: 'Hosts',
		intro: 'A round trip is measured; how it splits between the two ways is not. All times ' +
			'on this page are on the first host\'s clock.',
		body,
		tiersOf: findingTiers,
	};
}
