// SPDX-License-Identifier: GPL-2.0
// The part of the address after '#' says what is shown, so that Back works and links can be shared.

/** @param {Record<string, string | number>} route */
function routeHash(route) {
	const pairs = Object.entries(route).map(([key, value]) => [key, `${value}`]);

	return `#${new URLSearchParams(pairs)}`;
}

/** @param {Record<string, string | number>} route @param {Child[]} children */
function link(route, ...children) {
	return h('a', { href: routeHash(route) }, children);
}

/** @param {Record<string, string | number>} route */
function go(route) {
	location.hash = routeHash(route);
}

/** @param {Section[]} sections @param {Finding[]} findings */
function startRouter(sections, findings) {
	const banner = h('aside', { 'class': 'banner', 'aria-label': 'The chosen finding' });

	function arrive() {
		const route = new URLSearchParams(location.hash.slice(1));
		const target = sections.find(section => section.id === route.get('view'));
		const rank = Number(route.get('finding')), finding = findings[rank - 1];
		const element = target && document.getElementById(target.id);

		banner.remove();
		for (const section of sections)
			section.mark?.(section === target ? finding : undefined);
		if (!element)
			return;
		if (finding)
			element.querySelector('h2')?.after(fill(banner, findingBanner(finding, rank)));
		element.querySelector('h2')?.focus({ preventScroll: true });
		element.scrollIntoView();
		target.follow?.(route);
	}

	addEventListener('hashchange', arrive);
	// A link to the present address changes nothing, but should still lead there.
	addEventListener('click', ({ target }) => {
		if (target instanceof Element && target.closest('a')?.href === location.href)
			arrive();
	});
	arrive();
}
