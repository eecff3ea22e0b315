// SPDX-License-Identifier: GPL-2.0
// Flame graphs. A frame is a button that zooms in on it.

const FRAME_HEIGHT = 19;
const NARROWEST_FRAME = 0.002;

/** @type {Record<string, string>} */
const FLAME_TITLES = {
	'on-cpu': 'time on the CPU',
	'off-cpu': 'time blocked, but for waiting for work',
	'wakers': 'time blocked, with each waker\'s stack on top',
};

/** @typedef {{name: string, kind: string, of_waker: boolean, depth: number, offset: number,
 *	ns: number, parent?: Frame, children: Frame[], element?: HTMLElement}} Frame */

/** @param {Flame} flame */
function framesOf({ names, nodes }) {
	/** @type {Frame[]} */
	const latest = [];

	return nodes.map(([depth, offset, ns, name, kind, of_waker]) => {
		const parent = latest[depth - 1];

		latest[depth] = {
			name: names[name], kind: names[kind], of_waker: of_waker > 0, depth, offset, ns, parent,
			children: [],
		};
		parent?.children.push(latest[depth]);
		return latest[depth];
	});
}

/** Where an arrow key leads: up to the widest child, down to the parent, or along the row.
 * @param {Frame[]} shown @param {Frame} from @param {string} key */
function nextFrame(shown, from, key) {
	const row = shown.filter(frame => frame.depth === from.depth);

	return {
		ArrowUp: shown.filter(frame => frame.parent === from).sort((a, b) => b.ns - a.ns)[0],
		ArrowDown: from.parent,
		ArrowLeft: row[row.indexOf(from) - 1],
		ArrowRight: row[row.indexOf(from) + 1],
	}[key] ?? from;
}

class FlameGraph {
	/** @param {Flame[]} flames */
	constructor(flames) {
		this.flames = flames;
		this.kind = chooser('Show', flames.map(({ kind }) => [kind, FLAME_TITLES[kind]]),
			() => this.load());
		this.search = h('input', { type: 'search' });
		this.graph = h('div', {
			'class': 'flame', 'role': 'group',
			'aria-label': 'Flame graph; the arrow keys move in it',
		});
		this.readout = h('p', { 'class': 'readout', 'aria-live': 'polite' });
		this.notes = h('div');
		/** @type {Frame[]} */
		this.frames = [];
		/** @type {Frame[]} */
		this.shown = [];
		this.search.addEventListener('input', () => this.find());
		this.load();
	}

	elements() {
		return [
			h('p', { class: 'controls' }, this.kind.element, h('label', {}, 'Find ', this.search)),
			h('div', { class: 'card' }, this.graph, this.readout), this.notes,
		];
	}

	load() {
		const flame = this.flames[this.kind.select.selectedIndex];

		this.frames = framesOf(flame);
		fill(this.notes, flame.notes.map(note));
		this.zoom(this.frames[0]);
	}

	/** @param {Frame} frame */
	describe({ name, kind, of_waker, ns }) {
		return `${name}${kind === 'kernel' ? ', in the kernel' : ''}` +
			`${of_waker ? ', of the waker' : ''}: ${timeText(ns)}, ` +
			`${shareText(ns, this.frames[0].ns)} of all`;
	}

	/** @param {Frame} frame @param {Frame} base */
	frameButton(frame, base) {
		const place = frame.depth <= base.depth ? placed(0, 1, 1) :
			placed(frame.offset - base.offset, frame.ns, base.ns);
		const element = h('button', {
			'type': 'button', 'tabindex': -1, 'aria-label': this.describe(frame),
			'class': `frame-${frame.kind}${frame.of_waker ? ' waker' : ''}`,
			'style': `${place};bottom:${frame.depth * FRAME_HEIGHT}px`,
		}, `${frame.of_waker ? '↑ ' : ''}${frame.name}${frame.kind === 'kernel' ? ' [k]' : ''}`);

		// A zoom by keyboard can put a frame under a pointer that has not moved.
		for (const type of ['focus', 'pointermove'])
			element.addEventListener(type, () => this.readout.textContent = this.describe(frame));
		element.addEventListener('click', () => {
			this.zoom(frame);
			frame.element?.focus();
		});
		element.addEventListener('keydown', event => {
			const to = nextFrame(this.shown, frame, event.key).element;

			if (!to || !event.key.startsWith('Arrow') || event.altKey)
				return;
			event.preventDefault();
			moveTabStop(this.graph, to);
			to.focus();
		});
		return frame.element = element;
	}

	/** @param {Frame} base */
	zoom(base) {
		/** @param {Frame} frame @returns {Frame[]} */
		const within = frame => frame !== base && frame.ns < base.ns * NARROWEST_FRAME ? [] :
			[frame, ...frame.children.flatMap(within)];

		this.shown = within(base);
		for (let frame = base.parent; frame; frame = frame.parent)
			this.shown.unshift(frame);
		fill(this.graph, this.shown.map(frame => this.frameButton(frame, base)));
		this.graph.style.height =
			`${(Math.max(...this.shown.map(frame => frame.depth)) + 1) * FRAME_HEIGHT}px`;
		moveTabStop(this.graph, base.element ?? this.graph);
		this.readout.textContent = this.describe(base);
		this.find();
	}

	find() {
		const text = this.search.value;
		/** @param {Frame} frame @returns {number} */
		const matching = frame =>
			frame.name.includes(text) ? frame.ns : sum(frame.children.map(matching));

		for (const { element, name } of this.shown)
			element?.classList.toggle('found', text !== '' && name.includes(text));
		if (text)
			this.readout.textContent = `Frames with "${text}" in their name: ` +
				`${shareText(matching(this.frames[0]), this.frames[0].ns)} of all`;
	}

	/** @param {Finding | undefined} finding */
	mark(finding) {
		if (!finding)
			return;
		this.kind.select.selectedIndex = this.flames.length - 1;
		this.load();
		this.zoom(this.frames[0].children.find(frame => frame.name === finding.victim_tier) ??
			this.frames[0]);
	}
}

/** @param {Flame[]} flames @returns {Section} */
function flamesSection(flames) {
	const graph = flames.length ? new FlameGraph(flames) : undefined;

	return {
		id: 'flames',
		title: 'Flame graphs',
		intro: 'Each box is a function, on top of its caller, and as wide as its time; [k] marks ' +
			'the kernel\'s. Choose one to zoom in, and the lowest to zoom out.',
		body: graph?.elements() ?? nothing('This capture has no stacks. ',
			h('code', {}, 'sketch record --stacks'), ' records them.'),
		mark: finding => graph?.mark(finding),
	};
}
