// SPDX-License-Identifier: GPL-2.0
// Hostile names, large and broken captures, several hosts, and diffs.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { check } from '../harness.mjs';
import {
	arrivesAt, assertNear, capture, cells, dir, goTo, html, json, laneShares, ms, openAll,
	readLanes, reportData, runs, withPage, withReport,
} from './common.mjs';

function hostileNames(browser) {
	const file = join(dir, '</script><!--<img src=x onerror=alert(1)>.sketch');

	mkdirSync(dirname(file));
	copyFileSync(capture('report/hostile'), file);
	return withReport(browser, [file], async page => {
		const text = await openAll(page);

		for (const name of ['</script\\x3e<b\\x3e', '<!--<script\\x3e', '<img onerror=a',
			'script><!--<img src=x onerror=alert(1)>.sketch'])
			assert(text.includes(name), name);
		assert.equal(await page.locator('script').count(), 2);
		assert.equal(await page.locator('img').count(), 0);

		const { names, events } = reportData(file).timeline;
		const [time] = events.find(event => names[event[3]] === 'mark text=<!--<script>');

		await goTo(page, `view=timeline&from=${time - 500}&until=${time + 500}`);
		await arrivesAt(page, 'timeline');
		await page.selectOption('#timeline select', 'all');
		assert(await page.$eval('#timeline canvas', canvas => {
			const box = canvas.getBoundingClientRect();

			for (let y = 35; y < box.height; y += 22) {
				canvas.dispatchEvent(new PointerEvent('pointermove',
					{ clientX: box.x + (170 + box.width) / 2, clientY: box.y + y }));
				if (canvas.nextSibling.textContent.includes('mark text=<!--<script>'))
					return true;
			}
		}));
	});
}

async function policy(page) {
	assert((await openAll(page)).includes('n\\x1b[1m"&\\x5c\\xffp'));
	assert.deepEqual(page.problems, []);
	assert(await page.evaluate(() => fetch('data:,x').then(() => false, () => true)));
	await assert.rejects(page.$eval('h1', h1 => h1.innerHTML = '<b>x</b>'), /TrustedHTML/);
	page.problems.length = 0;
}

function generate() {
	const file = join(dir, 'large.sketch');

	writeFileSync(file, execFileSync(join(process.env.SKETCH_BUILD, 'scale/generate'), ['80000'],
		{ maxBuffer: Infinity }));
	return file;
}

async function summarised(page) {
	const notes = await page.textContent('#coverage');

	assert.match(notes, /\d+ of 40000 sketches are here in full/);
	assert.match(notes, /from [67]\.\d+ s on; the rest is summarised/);
	await page.click('text=Whole capture');
	// The load is even, so the CPUs must look as busy in the summary as in the detail.
	assert((await laneShares(page, 'run')).slice(0, 2).every(share => share > 0.97));
	await page.hover('#timeline canvas', { position: { x: 300, y: 35 } });
	assert.match(await page.textContent('#timeline .readout'), /^CPU 0 .* about \d+% running/);
}

/** Its own lane has its path, though the timeline keeps no wait of that time. */
async function markedInSummary(page) {
	await page.click('.heat button[title*="between 0.0"]');
	await page.click('.cell-list a');
	await page.click('text=See it on the timeline');
	assert.match(await page.textContent('#timeline .banner'), /only a summary.*--at \d+ms/);
	assert.match((await readLanes(page))[0], /^The request at .*, for [\d.]+ [num]s$/);
}

/** The page keeps few records, and yet its paths must be those made from all of them. */
function pathsAsInShow(file) {
	const { sketches, show } = reportData(file);

	assert(sketches.length > 20);
	assert.deepEqual(show.shapes.map(shape => ({ ...shape, typical: 0 })),
		json('show', file).shapes.map(shape => ({ ...shape, typical: 0 })));
	for (const one of [0, 1, 2, 10, 20, -1].map(at => sketches.at(at)))
		assert.deepEqual(one, json('show', file, '--sketch', one.id).sketches[0]);
}

async function cutShort(browser, size, status) {
	const file = join(dir, 'cut.sketch'), whole = readFileSync(capture('v1'));

	writeFileSync(file, whole.subarray(0, size(whole.length)));
	rmSync(html, { force: true });
	assert.equal(spawnSync(process.env.SKETCH_BIN, ['report', file, '-o', html]).status, status);
	await withPage(browser, async page => {
		await page.click('header >> text=the capture has gaps');
		await arrivesAt(page, 'coverage');
		assert.match(await page.textContent('#coverage'), /cut short/);
		assert.doesNotMatch(await openAll(page), /NaN|undefined|Infinity/);
	});
}

/** The link was made to add 30 ms to each call. */
async function hosts(page, pair) {
	await page.click('.finding h3 a');
	await arrivesAt(page, 'hosts');
	const [[link, , fastest, median]] = await cells(page, '#hosts tr.marked');

	assert.match(link, /^web → db/);
	assert(ms(fastest) >= 30);
	assertNear(ms(median), json('show', ...pair).links[0].p50_ns / 1e6, 0.05);
	assert.match((await cells(page, '#hosts tr:has-text("the messages")'))[0][2],
		/^[-+]\d+\.\d{6} s/);
	assert.match(await page.textContent('#sketch table'), /\[net:web:db\]on the network/);
}

function diff(browser) {
	return withReport(browser, [...runs('plain'), '--vs', ...runs('stalled')], async page => {
		const rows = await cells(page, '#latency .changes:has-text("redis-server") tbody tr');
		const [, a, b, , , , verdict] = rows.find(row => row[0] === 'p50');

		assert.match(await page.textContent('#verdict h3'), /worse|mixed/);
		assertNear(ms(b) - ms(a), 20, 2);
		assert.match(verdict, /worse/);
		assert.equal(await page.locator('.runs >> nth=0').locator('i').count(), 10);
		assert.match(await page.textContent('#parts h3'), /^redis-server in/);
	});
}

export async function testPages(browser) {
	const large = generate(), pair = [1, 2].map(host => capture(`hosts/${host}/link`));

	await check('names that are markup stay text', () => hostileNames(browser));
	await check('a first-version capture; the page can load nothing, and parse no markup',
		() => withReport(browser, [capture('v1')], policy));
	await check('a large capture is summarised, and says so',
		() => withReport(browser, [large, '--at', '9.9s'], summarised));
	await check('... and a request is marked even there', () => withPage(browser, markedInSummary));
	await check('shapes and paths of the stack are those of show',
		() => pathsAsInShow(capture('report/stack')));
	await check('... and of a large capture', () => pathsAsInShow(large));
	await check('a cut capture', () => cutShort(browser, size => size * 7 / 8, 0));
	await check('a capture cut before its first record', () => cutShort(browser, () => 40, 2));
	await check('two hosts: network time and clocks',
		() => withReport(browser, pair, page => hosts(page, pair)));
	await check('a diff shows the stall in redis', () => diff(browser));
}
