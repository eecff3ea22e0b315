// SPDX-License-Identifier: GPL-2.0
// The timeline's data, as a lane for each CPU and thread.

/** @param {{id: number, label: string, tier?: string, summary: string[]}[]} list
 * @returns {Map<number, Lane>} */
function emptyLanes(list) {
	return new Map(list.map(({ id, label, tier, summary }) =>
		[id, { id, label, tier, summary, spans: [], events: [], wakeups: [] }]));
}

/** @param {Lane | undefined} lane @param {number} from_ns @param {number} ns
 * @param {string} state @param {string} label */
function addSpan(lane, from_ns, ns, state, label, tier = '') {
	if (ns)
		lane?.spans.push({ from_ns, until_ns: from_ns + ns, state, label, tier });
}

/** @param {TimelineData} timeline */
function lanesOf({ names, runs, waits, events, ...lists }) {
	const cpus = emptyLanes(lists.cpus), threads = emptyLanes(lists.threads);

	for (const [from, ns, tid, cpu, tier] of runs) {
		const thread = threads.get(tid), own = cpus.get(cpu);

		addSpan(own, from, ns, 'run', `running ${thread?.label ?? names[tier]}`, names[tier]);
		addSpan(thread, from, ns, 'run', `running on ${own?.label ?? 'a CPU with no lane'}`);
	}
	for (const [from, blocked, queued, tid, reason, object, waker_tid, waker] of waits) {
		const thread = threads.get(tid), by = threads.get(waker_tid), woken = from + blocked;

		addSpan(thread, from, blocked, stateOf(names[reason]),
			waitText(names[reason], names[object]) +
			(waker_tid ? `, woken by ${by?.label ?? names[waker]}` : ''));
		addSpan(thread, woken, queued, 'queued', STATES.queued);
		if (by)
			thread?.wakeups.push({ ns: woken, ran_ns: woken + queued, by });
	}
	for (const [ns, tid, cpu, text] of events)
		(threads.get(tid) ?? cpus.get(cpu))?.events.push({ ns, text: names[text] });
	for (const lane of [...cpus.values(), ...threads.values()])
		lane.spans.sort((a, b) => a.from_ns - b.from_ns);
	return { cpus: [...cpus.values()], threads: [...threads.values()] };
}

/** The states of a summary, and the share that each has of a bin.
 * @param {Lane} lane @param {number} bin @returns {[string, number][]} */
function summaryOf(lane, bin) {
	return lane.summary.map((letters, i) =>
		[['run', 'queued', 'held'][i], (letters.charCodeAt(bin) - 'a'.charCodeAt(0)) / 20]);
}

/** What a lane shows at a time, with the events within so much of it.
 * @param {TimelineData} timeline @param {Lane} lane @param {number} ns @param {number} near_ns */
function describeLane({ window, bin_ns, untraced }, lane, ns, near_ns) {
	const span = lane.spans.find(one => one.from_ns <= ns && ns < one.until_ns);
	const events = lane.events.filter(event => Math.abs(event.ns - ns) <= near_ns);
	const paused = untraced.some(([from, until]) => from <= ns && ns < until);
	const detail = span ? `${span.label}, for ${timeText(span.until_ns - span.from_ns)}` :
		paused ? 'not traced' : 'idle, or not on record';
	const summary = () => `in that ${timeText(bin_ns)}, about ` +
		summaryOf(lane, Math.floor(ns / bin_ns))
			.map(([state, share]) => `${shareText(share, 1)} ${STATES[state]}`).join(', ');

	return `${lane.label} at ${instantText(ns, 1000)}: ` +
		(ns < window.from_ns || ns > window.until_ns ? summary() : detail) +
		(events.length ? `. ${plural(events.length, 'event')}: ` : '') +
		events.slice(0, 3).map(event => event.text).join('; ') + (events.length > 3 ? '; …' : '');
}

/** The start of the lane's next span or event, forwards (1) or backwards (-1).
 * @param {Lane} lane @param {number} ns @param {number} way */
function nextInLane(lane, ns, way) {
	return [...lane.spans.map(span => span.from_ns), ...lane.events.map(event => event.ns)]
		.filter(time => (time - ns) * way > 0).sort((a, b) => (a - b) * way)[0] ?? ns;
}
