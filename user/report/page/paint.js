// SPDX-License-Identifier: GPL-2.0
// Draws the timeline's lanes on a canvas.

const LANES = { axis: 24, height: 22, bar: 14, few_arrows: 40, most_arrows: 250 };

/** Their heights. @type {Record<string, number>} */
const THIN_BARS = { empty: 2, sleep: LANES.bar / 2, other: LANES.bar / 2 };

/** @param {number} width of the canvas */
function labelWidth(width) {
	return Math.min(170, Math.round(width * 0.3));
}

/** The strokes of each state's tile, of 6 by 6, to match style.css.
 * @type {Record<string, string>} */
const HATCHES = {
	queued: 'M0 6L6 0M-1 1L1 -1M5 7L7 5',
	lock: 'M0 3H6M3 0V6',
	held: 'M0 3H6M3 0V6',
	io: 'M3 0V6',
	full: 'M0 0L6 6M-1 5L1 7M5 -1L7 1',
	sleep: 'M2.2 3H3.8',
	inbox: 'M0 3H6',
	remote: 'M0 0L6 6M0 6L6 0',
};

/** @param {HTMLCanvasElement} canvas */
function contextOf(canvas) {
	return /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
}

class Painter {
	/** @param {HTMLCanvasElement} canvas @param {TimelineData} timeline @param {View} view */
	constructor(canvas, timeline, view) {
		this.timeline = timeline;
		this.view = view;
		this.width = canvas.clientWidth;
		this.left = labelWidth(this.width);
		this.height = LANES.axis + view.lanes.length * LANES.height;
		canvas.style.height = `${this.height}px`;
		canvas.width = this.width * devicePixelRatio;
		canvas.height = this.height * devicePixelRatio;
		this.style = getComputedStyle(canvas);
		this.pen = contextOf(canvas);
		this.pen.scale(devicePixelRatio, devicePixelRatio);
		this.pen.font = `12px ${this.style.fontFamily}`;
		this.pen.textBaseline = 'middle';
		this.fills = Object.fromEntries(Object.keys(STATES).map(name => [name, this.tile(name)]));
	}

	/** @param {string} name */
	colour(name) {
		return this.style.getPropertyValue(`--${name}`);
	}

	/** @param {string} state */
	tile(state) {
		const pen = contextOf(h('canvas', { width: 6, height: 6 }));

		if (!HATCHES[state])
			return this.colour(state);
		pen.fillStyle = this.colour(state);
		pen.fillRect(0, 0, 6, 6);
		pen.strokeStyle = this.colour('hatch');
		pen.lineWidth = 1.4;
		pen.stroke(new Path2D(HATCHES[state]));
		return pen.createPattern(pen.canvas, 'repeat') ?? this.colour(state);
	}

	/** Kept near the canvas, as far-off coordinates are drawn inexactly. @param {number} ns */
	x(ns) {
		const part = (ns - this.view.from_ns) / (this.view.until_ns - this.view.from_ns);

		return this.left + Math.min(Math.max(part, -10), 10) * (this.width - this.left);
	}

	/** Of the lane's middle. @param {Lane} lane */
	y(lane) {
		return LANES.axis + (this.view.lanes.indexOf(lane) + 0.5) * LANES.height;
	}

	/** @param {number} ns */
	shows(ns) {
		return ns >= this.view.from_ns && ns <= this.view.until_ns;
	}

	/** @param {Stretch} stretch */
	showsMoreThan({ from_ns, until_ns }) {
		return this.view.from_ns < from_ns || this.view.until_ns > until_ns;
	}

	frame() {
		const { pen, view } = this;
		const room = this.width - this.left;
		const { step, times } = ticksOf(view.from_ns, view.until_ns, Math.max(room / 110, 3.5));

		for (const ns of times) {
			pen.fillStyle = this.colour('line');
			pen.fillRect(Math.round(this.x(ns)), 4, 1, this.height);
			pen.fillStyle = this.colour('soft');
			pen.fillText(instantText(ns, step), this.x(ns) + 4, 11);
		}
		view.lanes.forEach((lane, i) => {
			const y = this.y(lane), chosen = lane === view.cursor?.lane;

			pen.fillStyle = this.colour('line');
			if (!i || lane.tier !== view.lanes[i - 1].tier)
				pen.fillRect(0, y - LANES.height / 2, this.width, 1);
			pen.fillStyle = this.colour('text');
			pen.fillText((chosen ? '▸ ' : '') + this.label(lane), 2, y, this.left - 6);
		});
	}

	/** A thread keeps its id, however long its name is. @param {Lane} lane */
	label({ label, tier = '', tid }) {
		const room = Math.floor(this.left / 6);

		return tid ? `${shortText(tier, room - `${tid}`.length - 1)} ${tid}` :
			shortText(label, room);
	}

	/** Nothing is known of these times, which must not look idle. @param {Lane} lane */
	untraced(lane) {
		for (const [from, until] of lane.is_mark ? [] : unrecorded(this.timeline, lane)) {
			const left = Math.max(this.x(from), this.left);

			this.pen.fillStyle = this.colour('line');
			this.pen.fillRect(left, this.y(lane) - LANES.height / 2,
				Math.max(this.x(until) - left, 0), LANES.height);
		}
	}

	/** Behind the lanes. @param {Stretch} stretch */
	band({ from_ns, until_ns }) {
		this.pen.fillStyle = this.colour('marked');
		this.pen.fillRect(this.x(from_ns), LANES.axis,
			Math.max(this.x(until_ns) - this.x(from_ns), 3), this.height);
	}

	/** @param {Mark} mark */
	underlines({ underlines }) {
		const { pen } = this;

		pen.strokeStyle = this.colour('accent');
		pen.lineWidth = 3;
		for (const { lane, from_ns, until_ns, dashed } of underlines) {
			const left = this.x(from_ns), y = this.y(lane) + LANES.bar / 2 + 2;

			pen.setLineDash(dashed ? [5, 3] : []);
			if (this.view.lanes.includes(lane))
				pen.stroke(new Path2D(`M${left} ${y}H${Math.max(this.x(until_ns), left + 2)}`));
		}
		pen.setLineDash([]);
	}

	/** Shares of the time, as heights one on another.
	 * @param {Lane} lane @param {number} from @param {number} until
	 * @param {[string, number][]} shares */
	stack(lane, from, until, shares) {
		const left = Math.round(this.x(from)), right = Math.round(this.x(until));
		const top = this.y(lane) - LANES.bar / 2;
		let y = top + LANES.bar;

		for (const [state, share] of right > left ? shares : []) {
			const height = Math.min(share * LANES.bar, y - top);

			this.pen.fillStyle = this.fills[state];
			if (state === 'empty')
				this.pen.fillRect(left, this.y(lane) - share, right - left, 2 * share);
			else
				this.pen.fillRect(left, y -= height, right - left, height);
		}
	}

	/** What lies outside the detailed window. @param {Lane} lane */
	summary(lane) {
		const { window, bin_ns } = this.timeline;

		for (let bin = 0; bin < lane.summary[0]?.length; bin++) {
			const from = bin * bin_ns, until = from + bin_ns;

			this.stack(lane, from, Math.min(until, window.from_ns), summaryOf(lane, bin));
			this.stack(lane, Math.max(from, window.until_ns), until, summaryOf(lane, bin));
		}
	}

	/** What fills no whole pixel would vanish, so it is added up. @param {Lane} lane */
	spans(lane) {
		const { view } = this, window = lane.is_mark ? view : this.timeline.window;
		const pixel_ns = (view.until_ns - view.from_ns) / (this.width - this.left);
		/** @type {Record<string, number>[]} */
		const pixels = [];
		/** @param {number} pixel @param {string} state @param {number} share */
		const add = (pixel, state, share) => {
			if (share > 0)
				(pixels[pixel] ??= {})[state] = (pixels[pixel][state] ?? 0) + share;
		};

		for (const span of lane.spans) {
			const from = Math.max(span.from_ns, window.from_ns, view.from_ns);
			const until = Math.min(span.until_ns, window.until_ns, view.until_ns);
			const aside = span.tier && view.tiers.length && !view.tiers.includes(span.tier);
			const state = aside ? 'other' : span.state;
			const left = (from - view.from_ns) / pixel_ns;
			const right = (until - view.from_ns) / pixel_ns;
			const first = Math.ceil(left), last = Math.floor(right);

			if (right <= left)
				continue;
			if (last > first)
				this.bar(state, aside || !span.tier ? '' : span.tier, this.left + first,
					this.left + last, this.y(lane));
			if (last > first && state in THIN_BARS)
				continue;
			add(first - 1, state, Math.min(first, right) - left);
			if (last >= first)
				add(last, state, right - last);
		}
		pixels.forEach((shares, i) => this.stack(lane, view.from_ns + i * pixel_ns,
			view.from_ns + (i + 1) * pixel_ns, Object.entries(shares).sort()));
	}

	/** @param {string} state @param {string} name
	 * @param {number} left @param {number} right @param {number} y */
	bar(state, name, left, right, y) {
		const height = THIN_BARS[state] ?? LANES.bar;

		this.pen.fillStyle = this.fills[state];
		this.pen.fillRect(left, y - height / 2, right - left, height);
		if (!name || right - left < 16)
			return;
		this.pen.fillStyle = this.colour('card');
		this.pen.fillRect(right - 0.5, y - height / 2, 0.5, height);
		if (this.pen.measureText(name).width + 6 < right - left)
			this.pen.fillText(name, left + 3, y + 1);
	}

	/** @param {Lane} lane */
	events(lane) {
		const y = this.y(lane) + LANES.bar / 2;

		this.pen.fillStyle = this.colour('text');
		for (const { ns } of lane.events)
			if (this.shows(ns))
				this.pen.fillRect(this.x(ns) - 0.5, y - 1, 1, 5);
	}

	/** From the waker when it woke the thread, to the thread when it ran.
	 * Returns words on how many there are. */
	arrows() {
		const { pen, view } = this;
		const all = view.lanes.flatMap(lane => lane.wakeups
			.filter(({ ns, by }) => this.shows(ns) && view.lanes.includes(by))
			.map(wakeup => ({ ...wakeup, lane })));
		// Arrows that lie on one another only hide the lanes.
		const places = new Set(all.map(({ ns }) => Math.round(this.x(ns) / 6))).size;

		if (all.length > Math.min(Math.max(3 * places, LANES.few_arrows), LANES.most_arrows))
			return `; zoom in to see ${countText(all.length)} wake-ups`;
		pen.fillStyle = pen.strokeStyle = this.colour('text');
		for (const { ns, ran_ns, by, lane } of all) {
			const dx = this.x(ran_ns) - this.x(ns), dy = this.y(lane) - this.y(by);

			pen.save();
			pen.translate(this.x(ran_ns), this.y(lane));
			pen.rotate(Math.atan2(dy, dx));
			pen.fillRect(-Math.hypot(dx, dy), -0.4, Math.hypot(dx, dy), 0.8);
			pen.fill(new Path2D('M0 0L-7 -3V3Z'));
			pen.restore();
		}
		return all.length ? `, with ${plural(all.length, 'wake-up')}` : '';
	}

	/** Returns a line on what it drew. */
	paint() {
		const { pen, view } = this, { window, event_window } = this.timeline;
		const summarised = this.showsMoreThan(window);

		this.frame();
		pen.rect(this.left, 0, this.width, this.height);
		pen.clip();
		if (view.mark?.stretch)
			this.band(view.mark.stretch);
		for (const lane of view.lanes) {
			this.untraced(lane);
			if (summarised)
				this.summary(lane);
			this.spans(lane);
			this.events(lane);
		}
		if (view.mark)
			this.underlines(view.mark);
		const arrows = view.arrows ? this.arrows() : '';

		pen.strokeStyle = this.colour('accent');
		pen.lineWidth = 2;
		if (summarised)
			pen.strokeRect(this.x(window.from_ns), LANES.axis - 2,
				this.x(window.until_ns) - this.x(window.from_ns), this.height - LANES.axis + 1);
		if (view.cursor)
			pen.strokeRect(this.x(view.cursor.ns) - 3, this.y(view.cursor.lane) - 10, 6, 20);
		return `${timeText(view.until_ns - view.from_ns)} shown` +
			(summarised ? '; what is outside the frame is a summary' : '') +
			(this.showsMoreThan(event_window) ? '; not all of its single events are here' : '') +
			arrows;
	}
}
