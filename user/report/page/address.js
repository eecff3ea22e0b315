// SPDX-License-Identifier: GPL-2.0
// The address after '#' holds every choice, and the page is drawn from it. A control only changes
// the address. So a reload, Back and a shared link all give what was on the screen.
//
//	view			the section to scroll to
//	finding, in		a finding, and the section in which its evidence is marked
//	open			the folds that are open
//	theme			if it is not the system's
//
// Each section lists its own keys.

/** What each link changes. @type {WeakMap<Element, Choices>} */
const LINKS = new WeakMap();

function choices() {
	return new URLSearchParams(location.hash.slice(1));
}

/** An empty value restores the default. @param {Choices} changes */
function addressWith(changes) {
	const all = choices();

	for (const [key, value] of Object.entries(changes)) {
		if (value === '')
			all.delete(key);
		else
			all.set(key, `${value}`);
	}
	return `#${all}`;
}

/** It leads to a section, and keeps the choices made elsewhere.
 * @param {Choices} changes @param {Child[]} children */
function link(changes, ...children) {
	const all = { finding: '', in: '', ...changes };
	const element = h('a', { href: addressWith(all) }, children);

	LINKS.set(element, all);
	return element;
}

/** Changes the page without scrolling. Back undoes the change, unless it @amends the last.
 * @param {Choices} changes */
function choose(changes, amends = false) {
	const address = addressWith(changes);

	if (amends || address === location.hash)
		history.replaceState('seen', '', address);
	else
		history.pushState('seen', '', address);
	dispatchEvent(new Event('choice'));
}

/** A labelled list of values and their texts. The first is the default.
 * @param {string} label @param {string[][]} options @param {(value: string) => void} changed */
function chooser(label, options, changed) {
	const select = h('select', {}, options.map(([value, text]) => h('option', { value }, text)));

	select.addEventListener('change', () => changed(select.value));
	return {
		select,
		element: h('label', {}, `${label} `, select),
		/** @param {string | null} value */
		set(value) {
			select.selectedIndex =
				Math.max([...select.options].findIndex(one => one.value === value), 0);
			return select.value;
		},
	};
}

// Folds.

/** What fills each fold that is still empty. @type {WeakMap<Element, () => Child>} */
const UNFILLED = new WeakMap();

function openFolds() {
	return choices().get('open')?.split(' ') ?? [];
}

/** @param {HTMLDetailsElement} fold */
function updateFold(fold) {
	fold.open = openFolds().includes(fold.dataset.key ?? '');
	if (fold.open) {
		fold.append(...flatten(UNFILLED.get(fold)?.()));
		UNFILLED.delete(fold);
	}
}

/** Only filled once it is opened. The key is one word, and unique on the page.
 * @param {string} key @param {string} title @param {() => Child} make */
function folded(key, title, make) {
	const fold = h('details', { 'data-key': key }, h('summary', {}, title));

	UNFILLED.set(fold, make);
	updateFold(fold);
	fold.addEventListener('toggle', () => {
		const view = fold.closest('section')?.id;
		/** @param {HTMLDetailsElement} one */
		const keyIfOpen = one => one.open ? one.dataset.key ?? [] : [];

		if (view && fold.open !== openFolds().includes(key))
			choose({
				view, open: [...document.querySelectorAll('details')].flatMap(keyIfOpen).join(' '),
			}, true);
	});
	return fold;
}

/** The first few items, with the rest folded.
 * @template T @param {string} key @param {T[]} items @param {number} few
 * @param {(items: T[]) => Child} make */
function firstFew(key, items, few, make, thing = 'row') {
	const rest = items.slice(few);

	return [make(items.slice(0, few)), rest.length > 0 &&
		folded(key, plural(rest.length, `more ${thing}`), () => make(rest))];
}

// Drawing the page from the address.

/** @param {Section[]} sections @param {Finding[]} findings */
function followAddress(sections, findings) {
	const banner = h('aside', { 'class': 'banner', 'aria-label': 'The chosen finding' });
	/** The choices with which each was last drawn. @type {Map<Section, string>} */
	const drawn = new Map();

	/** @param {Section} section @param {HTMLElement} element @param {URLSearchParams} all */
	function update(section, element, all) {
		const rank = all.get('in') === section.id ? Number(all.get('finding')) : 0;
		const own = JSON.stringify([rank, section.keys?.map(key => all.get(key))]);
		const finding = findings[rank - 1];
		const tiers = finding && section.tiersOf?.(finding) || [];

		if (drawn.get(section) !== own) {
			drawn.set(section, own);
			if (finding)
				element.querySelector('h2')?.after(fill(banner, findingBanner(finding, rank)));
			else if (element.contains(banner))
				banner.remove();
			section.show?.(all, finding);
		}
		element.querySelectorAll('details').forEach(updateFold);
		for (const row of element.querySelectorAll('[data-tier]'))
			row.classList.toggle('marked', tiers.includes(row.getAttribute('data-tier') ?? ''));
	}

	function draw() {
		const all = choices();

		for (const section of sections)
			update(section, sectionOf(section.id), all);
		for (const element of document.querySelectorAll('a'))
			element.href = addressWith(LINKS.get(element) ?? {});
	}

	/** The browser restores the place in a page that has been seen. @param {boolean} is_new */
	function arrive(is_new) {
		const section = sections.find(one => one.id === choices().get('view'));

		history.replaceState('seen', '');
		dispatchEvent(new Event('choice'));
		if (!section)
			return;
		sectionOf(section.id).querySelector('h2')?.focus({ preventScroll: true });
		if (is_new) {
			sectionOf(section.id).scrollIntoView();
			section.reveal?.();
		}
	}

	addEventListener('choice', draw);
	addEventListener('popstate', () => arrive(!history.state));
	// A link to the present address is no new place, but should still lead there.
	addEventListener('click', ({ target }) => {
		if (target instanceof Element && target.closest('a')?.href === location.href)
			arrive(true);
	});
	arrive(!history.state);
}

/** @param {string} id */
function sectionOf(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}
