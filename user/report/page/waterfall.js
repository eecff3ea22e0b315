// SPDX-License-Identifier: GPL-2.0
// One sketch as a waterfall of slices, with its critical path.

/** @type {Record<string, string>} */
const OTHER_STEPS = {
	busy: 'busy with other work',
	unfinished: 'not finished',
	unknown: 'not on record',
};

/** The flags of a slice that say how it was linked. Without either, the link was seen.
 * @type {Record<string, string>} */
const LINK_QUALITIES = {
	inferred: 'the link was not seen, but order and timing leave one candidate',
	guessed: 'its caller, or a call that it made, may be another request\'s',
};

/** @param {Slice} slice */
function linkQuality({ flags }) {
	return ['guessed', 'inferred'].find(quality => flags.includes(quality));
}

/** @param {string} quality */
function qualityTag(quality) {
	return h('span', { class: `tag ${quality}`, title: LINK_QUALITIES[quality] }, quality);
}

/** @param {Step} step */
function stepState(step) {
	return stateOf(step.reason ?? step.state);
}

/** @param {Step} step */
function behindText({ behind, behind_ns, duration_ns }) {
	if (!behind || behind === '[none]')
		return '';
	if (!behind_ns)
		return `, last behind ${behind}`;
	return `${behind_ns < 0.9 * duration_ns ? `, ${timeText(behind_ns)} of that` : ''} behind ` +
		behind;
}

/** @param {Step} step */
function stepText(step) {
	const { state, reason, kind = '', object = '-', via } = step;
	const carrier = object === '-' ? kind : object.startsWith(kind) ? object : `${kind} ${object}`;

	return (reason ? waitText(reason, carrier) : OTHER_STEPS[state] ?? STATES[state]) +
		behindText(step) + (via ? `, while ${via.tier} waited for it` : '');
}

/** @param {Sketch} sketch @param {Step[]} steps */
function stepBars(sketch, steps) {
	return steps.map(step => h('i', {
		class: `step ${stepState(step)}`,
		title: `${step.tier}, ${timeText(step.duration_ns)}: ${stepText(step)}`,
		style: placed(step.start_ns - sketch.start_ns, step.duration_ns, sketch.latency_ns),
	}));
}

/** @param {Sketch} sketch @param {Slice} slice */
function sliceRow(sketch, slice) {
	const length = slice.end_ns - slice.start_ns, quality = linkQuality(slice);

	return h('div', { class: 'row' },
		h('span', { class: 'label', style: `--depth:${Math.min(slice.depth, 10)}` },
			h('span', { title: slice.tier }, tierElement(slice.tier),
				slice.flags.includes('reply') && h('span', { class: 'soft' }, ' ↩ reply')),
			quality && qualityTag(quality)),
		h('div', { class: 'track' },
			h('i', {
				class: quality === 'guessed' ? 'slice guessed' : 'slice',
				title: `${slice.tier}, ${timeText(length)}: ${vectorText(slice, 1)}`,
				style: placed(slice.start_ns - sketch.start_ns, length, sketch.latency_ns),
			}),
			stepBars(sketch, sketch.critical_path.filter(step => step.slice === slice.id))));
}

/** @param {Sketch} sketch */
function waterfall(sketch) {
	const whole = sketch.latency_ns;
	const ticks = ticksOf(0, whole * 0.92, 8).times.map((ns, i) => h('span', {
		style: placed(ns, 0, whole), class: (i % 2 > 0 || ns > 0.75 * whole) && 'minor',
	}, roundTimeText(ns)));

	return h('div', {
		'class': 'waterfall', 'role': 'img',
		'aria-label': 'A waterfall of slices. What follows gives its critical path, if known.',
	},
	h('div', { class: 'row' }, h('span'), h('div', { class: 'axis' }, ticks)),
	h('div', { class: 'row whole' }, h('b', { class: 'label' }, 'Critical path'),
		sketch.uncertain ? h('div', { class: 'other unknown' }, 'not known') :
			h('div', { class: 'track' }, stepBars(sketch, sketch.critical_path))),
	sketch.slices.map(slice => sliceRow(sketch, slice)));
}

/** Like steps added up, the longest first. @param {Sketch} sketch */
function pathTable(sketch) {
	/** @type {Map<string, Step>} */
	const totals = new Map();

	for (const step of sketch.critical_path) {
		const key = `${step.tier} ${stepText({ ...step, behind_ns: step.behind_ns && Infinity })}`;
		const total = totals.get(key) ?? { ...step, duration_ns: 0, behind_ns: 0 };

		total.duration_ns += step.duration_ns;
		total.behind_ns = (total.behind_ns ?? 0) + (step.behind_ns ?? 0);
		totals.set(key, total);
	}
	return firstFew('steps', [...totals.values()].sort((a, b) => b.duration_ns - a.duration_ns), 5,
		few => table(['#On the path', '#Share', 'Tier', 'What it was doing'], few.map(step => [
			timeText(step.duration_ns), shareText(step.duration_ns, sketch.latency_ns),
			tierElement(step.tier), [swatch(stepState(step)), stepText(step)],
		])));
}

/** @param {CaptureData} data @param {Sketch} sketch */
function sketchCard(data, sketch) {
	const qualities = Object.keys(LINK_QUALITIES)
		.filter(quality => sketch.slices.some(slice => linkQuality(slice) === quality));

	return [
		h('div', { class: 'spread' }, h('h3', { class: 'name' }, pathText(sketch.path)),
			sketch.start_ns + sketch.latency_ns > data.origin_ns && h('p', { class: 'links' },
				link(timelineChoices(`sketch:${sketch.id}`), 'See it on the timeline'))),
		figures([
			[sketch.unfinished ? 'unfinished after' : 'latency', timeText(sketch.latency_ns)],
			['began', beganText(data, sketch.start_ns)], ['sketch', sketch.id],
		]),
		sketch.uncertain && doubt('A link in it is a guess. Its latency holds, but where the ' +
			'time went is not known.'),
		waterfall(sketch),
		legend(sketch.uncertain ? [] : sketch.critical_path.map(stepState),
			h('span', {}, swatch('slice'), sketch.uncertain ? 'a slice' : 'off the critical path'),
			qualities.map(one => h('span', {}, qualityTag(one), ` ${LINK_QUALITIES[one]}`))),
		!sketch.uncertain && pathTable(sketch),
	];
}

/** @param {CaptureData} data @param {Sketch} sketch */
function sketchRole({ show: { shapes } }, { id, unfinished }) {
	return unfinished ? 'unfinished' : shapes.some(shape => shape.slowest === id) ? 'slowest' :
		shapes.some(shape => shape.typical === id) ? 'typical' : '';
}

/** @param {CaptureData} data @param {Sketch} sketch */
function sketchTitle(data, sketch) {
	return `${sketchRole(data, sketch) || `sketch ${sketch.id}`}: ${pathText(sketch.path)}, ` +
		timeText(sketch.latency_ns) + (sketch.uncertain ? ' (uncertain)' : '');
}

/** @param {CaptureData} data @param {string} id */
function sketchCommand(data, id) {
	return h('code', {}, `sketch show ${filesText(data)} --sketch ${id}`);
}

/** The address may come from anybody, so only a number is put in a command.
 * @param {CaptureData} data @param {string} id */
function absentSketch(data, id) {
	return /^\d+$/.test(id) ? absent(`Sketch ${id} is not in this page. If the capture has it, `,
		sketchCommand(data, id), ' shows it.') : absent('The address names no sketch.');
}

/** @param {CaptureData} data @returns {Section} */
function sketchSection(data) {
	const card = h('article', { class: 'card' }), other = h('option');
	const listed = data.sketches.filter(one => sketchRole(data, one));
	const list = chooser('Show', listed.map(one => [one.id, sketchTitle(data, one)]),
		sketch => choose({ view: 'sketch', sketch }));

	return {
		id: 'sketch',
		title: 'One sketch',
		intro: 'Each row is a slice: one thread\'s part in the request. The critical path is the ' +
			'one thing that the request waited for at each instant, so only shortening that ' +
			'makes it faster.',
		body: [data.sketches.length > 0 && h('p', { class: 'controls' }, list.element), card],
		keys: ['sketch'],
		show(chosen) {
			const id = chosen.get('sketch') ?? data.sketches[0]?.id;
			const sketch = data.sketches.find(one => one.id === id);

			other.remove();
			if (!sketch || !listed.includes(sketch))
				list.select.append(fill(withAttributes(other, { value: id }),
					sketch ? sketchTitle(data, sketch) : 'not in this page'));
			list.set(id);
			fill(card, sketch ? sketchCard(data, sketch) :
				id === undefined ? 'There is no sketch to draw.' : absentSketch(data, id));
		},
	};
}
