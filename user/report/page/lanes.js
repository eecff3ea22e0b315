// SPDX-License-Identifier: GPL-2.0
// The timeline's data: a lane for each CPU and thread, and what a link marks in them.

/** @param {LaneData} data @returns {Lane} */
function emptyLane(data) {
	return {
		...data, label: data.label ?? `${data.tier} ${data.tid}`,
		spans: [], events: [], wakeups: [],
	};
}

/** @param {Lane | undefined} lane @param {number} from_ns @param {number} ns
 * @param {string} state @param {string} label */
function addSpan(lane, from_ns, ns, state, label, tier = '') {
	if (ns)
		lane?.spans.push({ from_ns, until_ns: from_ns + ns, state, label, tier });
}

/** @param {TimelineData} timeline @returns {Lanes} */
function lanesOf({ names, runs, waits, events, ...lists }) {
	const [cpus, threads] = [lists.cpus, lists.threads]
		.map(list => new Map(list.map(data => [data.id, emptyLane(data)])));

	for (const [from, ns, tid, cpu, tier] of runs) {
		const thread = threads.get(tid), own = cpus.get(cpu);

		addSpan(own, from, ns, 'run', `running ${thread?.label ?? names[tier]}`,
			names[tier]);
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

/** The times of which a lane has no record. @param {TimelineData} timeline @param {Lane} lane */
function unrecorded({ untraced }, { recorded }) {
	return recorded ? [[-Infinity, recorded.from_ns], [recorded.until_ns, Infinity], ...untraced] :
		untraced;
}

/** What a lane shows at a time, with the events within so much of it.
 * @param {TimelineData} timeline @param {Lane} lane @param {number} ns @param {number} near_ns */
function describeLane(timeline, lane, ns, near_ns) {
	const { window, bin_ns } = timeline;
	const span = lane.spans.find(one => one.from_ns <= ns && ns < one.until_ns);
	const events = lane.events.filter(event => Math.abs(event.ns - ns) <= near_ns);
	const is_unknown = unrecorded(timeline, lane).some(([from, until]) => from <= ns && ns < until);
	let text = lane.is_mark ? 'before or after it' : 'idle, or not on record';

	if (span)
		text = `${span.label}, for ${timeText(span.until_ns - span.from_ns)}`;
	else if (is_unknown)
		text = 'not on record';
	else if (!lane.is_mark && (ns < window.from_ns || ns > window.until_ns))
		text = `in that ${timeText(bin_ns)}, about ` + summaryOf(lane, Math.floor(ns / bin_ns))
			.map(([state, share]) => `${shareText(share, 1)} ${STATES[state]}`).join(', ');
	return `${lane.label} at ${instantText(ns, 1000)}: ${text}` +
		(events.length ? `. ${plural(events.length, 'event')}: ` : '') +
		events.slice(0, 3).map(event => event.text).join('; ') + (events.length > 3 ? '; …' : '');
}

/** The start of the lane's next span or event, forwards (1) or backwards (-1).
 * @param {Lane} lane @param {number} ns @param {number} way */
function nextInLane(lane, ns, way) {
	return [...lane.spans.map(span => span.from_ns), ...lane.events.map(event => event.ns)]
		.filter(time => (time - ns) * way > 0).sort((a, b) => (a - b) * way)[0] ?? ns;
}

// Marks. One with a time has a lane of its own, made from its own records, since the timeline may
// have only a summary of that time.

/** A link that marks "finding:RANK", "sketch:ID" or "delay:RANK". @param {string} mark */
function timelineChoices(mark) {
	return { view: 'timeline', mark, from: '', until: '', threads: '' };
}

/** A thread that has no lane gets an empty one.
 * @param {Lanes} lanes @param {{tid: number, lane?: number, tier: string}[]} members */
function threadLanes({ threads }, members) {
	const byId = new Map(members.filter(one => one.tid).map(one => [one.lane ?? one.tid, one]));

	return [...byId].map(([id, { tid, tier }]) => threads.find(lane => lane.id === id) ??
		emptyLane({ id, tid, tier, summary: [], recorded: { from_ns: 0, until_ns: 0 } }));
}

/** @param {string} label @returns {Lane} */
function markLane(label) {
	return { ...emptyLane({ id: 0, label, tier: '', summary: [] }), is_mark: true };
}

/** @param {CaptureData} data @param {Lanes} lanes @param {Sketch} sketch @returns {Mark} */
function sketchMark({ origin_ns }, lanes, sketch) {
	const { id, slices, critical_path, uncertain, start_ns, latency_ns } = sketch;
	const threads = threadLanes(lanes, [...slices, ...critical_path]);
	const own = markLane('The request');
	/** @param {Slice | Step} one @param {number} ns */
	const underline = (one, ns) => threads.filter(lane => lane.id === (one.lane ?? one.tid))
		.map(lane => ({
			lane, from_ns: one.start_ns - origin_ns, until_ns: one.start_ns - origin_ns + ns,
			dashed: uncertain,
		}));

	for (const step of critical_path)
		addSpan(own, step.start_ns - origin_ns, step.duration_ns, stepState(step),
			uncertain ? 'not known' : `${step.tier} ${stepText(step)}`);
	return {
		text: [link({ view: 'sketch', sketch: id }, `Sketch ${id}`),
			`, ${pathText(sketch.path)}, ${timeText(latency_ns)}. `, uncertain ?
				'It is uncertain: its slices have a dashed underline, and some may be another\'s.' :
				'Its critical path is underlined.'],
		threads, cpus: lanes.cpus, own,
		stretch: { from_ns: start_ns - origin_ns, until_ns: start_ns - origin_ns + latency_ns },
		underlines: uncertain ? slices.flatMap(one => underline(one, one.end_ns - one.start_ns)) :
			critical_path.flatMap(step => underline(step, step.duration_ns)),
	};
}

/** @param {CaptureData} data @param {Lanes} lanes @param {Delay} delay @returns {Mark} */
function delayMark({ origin_ns }, lanes, delay) {
	const from_ns = delay.start_ns - origin_ns, until_ns = from_ns + delay.delay_ns;
	const threads = threadLanes(lanes, [delay, ...delay.meanwhile]), own = markLane('The delay');
	const text = `${threads[0]?.label} was queued for CPU ${delay.cpu}`;

	addSpan(own, from_ns, delay.delay_ns, 'queued', text);
	return {
		text: `${text} for ${timeText(delay.delay_ns)}. Meanwhile: ${meanwhileText(delay)}.`,
		threads, cpus: lanes.cpus.filter(lane => lane.id === delay.cpu), own,
		stretch: { from_ns, until_ns },
		underlines: threads.slice(0, 1).map(lane => ({ lane, from_ns, until_ns, dashed: false })),
	};
}

/** @param {CaptureData} data @param {Lanes} lanes @param {string | null} name
 * @returns {Mark | undefined} */
function markOf(data, lanes, name) {
	const [kind, which] = name?.split(':') ?? [];
	const finding = data.why.findings[Number(which) - 1];
	const delay = data.sched?.worst[Number(which) - 1];
	const sketch = data.sketches.find(one => one.id === which);

	if (kind === 'sketch' && sketch)
		return sketchMark(data, lanes, sketch);
	if (kind === 'delay' && delay)
		return delayMark(data, lanes, delay);
	if (kind === 'finding' && finding)
		return {
			threads: lanes.threads.filter(lane => findingTiers(finding).includes(`${lane.tier}`)),
			cpus: lanes.cpus, underlines: [],
		};
}
