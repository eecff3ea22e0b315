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
		...data.why.services.length ? [breakdownSection(data)] : [],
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

/** The breakdown may fill the screen, so the worst finding is named above it.
 * @param {CaptureData} data */
function headline({ why: { findings, services } }) {
	const count = findings.length ? plural(findings.length, 'finding') : 'No findings';

	return services.length > 0 && h('p', { class: 'headline' }, link({ view: 'findings' }, count),
		findings[0] && [findings.length > 1 ? ', worst first. ' : '. ', findingTitle(findings[0])]);
}

function themeButton() {
	const wants_dark = matchMedia('(prefers-color-scheme: dark)');
	const root = document.documentElement;
	const element = button('', () =>
		choose({ theme: root.dataset.theme === 'dark' ? 'light' : 'dark' }, true));

	function update() {
		const chosen = choices().get('theme');
		const theme = (chosen ? chosen === 'dark' : wants_dark.matches) ? 'dark' : 'light';

		if (theme === root.dataset.theme)
			return;
		root.dataset.theme = theme;
		element.textContent = theme === 'dark' ? 'Light' : 'Dark';
		dispatchEvent(new Event('themechange'));
	}

	wants_dark.addEventListener('change', update);
	addEventListener('choice', update);
	update();
	return element;
}

/** @param {Section[]} sections */
function menu(sections) {
	return h('nav', {}, h('b', {}, 'sketch'),
		sections.map(({ id, title, short }) => link({ view: id }, short ?? title)), themeButton());
}

/** @param {Source} data @param {Section} section */
function sectionElement(data, { id, title, intro, body }) {
	return h('section', { id },
		h('h2', { tabindex: -1 }, title), h('p', { class: 'intro' }, intro), body,
		data.notes.filter(one => one.section === id).map(one => note(one.text)));
}

/** @param {CaptureData | DiffData} given */
function showPage(given) {
	// The files' names are as they were typed, and were never escaped.
	const data = { ...readable(given), files: given.files, files_b: given.files_b };
	const is_diff = 'diff' in data;
	const sections = is_diff ? diffSections(data) : captureSections(data);
	const [a, b] = [data.files, data.files_b]
		.map(files => files.map(file => file.replace(/.*\//, '')));
	const title = is_diff ? `${runsText(b)} (B) against ${runsText(a)} (A)` :
		shortText((data.show.hosts?.map(host => host.name) ?? a).join(', '), 120);

	document.title = `${title} - sketch report`;
	document.body.prepend(menu(sections),
		h('main', {},
			h('header', {}, h('h1', {}, title), h('p', { class: 'soft' },
				!is_diff && captureLine(data),
				data.focus.length > 0 && ` · narrowed by ${data.focus.join(' ')}`),
			!is_diff && headline(data)),
			sections.map(section => sectionElement(data, section))));
	followAddress(sections, is_diff ? [] : data.why.findings);
}

showPage(JSON.parse(document.getElementById('data')?.textContent ?? ''));
