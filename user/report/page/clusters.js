// SPDX-License-Identifier: GPL-2.0
// The clusters of each shape side by side, on one scale.

/** @param {Difference} difference */
function differenceItem({ feature, kind, gap_ns = 0, mean = 0, fast_mean = 0 }) {
	const name = h('code', {}, feature);

	return h('li', {}, kind === 'event' ?
		[name, ` ${mean.toFixed(1)} each, against ${fast_mean.toFixed(1)}`] :
		[h('b', {}, signedText(gap_ns, timeText)), ' in ', name]);
}

/** @param {string} lead @param {Contrast} contrast */
function contrastText(lead, { equal_work, when, differs }) {
	const shown = ['time', 'event'].flatMap(kind =>
		differs.filter(one => one.kind === kind).slice(0, 3));

	return [h('p', {}, `${lead}, for ${equal_work ? 'the same' : 'different'} work, ${when}:`),
		h('ul', {}, shown.map(differenceItem))];
}

/** @param {Cluster['tiers'][0]} tier */
function meanTotal(tier) {
	return sum(Object.values(tier.mean_ns));
}

/** @param {CaptureData} data @param {Cluster} cluster @param {Cluster[]} family */
function clusterCard(data, cluster, family) {
	const most = Math.max(...family.flatMap(one => one.tiers.map(meanTotal)));
	const fast = cluster.id === cluster.fast_id, { count, drift } = cluster;
	const role = family.length === 1 ? 'all alike' : fast ? 'the fast one' :
		`${timeText(cluster.gap_ns)} slower`;

	return h('article', { class: 'card cluster' },
		h('h4', {}, `Cluster ${cluster.id}: ${role}`),
		figures([
			['sketches', `${countText(count)} (${shareText(count,
				sum(family.map(one => one.count)))})`],
			['median', timeText(cluster.p50_ns)], ['p99', timeText(cluster.p99_ns)],
		]),
		table(['Tier', '#Mean', 'Spent on'], cluster.tiers.map(tier => [
			tierElement(tier.name), timeText(meanTotal(tier)),
			stackedBar(Object.entries(tier.mean_ns), most),
		])),
		!fast && contrastText(`Slower than cluster ${cluster.fast_id}`, cluster),
		drift && contrastText(`Its median went from ${timeText(drift.fast_p50_ns)} to ` +
			timeText(drift.p50_ns), drift),
		h('p', { class: 'links' }, sketchLink(data, cluster.typical, 'A typical one')));
}

/** @param {CaptureData} data @returns {Section} */
function clustersSection(data) {
	const families = [...new Set(data.clusters.map(cluster => cluster.fast_id))]
		.map(id => data.clusters.filter(cluster => cluster.fast_id === id));
	const states = data.clusters.flatMap(cluster => cluster.tiers).flatMap(tier =>
		Object.keys(tier.mean_ns).filter(part => tier.mean_ns[part]).map(stateOf));
	const few = Math.min(families.filter(family => family.length > 1).length || 1, 3);

	return {
		id: 'clusters',
		title: 'Clusters',
		intro: 'Sketches of one shape, grouped by what they did and where their time went. Each ' +
			'slow group is set beside the fast one, on the same scale.',
		body: !families.length ? nothing('There are no sketches to group.') : [
			legend(states),
			firstFew('clusters', families, few, shown => shown.map(family => [
				h('h3', { class: 'name' }, pathText(family[0].path)),
				h('div', { class: 'beside' }, family.map(one => clusterCard(data, one, family))),
			]), 'shape'),
		],
	};
}
