// SPDX-License-Identifier: GPL-2.0
// The timeline's controls: zooming, panning, choosing lanes, and reading them. paint.js draws it.

const FEW_THREADS = 20;
const NARROWEST_NS = 1000;
const WHEEL_REST_MS = 200;

class Timeline {
	/** @param {CaptureData} data */
	constructor(data) {
		this.data = data;
		this.length_ns = Math.max(data.show.duration_ns, NARROWEST_NS);
		this.lanes = lanesOf(data.timeline);
		/** @type {View} */
		this.view = { ...data.timeline.window, lanes: [], tiers: [], arrows: true };
		this.canvas = h('canvas', {
			'tabindex': 0, 'role': 'application', 'aria-label': 'Timeline of CPUs and threads',
			'aria-describedby': 'timeline-keys',
		});
		this.shown = h('p', { class: 'soft shown' });
		this.caption = h('div');
		this.legend = h('div');
		this.readout = h('p', { 'class': 'readout', 'aria-live': 'polite' },
			'Point at a lane to read it.');
		this.threads = chooser('Threads', this.threadOptions(),
			threads => choose({ view: 'timeline', threads }));
		this.arrows = h('input', { type: 'checkbox' });
		this.arrows.addEventListener('change',
			() => choose({ view: 'timeline', arrows: this.arrows.checked ? '' : 'no' }));
		this.width = 0;
		this.has_moved = false;
		/** @type {string | null} */
		this.mark_name = null;
		this.listenToMouse();
		this.canvas.addEventListener('keydown', event => this.press(event));
		for (const type of ['keyup', 'blur', 'pointerup', 'pointercancel'])
			this.canvas.addEventListener(type, () => this.save());
		new ResizeObserver(() => this.canvas.clientWidth === this.width || this.draw())
			.observe(this.canvas);
		addEventListener('themechange', () => this.draw());
	}

	threadOptions() {
		const { threads } = this.lanes, tiers = new Set(threads.map(lane => lane.tier ?? ''));

		return [['few', 'the busiest'], ['all', `all ${threads.length}`], ['marked', 'in question'],
			...[...tiers].map(tier => [`of:${tier}`, `of ${tier}`])];
	}

	/** @param {string | null} wanted */
	chooseLanes(wanted) {
		const { view } = this, { mark } = view, { cpus, threads } = this.lanes;
		const marked = mark?.threads ?? [];
		const value = this.threads.set(marked.length ? wanted ?? 'marked' :
			wanted === 'marked' ? null : wanted);
		const broad = { few: threads.slice(0, FEW_THREADS), all: threads }[value];
		const chosen = broad ??
			(value === 'marked' ? marked : threads.filter(lane => `of:${lane.tier}` === value));
		const tiers = [...new Set(chosen.map(lane => `${lane.tier}`))];
		const grouped = tiers.flatMap(tier => chosen.filter(lane => lane.tier === tier));

		this.threads.select.options[2].hidden = !marked.length;
		view.tiers = broad || mark?.own && value === 'marked' ? [] : tiers;
		// On a large machine, the CPUs would push what was asked for off the screen.
		view.lanes = mark?.own && value === 'marked' ? [mark.own, ...grouped, ...mark.cpus] :
			[...mark?.own ? [mark.own] : [], ...cpus, ...grouped];
		if (view.cursor && !view.lanes.includes(view.cursor.lane))
			view.cursor = undefined;
	}

	/** What the other lanes lack of a marked time. @param {Stretch} stretch */
	lackText({ from_ns, until_ns }) {
		const { window } = this.data.timeline;

		if (from_ns < 0)
			return `It ${until_ns > 0 ? 'began' : 'ended'} before the capture, where the ` +
				'timeline starts. ';
		return (from_ns < window.from_ns || Math.min(until_ns, this.length_ns) > window.until_ns) &&
			['The other lanes have only a summary of that time. For their detail, add ',
				h('code', {}, `--at ${Math.floor(from_ns / 1e6)}ms`), ' to the command. '];
	}

	/** @param {string | null} name */
	chooseMark(name) {
		const mark = this.view.mark = markOf(this.data, this.lanes, name);

		this.mark_name = name;
		this.view.cursor = undefined;
		fill(this.caption, !!name && !mark && absent(`This page has no ${name.replace(':', ' ')}.`),
			mark?.stretch && h('p', { class: 'banner' }, mark.text, ' ',
				this.lackText(mark.stretch),
				link({ view: 'timeline', mark: '', threads: '' }, 'Clear the mark')));
	}

	/** @param {URLSearchParams} chosen */
	restore(chosen) {
		const from = Number(chosen.get('from')), ns = Number(chosen.get('until')) - from;

		if (chosen.get('mark') !== this.mark_name)
			this.chooseMark(chosen.get('mark'));
		this.chooseLanes(chosen.get('threads'));
		this.view.arrows = this.arrows.checked = chosen.get('arrows') !== 'no';
		this.drawLegend();

		const stretch = this.view.mark?.stretch;
		const { from_ns, until_ns } = stretch ?? this.data.timeline.window;
		const margin_ns = stretch ? (until_ns - from_ns) / 10 : 0;

		if (ns > 0 && Number.isFinite(ns))
			this.show(from, ns);
		else
			this.show(from_ns - margin_ns, until_ns - from_ns + 2 * margin_ns);
		this.has_moved = false;
	}

	/** A drag, a turn of the wheel or a held key changes the address once, when it ends. */
	save() {
		const { from_ns, until_ns } = this.view;

		if (this.has_moved)
			choose({ view: 'timeline', from: Math.round(from_ns), until: Math.round(until_ns) });
		this.has_moved = false;
	}

	drawLegend() {
		const { timeline, show } = this.data, { window, events } = timeline;
		const { lanes, tiers } = this.view;
		const states = new Set(lanes.flatMap(lane => lane.spans.map(span => span.state)));

		if (window.from_ns || window.until_ns < show.duration_ns)
			states.add('run').add('queued').add('held');
		fill(this.legend, legend([...states],
			events.length > 0 && h('span', {}, swatch('event'), 'single event'),
			lanes.some(lane => unrecorded(timeline, lane).length) &&
				h('span', {}, swatch('untraced'), 'not on record'),
			tiers.length > 0 &&
				h('span', {}, swatch('aside'), 'on a CPU: a tier that is not shown')));
	}

	draw() {
		this.width = this.canvas.clientWidth;
		if (this.width)
			this.shown.textContent =
				new Painter(this.canvas, this.data.timeline, this.view).paint();
	}

	get shown_ns() {
		return this.view.until_ns - this.view.from_ns;
	}

	/** @param {number} from_ns @param {number} ns */
	show(from_ns, ns) {
		const length = Math.min(Math.max(ns, NARROWEST_NS), this.length_ns);
		const from = Math.min(Math.max(from_ns, 0), this.length_ns - length);

		this.has_moved ||=
			Math.abs(from - this.view.from_ns) + Math.abs(length - this.shown_ns) > 1;
		this.view.from_ns = from;
		this.view.until_ns = from + length;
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
		this.readout.textContent = describeLane(this.data.timeline, lane, ns, near_ns);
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
		const pixel_ns = () => this.shown_ns / (this.width - labelWidth(this.width));
		/** @param {MouseEvent} event */
		const timeAt = event =>
			view.from_ns + Math.max(event.offsetX - labelWidth(this.width), 0) * pixel_ns();
		/** @param {MouseEvent} event */
		const point = event => {
			const lane = view.lanes[Math.floor((event.offsetY - LANES.axis) / LANES.height)];

			if (lane)
				this.read(lane, timeAt(event), 2 * pixel_ns());
		};
		let held_ns = 0, resting = 0;

		canvas.addEventListener('pointerdown', event => {
			canvas.setPointerCapture(event.pointerId);
			held_ns = timeAt(event);
			point(event);
		});
		canvas.addEventListener('pointermove', event => {
			if (canvas.hasPointerCapture(event.pointerId))
				this.show(view.from_ns + held_ns - timeAt(event), this.shown_ns);
			else
				point(event);
		});
		canvas.addEventListener('dblclick', event => {
			this.zoom(0.25, timeAt(event));
			this.save();
		});
		canvas.addEventListener('wheel', event => {
			if (!event.ctrlKey && !event.metaKey)
				return;
			event.preventDefault();
			this.zoom(event.deltaY < 0 ? 0.8 : 1.25, timeAt(event));
			clearTimeout(resting);
			resting = setTimeout(() => this.save(), WHEEL_REST_MS);
		}, { passive: false });
	}

	controls() {
		const moves = Object.entries({
			'Zoom in': () => this.zoom(0.5), 'Zoom out': () => this.zoom(2),
			'Earlier': () => this.pan(-0.5), 'Later': () => this.pan(0.5),
			'Whole capture': () => this.show(0, this.length_ns),
		});

		return h('p', { class: 'controls' }, moves.map(([label, move]) => button(label, () => {
			move();
			this.save();
		})), this.threads.element, h('label', {}, this.arrows, ' Wake-up arrows'));
	}
}

/** @param {CaptureData} data @returns {Section} */
function timelineSection(data) {
	const timeline = new Timeline(data);

	return {
		id: 'timeline',
		title: 'Timeline',
		intro: 'What each CPU and thread was doing. An arrow runs from a thread to one that it ' +
			'woke. A blank is idleness, or time that left no record. Where runs are too short to ' +
			'draw, the height is their share of the time.',
		body: [
			timeline.caption, timeline.controls(),
			h('div', { class: 'card' }, timeline.shown, timeline.canvas, timeline.readout,
				timeline.legend),
			h('p', { class: 'soft', id: 'timeline-keys' },
				'Drag to pan; double-click, or hold Ctrl and scroll, to zoom. Keys: + and - zoom, ',
				'0 shows all, ← and → pan, ↑ and ↓ choose a lane, n and p step through it.'),
		],
		keys: ['mark', 'from', 'until', 'threads', 'arrows'],
		show: chosen => timeline.restore(chosen),
	};
}
