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

/** @typedef {{index: number, name: string, kind: string, of_waker: boolean, depth: number,
 *	offset: number, ns: number, parent?: Frame, children: Frame[], element?: HTMLElement}} Frame */

/** @param {Flame} flame */
function framesOf({ names, nodes }) {
	/** @type {Frame[]} */
	const latest = [];

	return nodes.map(([depth, offset, ns, name, kind, of_waker], index) => {
		const parent = latest[depth - 1];

		latest[depth] = {
			index, name: names[name],
			kind: names[kind], of_waker: of_waker > 0, depth, offset, ns, parent, children: [],
		};
		parent?.children.push(latest[depth]);
		return latest[depth];
	});
}

/** A link to the graph that shows a finding best, zoomed in on the tier in question.
 * @param {Flame[]} flames @param {Finding} finding */
function flameChoices(flames, { cause, victim_tier, culprit_tier }) {
	const [flame, tier] = cause === 'lock' ? ['wakers', victim_tier] : ['on-cpu', culprit_tier];
	const { names = [], nodes = [] } = flames.find(one => one.kind === flame) ?? {};
	const frame = nodes.findIndex(([depth, , , name]) => depth === 1 && names[name] === tier);

	return { flame, frame: frame > 0 ? frame : '', find: '' };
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

/** @param {Flame} flame */
function functionsTable({ functions, nodes: [[, , all_ns]] }) {
	/** @param {string} find */
	const finder = find => link({ view: 'flames', frame: '', find }, find);

	return functions.length > 0 && h('div', { class: 'card functions' },
		h('h3', {}, 'The functions with the most time'),
		h('p', { class: 'soft' }, 'Own time includes calls to the C library and the kernel.'),
		firstFew('functions', functions, 8, few =>
			table(['Function', '#Own time', '#Share', '#With callees'], few.map(one => [
				[finder(one.name), one.frame === 'kernel' && ' [k]'], timeText(one.own_ns),
				shareText(one.own_ns, all_ns), shareText(one.total_ns, all_ns),
			])), 'function'));
}

class FlameGraph {
	/** @param {Flame[]} flames */
	constructor(flames) {
		this.flames = flames;
		this.kind = chooser('Show', flames.map(({ kind }) => [kind, FLAME_TITLES[kind]]),
			flame => choose({ view: 'flames', flame, frame: '' }));
		this.search = h('input', { type: 'search' });
		this.reset = button('Reset', () => {
			choose({ view: 'flames', frame: '', find: '' });
			this.search.focus();
		});
		this.result = h('p', { 'class': 'result', 'aria-live': 'polite' });
		this.graph = h('div', {
			'class': 'flame', 'role': 'group',
			'aria-label': 'Flame graph; the arrow keys move in it',
		});
		this.scroller = h('div', { class: 'flame-scroller' }, this.graph);
		this.readout = h('p', { 'class': 'readout', 'aria-live': 'polite' });
		this.card = h('div', { class: 'card' },
			h('p', { class: 'controls' }, this.kind.element, h('label', {}, 'Find ', this.search),
				this.reset),
			this.result, this.scroller, this.readout);
		this.below = h('div');
		/** @type {Flame | undefined} */
		this.flame = undefined;
		/** @type {Frame[]} */
		this.frames = [];
		/** @type {Frame | undefined} */
		this.base = undefined;
		/** @type {Frame[]} */
		this.shown = [];
		this.search.addEventListener('input', () => {
			choose({ view: 'flames', find: this.search.value }, choices().has('find'));
			this.reveal();
		});
	}

	/** @param {URLSearchParams} chosen */
	restore(chosen) {
		const kind = this.kind.set(chosen.get('flame')), text = chosen.get('find') ?? '';
		const flame = this.flames.find(one => one.kind === kind) ?? this.flames[0];

		if (flame !== this.flame) {
			this.flame = flame;
			this.frames = framesOf(flame);
			fill(this.below, functionsTable(flame), flame.notes.map(note));
		}
		const base = this.frames[Number(chosen.get('frame'))] ?? this.frames[0];

		if (base !== this.base)
			this.zoom(base);
		if (this.search.value !== text)
			this.search.value = text;
		this.reset.disabled = !text && !base.depth;
		this.find(text);
	}

	reveal() {
		if (this.search.value)
			this.card.scrollIntoView({ block: 'nearest' });
	}

	/** @param {Frame} frame */
	describe({ name, kind, of_waker, ns }) {
		return `${name}${kind === 'kernel' ? ', in the kernel' : ''}` +
			`${of_waker ? ', of the waker' : ''}: ${timeText(ns)}, ` +
			`${shareText(ns, this.frames[0].ns)} of all`;
	}

	/** @param {Frame} frame */
	chooseBase(frame) {
		choose({ view: 'flames', frame: frame.index || '' });
		frame.element?.focus();
	}

	/** @param {Frame} frame @param {Frame} base */
	frameButton(frame, base) {
		const place = frame.depth <= base.depth ? placed(0, 1, 1) :
			placed(frame.offset - base.offset, frame.ns, base.ns);
		const element = h('button', {
			'type': 'button', 'tabindex': -1, 'aria-label': this.describe(frame),
			'title': this.describe(frame),
			'class': `frame-${frame.kind}${frame.of_waker ? ' waker' : ''}`,
			'style': `${place};bottom:${frame.depth * FRAME_HEIGHT}px`,
		}, `${frame.of_waker ? '↑ ' : ''}${frame.name}${frame.kind === 'kernel' ? ' [k]' : ''}`);

		// A zoom by keyboard can put a frame under a pointer that has not moved.
		for (const type of ['focus', 'pointermove'])
			element.addEventListener(type, () => this.readout.textContent = this.describe(frame));
		element.addEventListener('click', () => this.chooseBase(frame));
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

		this.base = base;
		this.shown = within(base);
		for (let frame = base.parent; frame; frame = frame.parent)
			this.shown.unshift(frame);
		fill(this.graph, this.shown.map(frame => this.frameButton(frame, base)));
		this.graph.style.height =
			`${(Math.max(...this.shown.map(frame => frame.depth)) + 1) * FRAME_HEIGHT}px`;
		moveTabStop(this.graph, base.element ?? this.graph);
		this.readout.textContent = this.describe(base);
		this.scrollTo(base, 0.8);
	}

	/** Puts a frame so far down the graph's own window.
	 * @param {Frame} frame @param {number} part */
	scrollTo({ element }, part) {
		this.scroller.scrollTop = (element?.offsetTop ?? 0) - part * this.scroller.clientHeight;
	}

	/** @param {string} text */
	find(text) {
		const wanted = text.toLowerCase(), all_ns = this.frames[0].ns;
		/** @param {Frame} frame */
		const matches = ({ name, depth }) =>
			!!text && depth > 0 && name.toLowerCase().includes(wanted);
		/** The outermost ones, so that no time counts twice.
		 * @param {Frame} frame @returns {Frame[]} */
		const within = frame => matches(frame) ? [frame] : frame.children.flatMap(within);
		const found = within(this.frames[0]).sort((a, b) => b.ns - a.ns);
		const ns = sum(found.map(frame => frame.ns));
		const drawn = this.shown.filter(matches).sort((a, b) => b.ns - a.ns)[0];

		for (const frame of this.shown)
			frame.element?.classList.toggle('found', matches(frame));
		fill(this.result, text && (!found.length ? `No frame has "${text}" in its name.` : [
			`"${text}" is in ${plural(found.length, 'stack')}: `,
			h('b', {}, `${timeText(ns)}, ${shareText(ns, all_ns)} of all`), '. ',
			!drawn && 'None is drawn at this zoom. ',
			found[0] !== this.base && button('Zoom to the widest', () => this.chooseBase(found[0])),
		]));
		if (drawn)
			this.scrollTo(drawn, 0.5);
	}
}

/** @param {Flame[]} flames @returns {Section} */
function flamesSection(flames) {
	const graph = flames.length ? new FlameGraph(flames) : undefined;

	return {
		id: 'flames',
		title: 'Flame graphs',
		intro: 'Each box is a function, on top of its caller, and as wide as its time; [k] marks ' +
			'the kernel\'s. Choose one to zoom in. A tall graph scrolls.',
		body: graph ? [graph.card, graph.below] : nothing('This capture has no stacks. ',
			h('code', {}, 'sketch record --stacks'), ' records them.'),
		keys: ['flame', 'frame', 'find'],
		show: chosen => graph?.restore(chosen),
		reveal: () => graph?.reveal(),
	};
}
