// SPDX-License-Identifier: GPL-2.0
// The page agrees with the commands and with itself, and does not claim what is not on record.
/* global labelWidth */
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { check } from '../harness.mjs';
import {
	arrivesAt, assertNear, atWidths, capture, cells, goTo, json, laneShares, ms, readLanes,
	reportData, sketch, withReport,
} from './common.mjs';

const stack = capture('report/stack');
const strangers = [capture('hosts/1/link'), capture('hosts/2/inbox')];

/** A time on the page has two or three digits. */
function assertShows(text, ns) {
	assertNear(ms(text), ns / 1e6, ns / 1e6 / 20);
}

async function flames(page) {
	for (const kind of ['on-cpu', 'wakers', 'off-cpu']) {
		const { total_ns, functions } = json('flame', stack, `--${kind}`, '--no-idle');

		await page.selectOption('#flames select', kind);
		assertShows(await page.getAttribute('.frame-root', 'title'), total_ns);
		for (const [i, [name, own]] of (await cells(page, '.functions tbody tr')).entries()) {
			assert.equal(name.replace(' [k]', ''), functions[i].name);
			assertShows(own, functions[i].own_ns);
		}
		assert(await page.locator('.functions tbody tr').count() > 3);
	}
	await page.click('nav >> text=Flame graphs');
}

async function follow(page, text, id) {
	await page.click(`.finding >> nth=0 >> .links >> text=${text}`);
	await arrivesAt(page, id);
	return page.textContent('aside.banner');
}

async function queued(page) {
	const [, ran, waited] = (await follow(page, 'Scheduler', 'sched'))
		.match(/ran for ([\d.]+ s) and queued for ([\d.]+ s)/);

	assert.deepEqual((await cells(page, '#sched tr.marked'))[0].slice(1, 3), [ran, waited]);
}

async function lock(page) {
	const [, count, time] = (await follow(page, 'Who waits', 'waits'))
		.match(/waited (\d+) times for .*?, ([\d.]+ m?s) in all/);
	const marked = await cells(page, '#waits tr.marked');

	if (marked.length === 1)
		assert.deepEqual(marked[0].slice(2, 4).map(text => text.replace(',', '')), [time, count]);
	else
		assert.equal((await page.textContent('.together')).replace(/,(?=\d)/, ''),
			`The marked waits add up to ${time}, in ${count} waits.`);
}

async function stage(page) {
	const banner = await follow(page, 'Who waits', 'waits');
	const rows = await cells(page, '#waits tbody tr');
	const shown = wait => rows.find(row => row[1].includes(wait))[2];

	assert(banner.includes(`waited ${shown('room to write')} for room`));
	assert(banner.includes(`waited ${shown('waiting for input')} for data`));
	assert(banner.includes(`slept for ${shown('asleep')}`));
}

/** Six threads were pinned to CPU 0 and never slept, so it never idled. */
async function neverIdle(page) {
	await follow(page, 'Timeline', 'timeline');
	const blank = await page.$eval('canvas', canvas => {
		const left = labelWidth(canvas.width), width = canvas.width - left;
		const { data } = canvas.getContext('2d').getImageData(left, 24 + 6, width, 1);

		return data.filter((alpha, i) => i % 4 === 3 && !alpha).length / width;
	});

	assert(blank < 0.02, `${blank} of CPU 0 is blank`);
	assert((await laneShares(page, 'line'))[0] > 0.1);
	assert.match(await page.textContent('#coverage'), /not on record which threads ran/);
}

async function behind(page) {
	const [worst] = json('sched', stack).worst, [longest] = worst.meanwhile;

	await goTo(page, 'view=sketch&sketch=78');
	const [time, , , doing] = (await cells(page, '#sketch tbody tr')).find(row => row[2] === 'ab');

	assertShows(time, worst.delay_ns);
	assertShows(doing, longest.cpu_ns);
	assert.match(doing, /^queued for a CPU, .* of that behind sketch$/);
	assert.match(sketch('show', stack, '--sketch', '78'), /3\.2 ms of that behind sketch\n/);
	await page.locator('#sketch table').first().scrollIntoViewIfNeeded();
}

/** The two captures are of different runs, so they share no call. */
async function unjoined(page) {
	await page.click('header >> text=the capture has gaps');
	await arrivesAt(page, 'coverage');
	const text = await page.textContent('#coverage');

	assert.doesNotMatch(text, /it is whole/);
	for (const gap of [/45 of 45 calls to \[remote\] are not joined/, /30 requests .* to no call/,
		/clock of web is unknown/])
		assert.match(text, gap);
}

/** They were recorded ten seconds apart, for four seconds each. */
async function apart(page) {
	await page.click('nav >> text=Timeline');
	assert.deepEqual((await readLanes(page)).filter(line => !line.endsWith(': not on record')), []);
	assert((await laneShares(page, 'line')).every(share => share > 0.7));
	await page.click('nav >> text=Timeline');
}

function noCaveatIsLeftOut() {
	let count = 0;

	for (const folder of ['real', 'services'])
		for (const name of readdirSync(dirname(capture(`${folder}/any`)))) {
			if (!name.endsWith('.sketch'))
				continue;
			const file = capture(`${folder}/${name.replace('.sketch', '')}`);
			const { gaps } = reportData(file), { caveats } = json('why', file);

			assert.deepEqual(caveats.filter(caveat => !gaps.includes(caveat)), []);
			count += caveats.length;
		}
	assert(count > 0);
}

export async function testAgreement(browser) {
	const [affinity, locked, staged] =
		['affinity', 'lock', 'slow-stage'].map(name => [capture(`report/${name}`)]);

	await atWidths(browser, 'flame graphs are those of the command', [stack], flames);
	await atWidths(browser, 'a finding and the scheduler agree', affinity, queued);
	await atWidths(browser, 'a lock and its waits agree', locked, lock);
	for (const name of ['causes/lock', 'services/row-lock', 'services/ruby-gvl'])
		await check(`... as in ${name}`, () => withReport(browser, [capture(name)], lock));
	await atWidths(browser, 'a slow stage and its waits agree', staged, stage);
	await atWidths(browser, 'a busy CPU is never drawn idle', affinity, neverIdle);
	await atWidths(browser, 'a queued step names who ran longest', [stack], behind);
	await atWidths(browser, 'calls that are not joined are a gap', strangers, unjoined);
	await atWidths(browser, 'a host is drawn only while it was recorded', strangers, apart);
	await check('every caveat of why is among the gaps', noCaveatIsLeftOut);
}
