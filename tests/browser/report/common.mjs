// SPDX-License-Identifier: GPL-2.0
// Making reports, and reading them.
/* global labelWidth */
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { check, openFile, top } from '../harness.mjs';

export const dir = mkdtempSync(join(tmpdir(), 'sketch-report-'));
export const html = join(dir, 'page.html');

process.on('exit', () => rmSync(dir, { recursive: true }));

export const capture = name => join(top, 'tests/captures', `${name}.sketch`);

export const runs = name => [1, 2, 3, 4, 5].map(run => capture(`report/${name}-${run}`));

export function sketch(...words) {
	return execFileSync(process.env.SKETCH_BIN, words,
		{ encoding: 'utf8', maxBuffer: Infinity, stdio: 'pipe' });
}

export const json = (...words) => JSON.parse(sketch(...words, '--json'));

/** What the page was given to draw. */
export function reportData(...words) {
	sketch('report', ...words, '-o', html);
	return JSON.parse(readFileSync(html, 'utf8').match(/id="data">(.*)<\/script>/)[1]);
}

/** Opens a report for the tests, and then fails if the page complained. */
export async function withReport(browser, words, tests, options = {}) {
	sketch('report', ...words, '-o', html);
	await withPage(browser, tests, options);
}

/** The same, for the report that was made last. */
export async function withPage(browser, tests, options = {}) {
	const page = await openFile(browser, html, options);

	page.on('dialog', dialog => page.problems.push('a dialog opened') && dialog.dismiss());
	await tests(page);
	assert.deepEqual(page.problems, []);
	await page.close();
}

/**
 * Runs a test on a fresh page for a phone and for a laptop, or at other widths. If $SCREENSHOTS
 * names a folder, the screen is saved there as the test leaves it.
 */
export async function atWidths(browser, name, words, test, widths = [390, 1280]) {
	const folder = process.env.SCREENSHOTS, stem = name.replace(/\W+/g, '-');

	for (const width of widths)
		await check(`${name}, ${width} pixels wide`, () => withReport(browser, words,
			async page => {
				await test(page, width);
				if (folder)
					await page.screenshot({ path: join(folder, `${stem}-${width}.png`) });
			}, { viewport: { width, height: 800 }, hasTouch: width < 1000 }));
}

/** As if the part after '#' had been typed. */
export const goTo = (page, choices) => page.goto(`${page.url().split('#')[0]}#${choices}`);

/** Opens every fold, and returns the text of the page. */
export async function openAll(page) {
	while (await page.locator('details:not([open])').count()) {
		await page.$$eval('details', all => all.forEach(one => one.open = true));
		await page.waitForFunction(() =>
			[...document.querySelectorAll('details[open]')].every(one => one.children.length > 1));
	}
	return page.textContent('main');
}

/** All of it is on the screen, and nothing lies over its middle. */
export async function assertVisible(locator) {
	const hidden = await locator.evaluate(element => {
		const { top, bottom, left, right } = element.getClientRects()[0];
		const over = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);

		return (top < -1 || bottom > innerHeight + 1 || !element.contains(over)) &&
			`${element.outerHTML.slice(0, 200)} is hidden, from ${top} to ${bottom}`;
	});

	assert(!hidden, hidden);
}

/** The text of the cells of the rows that a selector finds. */
export function cells(page, rows) {
	return page.$$eval(rows, all => all.map(row => [...row.children].map(td => td.textContent)));
}

/** The first time in a text, such as "1.5 ms", in milliseconds. */
export function ms(text) {
	const [, value, unit] = text.match(/([\d.]+) (ns|us|ms|s)\b/);

	return value * { ns: 1e-6, us: 1e-3, ms: 1, s: 1000 }[unit];
}

export function assertNear(seen, wanted, margin) {
	assert(Math.abs(seen - wanted) <= margin, `${seen} is not within ${margin} of ${wanted}`);
}

/** Waits until the focus is in a section, and checks that it was scrolled to. */
export async function arrivesAt(page, id) {
	await page.waitForSelector(`#${id}:focus-within`);
	await assertVisible(page.locator(`#${id} h2`));
	assert((await page.locator(`#${id}`).boundingBox()).y < 74);
}

/** Steps down the timeline with the keyboard, and returns what it says of each lane. */
export async function readLanes(page) {
	const lines = [];

	await page.focus('#timeline canvas');
	for (;;) {
		await page.keyboard.press('ArrowDown');
		const line = await page.textContent('#timeline .readout');

		if (line === lines.at(-1))
			return lines;
		lines.push(line);
	}
}

/** For each lane of the timeline, the share of its width that has the colour of a state. */
export function laneShares(page, state, depth = 14) {
	return page.$eval('#timeline canvas', (canvas, [name, down]) => {
		const colour = getComputedStyle(canvas).getPropertyValue(`--${name}`);
		const wanted = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
		const left = labelWidth(canvas.width), width = canvas.width - left, shares = [];

		// A few rows at the foot of each bar, since a pattern covers some pixels of any one.
		for (let y = 24 + down; y < canvas.height; y += 22) {
			const { data } = canvas.getContext('2d').getImageData(left, y, width, 4);
			const has = at => data[4 * at + 3] > 127 &&
				wanted.every((value, i) => Math.abs(data[4 * at + i] - value) < 12);

			shares.push(Array.from({ length: width }).filter((_, x) =>
				[0, 1, 2, 3].some(row => has(row * width + x))).length / width);
		}
		return shares;
	}, [state, depth]);
}
