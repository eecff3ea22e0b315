// SPDX-License-Identifier: GPL-2.0
// The page as a whole.

// How far to trust the page: what the capture lost, and what the page summarised.

/** @param {string[]} texts @param {string} otherwise */
function listOr(texts, otherwise) {
	return texts.length ? h('ul', {}, texts.map(text => h('li', {}, text))) : h('p', {}, otherwise);
}

/** @param {CaptureData} data @returns {Section} */
function coverageSection({ read, gaps, notes }) {
	return {
		id: 'coverage',
		title: 'Coverage',
		intro: 'What this page was made from, and what is missing from it.',
		body: h('div', { class: 'card' },
			figures([
				['sketches', countText(read.sketches)], ['unfinished', countText(read.unfinished)],
				['slices', countText(read.slices)], ['waits', countText(read.waits)],
				['single events', read.events ? countText(read.events) : 'not recorded'],
			]),
			h('h3', {}, 'Missing from the capture'),
			listOr(gaps, 'Nothing: it is whole, and no record was lost.'),
			h('h3', {}, 'Summarised for this page'),
			listOr(notes.map(one => one.text), 'Nothing.')),
	};
}

// Puts the page together.

/** @param {CaptureData} data */
function captureSections(data) {
	return [
		findingsSection(data), shapesSection(data),
		...data.show.hosts ? [hostsSection(data)] : [],
		sketchSection(data), clustersSection(data), heatSection(data), waitsSection(data),
		timelineSection(data), ...data.flames ? [flamesSection(data.flames)] : [],
		...data.use ? [useSection(data, data.use)] : [],
		...data.sched ? [schedSection(data, data.sched)] : [], coverageSection(data),
	];
}

/** @param {CaptureData} data */
function captureLine({ show, read, gaps, notes }) {
	return [
		`${timeText(show.duration_ns)} on ${plural(show.cpus, 'CPU')} · `,
		show.hosts ? plural(show.hosts.length, 'host') : `Linux ${show.release} ${show.arch}`,
		` · ${plural(read.sketches, 'sketch', 'sketches')}`,
		gaps.length + notes.length > 0 && [' · ', link({ view: 'coverage' },
			gaps.length ? '▲ the capture has gaps' : 'some detail is summarised')],
	];
}

function themeButton() {
	const wants_dark = matchMedia('(prefers-color-scheme: dark)');
	const root = document.documentElement;
	const element = button('', () => setTheme(root.dataset.theme !== 'dark'));

	/** @param {boolean} dark */
	function setTheme(dark) {
		root.dataset.theme = dark ? 'dark' : 'light';
		element.textContent = dark ? 'Light' : 'Dark';
		dispatchEvent(new Event('themechange'));
	}

	wants_dark.addEventListener('change', () => setTheme(wants_dark.matches));
	setTheme(wants_dark.matches);
	return element;
}

/** @param {Source} data @param {Section} section */
function sectionElement(data, { id, title, intro, body }) {
	return h('section', { id },
		h('h2', { tabindex: -1 }, title), h('p', { class: 'intro' }, intro), body,
		data.notes.filter(one => one.section === id).map(one => note(one.text)));
}

/** @param {CaptureData | DiffData} data */
function showPage(data) {
	const theme = themeButton(), is_diff = 'diff' in data;
	const sections = is_diff ? diffSections(data) : captureSections(data);
	const title = is_diff ? `${plural(data.files.length, 'run')} against ${data.files_b.length}` :
		shortText((data.show.hosts?.map(host => host.name) ??
			data.files.map(file => file.split('/').at(-1))).join(', '), 120);

	document.title = `${title} - sketch report`;
	document.body.prepend(
		h('nav', {}, h('b', {}, 'sketch'),
			sections.map(section => link({ view: section.id }, section.title)), theme),
		h('main', {},
			h('header', {}, h('h1', {}, title), h('p', { class: 'soft' },
				!is_diff && captureLine(data),
				data.focus.length > 0 && ` · narrowed by ${data.focus.join(' ')}`)),
			sections.map(section => sectionElement(data, section))));
	startRouter(sections, is_diff ? [] : data.why.findings);
}

showPage(JSON.parse(document.getElementById('data')?.textContent ?? ''));
