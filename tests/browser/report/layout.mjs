// SPDX-License-Identifier: GPL-2.0
// What was asked for is on the screen, whatever its size.
import assert from 'node:assert/strict';
import {
	arrivesAt, assertNear, assertVisible, atWidths, capture, ms, openAll, runs,
} from './common.mjs';

const WIDTHS = [390, 768, 1280];
const stack = [capture('report/stack')];
const comparison = [...runs('plain'), '--vs', ...runs('stalled')];

/** Nothing scrolls sideways, and no text leaves its cell or its card. */
async function fits(page) {
	await openAll(page);
	assert.deepEqual(await page.$$eval('html, nav, .card, td, th, .part span', all => all
		.filter(one => one.clientWidth && one.scrollWidth > one.clientWidth + 1)
		.map(one => one.outerHTML.slice(0, 200))), []);
}

async function comparisonFits(page) {
	await fits(page);
	await page.click('nav >> text=End to end');
}

/** A finger lands beside the highest cell, which is near the foot of the screen. */
async function tappedCell(page, width) {
	const cell = page.locator('.heat button').first();

	await cell.evaluate(one => scrollBy(0, one.getBoundingClientRect().top - innerHeight + 60));
	const { x, y, width: side } = await cell.boundingBox();

	await (width < 1000 ? page.touchscreen.tap(x + side + 3, y + 5) : cell.click());
	assert.equal(await page.textContent('.cell-list h3'), await cell.getAttribute('title'));
	for (const row of await page.locator('.cell-list tr').all())
		await assertVisible(row);
}

/** Redis slept 25 times for 20 ms. */
async function search(page) {
	const find = async (text, found) => {
		await page.fill('#flames input', text);
		for (const part of ['#flames input', '#flames .result'])
			await assertVisible(page.locator(part));
		assert.match(await page.textContent('#flames .result'), found);
	};
	const widest = async () => page.locator('.flame .found').nth(await page.$$eval('.flame .found',
		all => all.map(one => parseFloat(one.style.width))
			.reduce((best, width, i, widths) => width > widths[best] ? i : best, 0)));
	const frames = await page.locator('.flame button').count();

	await page.click('nav >> text=Flame graphs');
	for (const text of ['TCP_v4_RCV', 'main', 'Net_Rx_Action']) {
		await find(text, /is in \d+ stack/);
		await assertVisible(await widest());
	}
	await find('no such thing', /^No frame has/);
	await page.click('.frame-tier:text-is("postgres")');
	await page.click('#flames >> text=Reset');
	assert.equal(await page.locator('.flame button').count(), frames);
	assert.equal(await page.inputValue('#flames input'), '');

	await page.selectOption('#flames select', 'wakers');
	await page.click('.functions >> text=debugCommand');
	await page.waitForSelector('.flame .found');
	await assertVisible(await widest());
	await find('NanoSleep', /40% of all/);
	assertNear(ms(await page.textContent('#flames .result b')), 500, 25);
	assert.match(await (await widest()).getAttribute('title'), /nanosleep: 50\d ms/);
}

async function sides(page) {
	const [a, b] = await page.locator('.side').allInnerTexts();

	assert.match(await page.textContent('h1'), /^stalled-1.*\(B\) against plain-1.*\(A\)$/);
	assert.match(a, /^A, the baseline[^]*plain-1/);
	assert.match(b, /^B[^]*stalled-1/);
	assert.match(await page.textContent('#verdict h3'), /^B against A/);
}

async function backwards(page) {
	await page.focus('.delays summary');
	for (let i = 0; i < 45 && !await page.locator('header :focus').count(); i++) {
		await page.keyboard.press('Shift+Tab');
		assert(await page.$eval(':focus', one => one.getBoundingClientRect().top >=
			document.querySelector('nav').getBoundingClientRect().bottom - 1 ||
			one.closest('nav')), await page.$eval(':focus', one => one.outerHTML));
	}
}

async function doubleClick(page) {
	const text = page.locator('.finding h3 + p');

	await text.scrollIntoViewIfNeeded();
	const before = [page.url(), await page.evaluate(() => scrollY)];

	await text.dblclick({ position: { x: 15, y: 10 } });
	assert.deepEqual([page.url(), await page.evaluate(() => scrollY)], before);
	assert.match(await page.evaluate(() => `${getSelection()}`), /^redis/);
	await page.click('.finding h3 a');
	await arrivesAt(page, 'shapes');
}

export async function testLayout(browser) {
	const pages = {
		'the stack': stack,
		'long names': [capture('services/remote-peer')],
		'odd names': [capture('report/hostile')],
		'two hosts': [1, 2].map(host => capture(`hosts/${host}/link`)),
	};

	for (const [name, files] of Object.entries(pages))
		await atWidths(browser, `a page of ${name} fits`, files, fits, WIDTHS);
	await atWidths(browser, 'a comparison fits', comparison, comparisonFits, WIDTHS);
	await atWidths(browser, 'an undecided comparison fits',
		[comparison[0], '--vs', comparison.at(-1)], comparisonFits, [390]);
	await atWidths(browser, 'a tapped cell shows its sketches', stack, tappedCell, WIDTHS);
	await atWidths(browser, 'a search shows its match and its result', stack, search);
	await atWidths(browser, 'a comparison says which side is which', comparison, sides);
	await atWidths(browser, 'the focus never goes under the menu', stack, backwards);
	await atWidths(browser, 'a double click in a finding selects a word', stack, doubleClick);
}
