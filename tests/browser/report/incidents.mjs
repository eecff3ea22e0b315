// SPDX-License-Identifier: GPL-2.0
// From a finding to its evidence. The truth is what each incident said that it had staged.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { check } from '../harness.mjs';
import {
	arrivesAt, assertNear, capture, cells, laneShares, ms, readLanes, withReport,
} from './common.mjs';

function incident(browser, name, title, test) {
	const file = capture(`report/${name}`);
	const { expect } = readFileSync(file.replace(/sketch$/, 'facts'), 'utf8').trim().split('\n')
		.map(line => JSON.parse(line)).find(fact => fact.expect);

	return check(title, () => withReport(browser, [file], async page => {
		assert.equal(await page.textContent('.finding code'), expect.cause);
		assert.equal(await page.textContent('.finding h3 .name'), expect.culprit);
		await test(page, expect);
	}));
}

async function affinity(page, { culprit }) {
	await page.click('.finding h3 a');
	await arrivesAt(page, 'timeline');
	assert.match(await page.textContent('#timeline .banner'), /finding 1.*cpus 0/);

	const [pinned, ...others] = await laneShares(page, 'run');
	const queued = (await laneShares(page, 'queued')).slice(3);
	const lanes = (await readLanes(page)).slice(3);

	assert(pinned > 0.7 && others[0] + others[1] === 0, `CPU 0 ${pinned}, then ${others}`);
	assert(queued.length >= 4 && queued.every(share => share > 0.5), `queued for ${queued}`);
	assert(lanes.every(line => line.startsWith(culprit)), lanes.join('\n'));
	assert(lanes.filter(line => /running/.test(line)).length <= 1, lanes.join('\n'));

	await page.goBack();
	await page.waitForSelector('.banner', { state: 'detached' });
	await page.click('.finding .links >> text=Scheduler');
	await arrivesAt(page, 'sched');
	assert.equal((await cells(page, '#sched tr.marked'))[0][0], culprit);
}

async function slowStage(page, { culprit }) {
	await page.click('.finding h3 a');
	await arrivesAt(page, 'waits');

	const waits = (await cells(page, '#waits tbody tr')).map(row => row[1]);

	assert.match((await cells(page, '#waits tr.marked'))[0][1],
		new RegExp(`waiting for room to write \\(pipe.*woken by ${culprit}`));
	assert(waits.some(text => /waiting for input \(pipe/.test(text) && text.endsWith(culprit)));
	assert.equal(await page.locator('#waits .edge').count(), waits.length);

	await page.click('text=Back to the findings');
	await page.click('.finding .links >> text=Shapes');
	await arrivesAt(page, 'shapes');
	const [[tier, , share]] = await cells(page, '.shape tr.marked');

	assert(tier === culprit && parseInt(share) > 80, `${tier} has ${share}`);
}

async function lock(page, { culprit, object, innocent }) {
	await page.click('.finding h3 a');
	await arrivesAt(page, 'waits');

	const marked = await cells(page, '#waits tr.marked');

	assert.equal(marked[0][1],
		`${culprit} waiting for a lock (futex ${object}), woken by ${culprit}`);
	assert(marked.every(row => !row[1].includes(innocent)));

	await page.click('text=Back to the findings');
	await page.click('.finding .links >> text=Timeline');
	await arrivesAt(page, 'timeline');
	const lanes = (await readLanes(page)).slice(3);

	assert(lanes.filter(line => line.includes(object)).length > lanes.length / 2, lanes.join('\n'));

	const whole = ms(await page.textContent('#timeline .shown'));

	await page.click('text=Zoom in', { clickCount: 2 });
	const shown = await page.textContent('#timeline .shown');

	assertNear(ms(shown) / whole, 0.25, 0.01);
	assert.match(shown, /shown, with \d+ wake-ups/);

	const drawing = () => page.$eval('#timeline canvas', canvas => canvas.toDataURL());
	const with_arrows = await drawing();

	await page.uncheck('text=Wake-up arrows');
	assert.notEqual(await drawing(), with_arrows);
}

export async function testIncidents(browser) {
	await incident(browser, 'affinity', 'I1 leads to one busy CPU and queued threads', affinity);
	await incident(browser, 'slow-stage', 'I2 leads to a full pipe and an empty one', slowStage);
	await incident(browser, 'lock', 'I4 leads to the lock, and not to the decoys', lock);
}
