// SPDX-License-Identifier: GPL-2.0
// The wait-for graph: tiers in a ring, and a numbered arrow for each row of the table beside it.

const GRAPH = { width: 480, height: 360, edges: 8, node_height: 30 };

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {name: string, text: string, width: number, task: boolean}} GraphNode */

/** @param {WaitEdge[]} edges @returns {GraphNode[]} */
function ringOf(edges) {
	const names = [...new Set(edges.flatMap(edge => [edge.waiter, edge.waker]))];

	return names.map((name, i) => {
		const angle = Math.PI + 2 * Math.PI * i / names.length;
		const text = shortText(name, names.length > 8 ? 9 : 15);
		const far = names.length > 1 ? 1 : 0;

		return {
			name, text, width: 20 + text.length * 7.5,
			task: edges.some(edge => edge.waiter === name || edge.waker === name && edge.by_task),
			x: GRAPH.width * (0.5 + far * 0.35 * Math.cos(angle)),
			y: GRAPH.height * (0.5 + far * 0.34 * Math.sin(angle)),
		};
	});
}

/** Where a line from a node's middle leaves its box. @param {GraphNode} node @param {Point} to */
function rimOf(node, to) {
	const dx = to.x - node.x, dy = to.y - node.y;
	const part = Math.min((node.width / 2 + 3) / Math.abs(dx),
		(GRAPH.node_height / 2 + 3) / Math.abs(dy));

	return { x: node.x + dx * part, y: node.y + dy * part };
}

/** The two control points of the nth curve between two nodes.
 * @param {GraphNode} from @param {GraphNode} to @param {number} nth @returns {Point[]} */
function bendsOf(from, to, nth) {
	const dx = to.x - from.x, dy = to.y - from.y, bend = (22 + 34 * nth) / Math.hypot(dx, dy);
	const up = (from.y > GRAPH.height / 2 + 1 ? 1 : -1) * (nth % 2 ? -1 : 1);

	if (from === to)
		return [-1, 1].map(side => ({
			x: from.x + side * (45 + 25 * (nth >> 1)), y: from.y + up * (66 + 34 * (nth >> 1)),
		}));
	return [1 / 3, 2 / 3].map(part =>
		({ x: from.x + dx * part + dy * bend, y: from.y + dy * part - dx * bend }));
}

/** @param {Point[]} points */
function pointsText(points) {
	return points.map(({ x, y }) => `${x.toFixed(1)},${y.toFixed(1)}`).join(' ');
}

/** @param {GraphNode} from @param {GraphNode} to @param {number} nth
 * @param {number} width @param {number} number */
function arrowOf(from, to, nth, width, number) {
	const [one, two] = bendsOf(from, to, nth), start = rimOf(from, one), tip = rimOf(to, two);
	const scale = (9 + width) / Math.hypot(tip.x - two.x, tip.y - two.y);
	const dx = (tip.x - two.x) * scale, dy = (tip.y - two.y) * scale;
	const base = { x: tip.x - dx, y: tip.y - dy };
	const wings = [-0.5, 0.5].map(side => ({ x: base.x + side * dy, y: base.y - side * dx }));
	const x = (start.x + 3 * one.x + 3 * two.x + base.x) / 8;
	const y = (start.y + 3 * one.y + 3 * two.y + base.y) / 8;

	return [
		svg('path', {
			'd': `M${pointsText([start])} C${pointsText([one, two, base])}`,
			'stroke-width': width,
		}),
		svg('polygon', { points: pointsText([tip, ...wings]) }),
		svg('circle', { cx: x, cy: y, r: 10 }), svg('text', { x, y }, `${number}`),
	];
}

/** @param {WaitEdge[]} edges @param {WaitEdge[]} marked */
function graphOf(edges, marked) {
	const nodes = ringOf(edges), most = Math.max(...edges.map(edge => edge.total_ns));
	const height = GRAPH.node_height;
	/** @param {string} name */
	const nodeOf = name => nodes[nodes.findIndex(node => node.name === name)];
	const arrows = edges.map((edge, i) => svg('g', {
		class: `edge why-${edge.reason}${marked.includes(edge) ? ' marked' : ''}`,
	}, arrowOf(nodeOf(edge.waiter), nodeOf(edge.waker), edges.slice(0, i).filter(other =>
		other.waiter === edge.waiter && other.waker === edge.waker).length,
	1.5 + 6 * edge.total_ns / most, i + 1)));

	return svg('svg', {
		'class': 'graph', 'viewBox': `0 0 ${GRAPH.width} ${GRAPH.height}`, 'role': 'img',
		'aria-label': 'The wait-for graph. The table beside it lists its arrows.',
	}, arrows, nodes.map(({ x, y, width, name, text, task }) => svg('g', { class: 'node' },
		svg('title', {}, name),
		svg('rect', { x: x - width / 2, y: y - height / 2, width, height, rx: task ? 5 : 15 }),
		svg('text', { x, y }, text))));
}

/** @param {WaitEdge} edge */
function edgeText({ waiter, reason, object, by_task, waker, waker_reason }) {
	return [tierElement(waiter), ` ${waitText(reason, object)}`,
		by_task ? [', woken by ', tierElement(waker)] : reason === 'lock' && ', woken by no thread',
		waker_reason && `, which was ${waitText(waker_reason, '')}`];
}

/** @param {WaitEdge[]} edges @param {WaitEdge[]} all @param {WaitEdge[]} marked */
function edgeTable(edges, all, marked) {
	return table(['#No.', 'Wait', '#In all', '#Times', '#Longest'], edges.map(edge =>
		withAttributes(tableRow([
			`${all.indexOf(edge) + 1}`, edgeText(edge),
			timeText(edge.total_ns), countText(edge.count), timeText(edge.max_ns),
		]), { class: marked.includes(edge) && 'marked' })));
}

/** The waits on a finding's object, or else those of its victim for the cause's own reason.
 * @param {WaitEdge[]} edges @param {Finding} finding */
function edgesOfFinding(edges, { cause, object, victim_tier, culprit_tier, figures }) {
	const reason = { neighbour: 'cpu', disk: 'io', memory: 'memory', lock: 'lock' }[cause];
	const named = edges.filter(edge => object && edge.object.split(' ').at(-1) ===
		object.split(' ').at(-1));

	if (cause === 'lock' && figures.waited_ns)
		return edges.filter(edge => edge.lock === 'any' ? edge.waiter === victim_tier :
			edge.lock && edge.object === object);
	return named.length ? named : edges.filter(edge => edge.waiter === victim_tier &&
		(reason ? edge.reason === reason : edge.waker === culprit_tier));
}

/** @param {WaitEdge[]} edges @param {WaitEdge[]} marked */
function waitsCard(edges, marked) {
	const all = [...new Set([...marked, ...edges])];
	const drawn = all.slice(0, GRAPH.edges).filter(edge =>
		marked.includes(edge) || edge.total_ns >= edges[0].total_ns / 50);
	const rest = all.slice(drawn.length);

	return [
		marked.length > 1 && h('p', { class: 'together' }, 'The marked waits add up to ',
			h('b', {}, timeText(sum(marked.map(edge => edge.total_ns)))),
			`, in ${plural(sum(marked.map(edge => edge.count)), 'wait')}.`),
		h('div', { class: 'graph-and-table' }, graphOf(drawn, marked),
			edgeTable(drawn, all, marked)),
		rest.length > 0 && folded('waits', `${rest.length} shorter, not drawn`,
			() => edgeTable(rest, all, marked)),
	];
}

/** @param {CaptureData} data @returns {Section} */
function waitsSection({ waits }) {
	const card = h('div', { class: 'card' });

	return {
		id: 'waits',
		title: 'Who waits for whom',
		short: 'Waits',
		intro: 'An arrow runs from a tier that waited to whatever ended the wait; thicker is ' +
			'longer. A solid arrow held work up. A dashed one is a wait for input or a reply, ' +
			'which may be mere idleness.',
		body: waits.length ? card : nothing('Nothing waited.'),
		show: (_, finding) => fill(card,
			waitsCard(waits, finding ? edgesOfFinding(waits, finding) : [])),
	};
}
