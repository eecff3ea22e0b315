// SPDX-License-Identifier: GPL-2.0
// One sketch as a waterfall of slices, with its critical path.

/** @type {Record<string, string>} */
const OTHER_STEPS = {
	busy: 'busy with other work',
	remote: 'in a server that is not traced',
	unfinished: 'not finished',
	unknown: 'not on record',
};

/** @param {Step} step */
function stepState(step) {
	return stateOf(step.reason ?? step.state);
}

/** @param {Step} step */
function stepText({ state, reason, kind = '', object = '-', behind, via }) {
	const carrier = object === '-' ? kind : object.startsWith(kind) ? object : `${kind} ${object}`;

	return (reason ? waitText(reason, carrier) : OTHER_STEPS[state] ?? STATES[state]) +
		(behind && behind !== '[none]' ? ` behind ${behind}` : '') +
		(via ? `, while ${via.tier} waited for it` : '');
}

/** @param {Sketch} sketch @param {Step[]} steps */
function stepBars(sketch, steps) {
	return steps.map(step => h('i', {
		class: `step ${stepState(step)}`,
		title: `${step.tier}: ${stepText(step)}, ${timeText(step.duration_ns)}`,
		style: placed(step.start_ns - sketch.start_ns, step.duration_ns, sketch.latency_ns),
	}));
}

/** @param {Sketch} sketch @param {Slice} slice */
function sliceRow(sketch, slice) {
	const length = slice.end_ns - slice.start_ns;

	return h('div', { class: 'row' },
		h('span', { class: 'label', style: `padding-left:${Math.min(slice.depth, 10) * 10}px` },
			h('span', { class: 'name' }, slice.tier),
			slice.flags.includes('reply') && h('span', { class: 'soft' }, ' ↩ reply')),
		h('div', { class: 'track' },
			h('i', {
				class: 'slice',
				title: `${slice.tier}, ${timeText(length)}: ${vectorText(slice, 1)}`,
				style: placed(slice.start_ns - sketch.start_ns, length, sketch.latency_ns),
			}),
			stepBars(sketch, sketch.critical_path.filter(step => step.slice === slice.id))));
}

/** @param {Sketch} sketch */
function waterfall(sketch) {
	const whole = sketch.latency_ns;
	const ticks = ticksOf(0, whole * 0.96, 8).times.map(ns =>
		h('span', { style: placed(ns, 0, whole) }, roundTimeText(ns)));

	return h('div', {
		'class': 'waterfall', 'role': 'img',
		'aria-label': 'A waterfall of slices. The table below gives its critical path.',
	},
	h('div', { class: 'row' }, h('span'), h('div', { class: 'axis' }, ticks)),
	h('div', { class: 'row whole' }, h('b', { class: 'label' }, 'Critical path'),
		h('div', { class: 'track' }, stepBars(sketch, sketch.critical_path))),
	sketch.slices.map(slice => sliceRow(sketch, slice)));
}

/** Like steps added up, the longest first. @param {Sketch} sketch */
function pathTable(sketch) {
	/** @type {Map<string, {step: Step, ns: number}>} */
	const totals = new Map();

	for (const step of sketch.critical_path) {
		const key = `${step.tier} ${stepText(step)}`;

		totals.set(key, { step, ns: step.duration_ns + (totals.get(key)?.ns ?? 0) });
	}
	return firstFew([...totals.values()].sort((a, b) => b.ns - a.ns), 5, few =>
		table(['#On the path', '#Share', 'Tier', 'What it was doing'], few.map(({ step, ns }) => [
			timeText(ns), shareText(ns, sketch.latency_ns),
			h('span', { class: 'name' }, step.tier), [swatch(stepState(step)), stepText(step)],
		])));
}

/** @param {CaptureData} data @param {Sketch} sketch */
function sketchCard(data, sketch) {
	const from = sketch.start_ns - data.origin_ns, until = from + sketch.latency_ns;
	const members = [...sketch.slices, ...sketch.critical_path];
	const tids = [...new Set(members.map(one => one.tid))].join(' ');

	return [
		h('div', { class: 'spread' }, h('h3', { class: 'name' }, pathText(sketch.path)),
			h('p', { class: 'links' },
				link({ view: 'timeline', from, until, tids }, 'See it on the timeline'))),
		figures([
			[sketch.unfinished ? 'unfinished after' : 'latency', timeText(sketch.latency_ns)],
			['began', from < 0 ? `${timeText(-from)} before the capture` :
				`at ${instantText(from, 1e6)}`],
			['sketch', sketch.id],
		]),
		waterfall(sketch),
		legend(sketch.critical_path.map(stepState),
			h('span', {}, swatch('slice'), 'off the critical path')),
		pathTable(sketch),
	];
}

/** @param {CaptureData} data */
function sketchOptions(data) {
	const shapes = data.show.shapes;

	return data.sketches.flatMap(({ id, path, latency_ns, unfinished }) => {
		const why = unfinished ? 'unfinished' :
			shapes.some(shape => shape.slowest === id) ? 'slowest' :
				shapes.some(shape => shape.typical === id) && 'typical';

		return why ? [[id, `${why}: ${pathText(path)}, ${timeText(latency_ns)}`]] : [];
	});
}

/** @param {CaptureData} data @returns {Section} */
function sketchSection(data) {
	const card = h('article', { class: 'card' });
	const other = h('option', { value: '', disabled: true }, 'from the link that you followed');
	const { select, element } = chooser('Show', sketchOptions(data), () => show(select.value));

	/** @param {string | null | undefined} id */
	function show(id) {
		const sketch = data.sketches.find(one => one.id === id);

		if (!sketch)
			return;
		fill(card, sketchCard(data, sketch));
		select.value = sketch.id;
		other.selected = !select.value;
	}

	select.append(other);
	show(data.sketches[0]?.id);
	return {
		id: 'sketch',
		title: 'One sketch',
		intro: 'Each row is a slice: one thread\'s part in the request. The critical path is the ' +
			'one thing that the request waited for at each instant, so only shortening that ' +
			'makes it faster.',
		body: data.sketches.length ? [h('p', { class: 'controls' }, element), card] :
			nothing('There is no sketch to draw.'),
		follow: route => show(route.get('sketch')),
	};
}
