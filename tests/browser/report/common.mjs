// SPDX-License-Identifier: GPL-2.0
// Making reports, and reading them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openFile, top } from '../harness.mjs';

export const dir = mkdtempSync(join(tmpdir(), 'sketch-report-'));
export const html = join(dir, 'page.html');

process.on('exit', () => rmSync(dir, { recursive: true }));

export const capture = name => join(top, 'tests/captures', `${name}.sketch`);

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
	assertNear((await page.locator(`#${id}`).boundingBox()).y, 64, 10);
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
export function laneShares(page, state) {
	return page.$eval('#timeline canvas', (canvas, name) => {
		const colour = getComputedStyle(canvas).getPropertyValue(`--${name}`);
		const wanted = [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16));
		const left = 170, width = canvas.width - left, shares = [];

		// A few rows at the foot of each bar, since a pattern covers some pixels of any one.
		for (let y = 24 + 14; y < canvas.height; y += 22) {
			const { data } = canvas.getContext('2d').getImageData(left, y, width, 4);
			const has = at => data[4 * at + 3] > 127 &&
				wanted.every((value, i) => Math.abs(data[4 * at + i] - value) < 12);

			shares.push(Array.from({ length: width }).filter((_, x) =>
				[0, 1, 2, 3].some(row => has(row * width + x))).length / width);
		}
		return shares;
	}, state);
}
