// SPDX-License-Identifier: GPL-2.0
// The timeline. paint.js draws it.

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

// The timeline's controls: zooming, panning, choosing lanes, and reading them.

const FEW_THREADS = 20;
const NARROWEST_NS = 1000;

class Timeline {
	/** @param {CaptureData} data */
	constructor(data) {
		this.data = data.timeline;
		this.length_ns = Math.max(data.show.duration_ns, NARROWEST_NS);
		this.lanes = lanesOf(data.timeline);
		/** @type {View} */
		this.view = { ...this.data.window, lanes: [], tiers: [], arrows: true };
		this.canvas = h('canvas', {
			'tabindex': 0, 'role': 'application', 'aria-label': 'Timeline of CPUs and threads',
			'aria-describedby': 'timeline-keys',
		});
		this.shown = h('span', { class: 'soft shown' });
		this.readout = h('p', { 'class': 'readout', 'aria-live': 'polite' },
			'Point at a lane to read it.');
		this.threads = chooser('Threads', this.threadOptions(), () => this.chooseLanes());
		/** @type {Lane[]} */
		this.linked = [];
		this.listenToMouse();
		this.canvas.addEventListener('keydown', event => this.press(event));
		new ResizeObserver(() => this.canvas.clientWidth === this.width || this.draw())
			.observe(this.canvas);
		addEventListener('themechange', () => this.draw());
		this.width = 0;
		this.chooseLanes();
	}

	threadOptions() {
		const { threads } = this.lanes, tiers = new Set(threads.map(lane => lane.tier ?? ''));

		return [['few', 'the busiest'], ['all', `all ${threads.length}`],
			['linked', 'in question'], ...[...tiers].map(tier => [`=${tier}`, `of ${tier}`])];
	}

	chooseLanes() {
		const { cpus, threads } = this.lanes, { value, options } = this.threads.select;
		const broad = { few: threads.slice(0, FEW_THREADS), all: threads }[value];
		const chosen = broad ??
			(value === 'linked' ? this.linked : threads.filter(lane => `=${lane.tier}` === value));

		options[2].hidden = !this.linked.length;
		this.view.tiers = broad ? [] : [...new Set(chosen.map(lane => `${lane.tier}`))];
		this.view.cursor = undefined;
		this.view.lanes = [...cpus, ...[...new Set(chosen.map(lane => lane.tier))]
			.flatMap(tier => chosen.filter(lane => lane.tier === tier))];
		this.draw();
	}

	/** Show only the threads that a link is about, if it is about any.
	 * @param {(lane: Lane) => boolean} wanted */
	narrow(wanted) {
		const { select } = this.threads;

		this.linked = this.lanes.threads.filter(wanted);
		if (!this.linked.length && select.value !== 'linked')
			return;
		select.value = this.linked.length ? 'linked' : 'few';
		this.chooseLanes();
	}

	draw() {
		this.width = this.canvas.clientWidth;
		if (this.width)
			this.shown.textContent = new Painter(this.canvas, this.data, this.view).paint();
	}

	get shown_ns() {
		return this.view.until_ns - this.view.from_ns;
	}

	/** @param {number} from_ns @param {number} ns */
	show(from_ns, ns) {
		const length = Math.min(Math.max(ns, NARROWEST_NS), this.length_ns);

		this.view.from_ns = Math.min(Math.max(from_ns, 0), this.length_ns - length);
		this.view.until_ns = this.view.from_ns + length;
		this.draw();
	}

	/** @param {number} factor */
	zoom(factor, about_ns = this.view.from_ns + this.shown_ns / 2) {
		const ns = Math.max(this.shown_ns * factor, NARROWEST_NS);

		this.show(about_ns - (about_ns - this.view.from_ns) * ns / this.shown_ns, ns);
	}

	/** @param {number} part */
	pan(part) {
		this.show(this.view.from_ns + part * this.shown_ns, this.shown_ns);
	}

	/** @param {Lane} lane @param {number} ns @param {number} near_ns */
	read(lane, ns, near_ns) {
		this.readout.textContent = describeLane(this.data, lane, ns, near_ns);
	}

	/** Down so many lanes, and on so many items. @param {number} down @param {number} on */
	moveCursor(down, on) {
		const { lanes, cursor, from_ns, until_ns } = this.view;
		const lane = cursor ? lanes[lanes.indexOf(cursor.lane) + down] ?? cursor.lane : lanes[0];
		let ns = cursor && cursor.ns >= from_ns && cursor.ns <= until_ns ? cursor.ns :
			from_ns + this.shown_ns / 2;

		if (!lane)
			return;
		ns = on ? nextInLane(lane, ns, on) : ns;
		this.view.cursor = { lane, ns };
		this.read(lane, ns, 0);
		this.show(ns < from_ns || ns > until_ns ? ns - this.shown_ns / 2 : from_ns, this.shown_ns);
	}

	/** @param {KeyboardEvent} event */
	press(event) {
		const action = {
			'+': () => this.zoom(0.5), '=': () => this.zoom(0.5), '-': () => this.zoom(2),
			'0': () => this.show(0, this.length_ns),
			'ArrowLeft': () => this.pan(-0.25), 'ArrowRight': () => this.pan(0.25),
			'ArrowUp': () => this.moveCursor(-1, 0), 'ArrowDown': () => this.moveCursor(1, 0),
			'n': () => this.moveCursor(0, 1), 'p': () => this.moveCursor(0, -1),
		}[event.key];

		if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
			event.preventDefault();
			action();
		}
	}

	listenToMouse() {
		const { canvas, view } = this;
		const pixel_ns = () => this.shown_ns / (this.width - LANES.label);
		/** @param {MouseEvent} event */
		const timeAt = event =>
			view.from_ns + Math.max(event.offsetX - LANES.label, 0) * pixel_ns();
		let held_ns = 0;

		canvas.addEventListener('pointerdown', event => held_ns = timeAt(event));
		canvas.addEventListener('pointermove', event => {
			const lane = view.lanes[Math.floor((event.offsetY - LANES.axis) / LANES.height)];

			if (event.buttons === 1)
				this.show(view.from_ns + held_ns - timeAt(event), this.shown_ns);
			else if (lane)
				this.read(lane, timeAt(event), 2 * pixel_ns());
		});
		canvas.addEventListener('dblclick', event => this.zoom(0.25, timeAt(event)));
		canvas.addEventListener('wheel', event => {
			if (!event.ctrlKey && !event.metaKey)
				return;
			event.preventDefault();
			this.zoom(event.deltaY < 0 ? 0.8 : 1.25, timeAt(event));
		}, { passive: false });
	}

	controls() {
		const arrows = h('input', { type: 'checkbox', checked: true });

		arrows.addEventListener('change', () => {
			this.view.arrows = arrows.checked;
			this.draw();
		});
		return h('p', { class: 'controls' },
			button('Zoom in', () => this.zoom(0.5)), button('Zoom out', () => this.zoom(2)),
			button('Earlier', () => this.pan(-0.5)), button('Later', () => this.pan(0.5)),
			button('Whole capture', () => this.show(0, this.length_ns)), this.threads.element,
			h('label', {}, arrows, ' Wake-up arrows'), this.shown);
	}
}

/** @param {CaptureData} data @returns {Section} */
function timelineSection(data) {
	const timeline = new Timeline(data), { window, events, untraced } = data.timeline;
	const states = timeline.lanes.threads.flatMap(lane => lane.spans.map(span => span.state));

	if (window.from_ns || window.until_ns < data.show.duration_ns)
		states.push('held');
	return {
		id: 'timeline',
		title: 'Timeline',
		intro: 'What each CPU and thread was doing. An arrow runs from a thread to one that it ' +
			'woke. A blank is idleness, or time that left no record. Where runs are too short to ' +
			'draw, the height is their share of the time.',
		body: [
			timeline.controls(),
			legend(states, events.length > 0 && h('span', {}, swatch('event'), 'single event'),
				untraced.length > 0 && h('span', {}, swatch('untraced'), 'not traced'),
				h('span', {}, swatch('aside'), 'on a CPU: a tier that is not shown')),
			h('div', { class: 'card' }, timeline.canvas, timeline.readout),
			h('p', { class: 'soft', id: 'timeline-keys' },
				'Drag to pan; double-click, or hold Ctrl and scroll, to zoom. Keys: + and - zoom, ',
				'0 shows all, ← and → pan, ↑ and ↓ choose a lane, n and p step through it.'),
		],
		mark: finding => timeline.narrow(lane => findingTiers(finding).includes(`${lane.tier}`)),
		follow(route) {
			const from = Number(route.get('from')), ns = Number(route.get('until')) - from;
			const tids = route.get('tids')?.split(' ') ?? [];

			if (!(ns > 0))
				return;
			timeline.narrow(lane => tids.includes(`${lane.id}`));
			timeline.show(from - ns / 10, ns * 1.2);
		},
	};
}
