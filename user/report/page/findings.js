// SPDX-License-Identifier: GPL-2.0
// The causes of lost time, each with links to its evidence.

/** For each cause: what it means, then the sections that show it, the best first.
 * @type {Record<string, string[]>} */
const CAUSES = {
	'affinity': ['Pinned to busy CPUs while others idle', 'timeline', 'sched'],
	'quota': ['Throttled by a CPU limit', 'timeline', 'use', 'sched'],
	'neighbour': ['Queued behind another workload', 'timeline', 'waits', 'sched'],
	'saturation': ['More work than CPUs', 'timeline', 'use', 'sched'],
	'idle-cpu': ['Queued while a CPU idles', 'timeline', 'sched'],
	'lock': ['Threads take turns at one lock', 'waits', 'timeline', 'flames'],
	'priority-inversion': ['A lock\'s holder cannot get a CPU', 'waits', 'timeline'],
	'slow-stage': ['One stage holds up the others', 'waits', 'shapes', 'timeline'],
	'herd': ['Many are woken for the work of one', 'timeline', 'sched'],
	'tcp-delay': ['Waiting for a TCP timer', 'waits', 'shapes', 'timeline'],
	'disk': ['Blocked on a disk', 'waits', 'use', 'timeline'],
	'memory': ['Short of memory', 'waits', 'use', 'timeline'],
	'chatter': ['A flood of tiny messages', 'timeline', 'shapes', 'waits'],
	'network': ['Slow between two hosts', 'hosts', 'shapes'],
	'pool': ['Requests wait for a free worker or connection', 'shapes', 'use', 'timeline'],
	'gc': ['Held up by a garbage collector', 'timeline', 'flames', 'shapes'],
	'repeated-calls': ['Many calls in a row', 'shapes', 'timeline'],
	'steal': ['The hypervisor took the CPU', 'use', 'sched'],
	'straggler': ['One worker finishes late', 'timeline', 'sched'],
};

/** @type {Record<string, string>} */
const EVIDENCE_NAMES = {
	timeline: 'Timeline', sched: 'Scheduler', use: 'Resources', waits: 'Who waits for whom',
	shapes: 'Shapes', flames: 'Flame graphs', hosts: 'Hosts', breakdown: 'Breakdown',
};

/** @param {Finding} finding */
function findingTitle({ cause, culprit, object }) {
	return [`${CAUSES[cause]?.[0] ?? cause}: `, tierElement(culprit),
		object && h('span', { class: 'object' }, ` (${object})`)];
}

/** @param {Finding} finding */
function findingTiers(finding) {
	return [finding.victim_tier, finding.culprit_tier];
}

/** @param {CaptureData} data @param {Finding} finding */
function evidenceViews(data, finding) {
	const views = CAUSES[finding.cause]?.slice(1) ?? ['timeline', 'waits'];
	const has = /** @type {Record<string, unknown>} */ ({
		...data, shapes: data.read.sketches, flames: data.flames?.length, hosts: data.show.hosts,
		breakdown: data.why.services.length,
	});

	// A slow tier, unlike a stage behind a full pipe, shows best in true latency.
	if (finding.object.startsWith('shape '))
		views.unshift('shapes');
	if (finding.figures.requests)
		views.push('breakdown');
	return [...new Set(views)].filter(view => has[view]);
}

/** @param {CaptureData} data @param {number} rank @param {string} view @param {Child[]} children */
function evidenceLink({ why, flames = [] }, rank, view, ...children) {
	return link({
		...view === 'timeline' && timelineChoices(`finding:${rank}`),
		...view === 'flames' && flameChoices(flames, why.findings[rank - 1]),
		view, finding: rank, in: view,
	}, children);
}

/** @param {Finding} finding @param {number} rank */
function findingBanner(finding, rank) {
	return [h('p', {}, h('b', {}, `Evidence for finding ${rank}. `, findingTitle(finding))),
		h('p', {}, finding.evidence, ' ', link({ view: 'findings' }, 'Back to the findings'))];
}

/** @param {CaptureData} data @param {Finding} finding */
function findingCard(data, finding) {
	const rank = data.why.findings.indexOf(finding) + 1, views = evidenceViews(data, finding);
	const { speedup, given } = finding.estimate;

	return h('article', { class: 'card finding' },
		h('div', { class: 'lost' }, h('b', {}, timeText(finding.lost_ns)), 'lost by ',
			tierElement(finding.victim), finding.scope === 'tail' && ' in\u00a0the\u00a0tail',
			h('code', {}, finding.cause)),
		h('div', {},
			h('h3', {}, evidenceLink(data, rank, views[0], `${rank}. `, findingTitle(finding))),
			h('p', {}, finding.evidence),
			h('p', {}, h('b', {}, 'What to do: '), finding.next),
			speedup >= 1.1 && h('p', { class: 'soft' },
				`Estimate: about ${speedup.toFixed(speedup < 10 ? 1 : 0)} `,
				`times as fast, ${given}.`),
			h('p', { class: 'links' }, 'See the evidence:',
				views.map(view => evidenceLink(data, rank, view, EVIDENCE_NAMES[view])))));
}

/** @param {CaptureData} data @returns {Section} */
function findingsSection(data) {
	const { findings, time_spent, caveats } = data.why;

	return {
		id: 'findings',
		title: 'Findings',
		intro: 'What lost the most time, worst first. Time is summed over threads or ' +
			'requests, so it can be longer than the capture.',
		body: [
			findings.length ?
				firstFew('findings', findings, 8, few => few.map(one => findingCard(data, one)),
					'finding') :
				h('p', { class: 'card' }, h('b', {}, 'No findings. '), time_spent),
			caveats.map(note),
			data.places.length > 0 && h('div', { class: 'card places' },
				firstFew('places', data.places, 5, few => table(['Tiers', 'Where they run'],
					few.map(([tiers, place]) => [tierElement(tiers), place])))),
		],
	};
}
