// SPDX-License-Identifier: GPL-2.0
// The breakdown, uncertain links, names, and a request or a delay on the timeline.
import assert from 'node:assert/strict';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { check } from '../harness.mjs';
import {
	arrivesAt, assertNear, assertVisible, atWidths, capture, cells, dir, goTo, json, laneShares,
	openAll, readLanes, reportData, sketch, withReport,
} from './common.mjs';

const stack = capture('report/stack');

/** Each row of the first table of "sketch why", without its spaces. */
function printedParts(file) {
	const [, lines] = sketch('why', file).match(/^ {2}TIER .*\n((?: {2}.*\n)+)/m);

	return lines.trimEnd().split('\n').map(line => line.replaceAll(' ', ''));
}

async function breakdown(page, file) {
	const rows = await cells(page, '.service >> nth=0 >> tbody tr');

	assert.equal(await page.getAttribute('section', 'id'), 'breakdown');
	assert.deepEqual(rows.map(row => row.join('').replaceAll(' ', '').replaceAll('<1%', '0%')),
		printedParts(file));
	await assertVisible(page.locator('.service tbody tr').first());
	await assertVisible(page.locator('.headline a'));
}

async function noRequests(page) {
	assert.equal(await page.getAttribute('section', 'id'), 'findings');
}

async function openSketch(page, id) {
	await goTo(page, `view=sketch&sketch=${id}`);
	await arrivesAt(page, 'sketch');
}

async function uncertain(page, file) {
	const { sketches, origin_ns } = reportData(file);
	const { id } = sketches.find(one => one.uncertain && one.start_ns > origin_ns);
	const [{ slices }] = json('show', file, '--sketch', id).sketches;
	const [service] = json('why', file).services;

	assert.match(await page.textContent('.service .doubt'),
		new RegExp(`guess in ${service.uncertain} of them`));
	assert.match(await page.textContent('.shape .doubt'), /guess in \d+ of them/);
	await openSketch(page, id);
	assert.match(await page.textContent('#sketch .doubt'), /not known/);
	assert.deepEqual(
		await page.$$eval('.waterfall .row:has(.slice)', all =>
			all.map(row => row.querySelector('.tag')?.textContent === 'guessed')),
		slices.map(slice => slice.flags.includes('guessed')));
	assert.equal(await page.locator('#sketch :is(.step, table)').count(), 0);
	await page.click('text=See it on the timeline');
	assert.match(await page.textContent('#timeline .banner'), /uncertain/);
	assert.match((await readLanes(page))[0], /^The request at .*: not known/);
	await page.click('nav >> text=One sketch');
}

async function inferred(page, file) {
	const { id } = reportData(file).sketches
		.find(one => one.slices.some(slice => slice.flags.includes('inferred')));

	await openSketch(page, id);
	assert.equal(await page.textContent('.waterfall .tag'), 'inferred');
	assert.equal(await page.locator('.doubt').count(), 0);
	assert(await page.locator('#sketch .step').count() > 0);
}

function spaces(browser) {
	const file = join(dir, 'as\\x20typed.sketch');

	copyFileSync(capture('services/java-gc'), file);
	return withReport(browser, [file], async page => {
		assert.equal(await page.textContent('h1'), 'as\\x20typed.sketch');
		assert.match(await page.textContent('.finding h3'), /\(VM Thread\)/);
		assert.match(await page.textContent('.finding h3 + p'), /VM Thread/);
		await openAll(page);
		assert.doesNotMatch((await page.innerHTML('main')).replaceAll('as\\x20typed', ''),
			/\\x20|\\x3d/);
	});
}

async function places(page) {
	assert.match(await page.textContent('.finding h3'), /: pool-2-thread\b/);
	assert.match(await page.textContent('.places tbody tr'),
		/pool-2-thread.*java, front\.service, port 8080$/);
}

async function markedRequest(page) {
	await page.click('#sketch >> text=See it on the timeline');
	await arrivesAt(page, 'timeline');
	assert.match(await page.textContent('#timeline .banner'), /^Sketch 78, .* 25\.7 ms/);

	// Of the 25.7 ms, redis slept for 20. A tenth of the request is added on each side.
	const underlined = await laneShares(page, 'accent', 18), lanes = await readLanes(page);
	const redis = lanes.findIndex(line => line.startsWith('redis-server 174'));

	assert.match(lanes[0], /^The request at .*: redis-server asleep \(timer\), for 20\.0 ms/);
	assertNear(underlined[redis], 20.5 / 25.7 / 1.2, 0.03);
	await page.click('nav >> text=Timeline');
}

async function requestOverHosts(page, pair) {
	const { id, slices } = reportData(...pair).sketches
		.find(one => /@web.*@db/.test(one.path) && !one.uncertain);

	await openSketch(page, id);
	await page.click('text=See it on the timeline');
	const lanes = await readLanes(page);

	for (const { tier, tid } of slices.filter(slice => slice.tid))
		assert.doesNotMatch(lanes.find(line => line.startsWith(`${tier} ${tid} `)), /: not on/);
}

async function markedDelays(page) {
	const { worst } = json('sched', stack);

	await page.click('.delays summary');
	for (const [i, { tier, tid, cpu }] of [...worst.entries()].reverse()) {
		await page.locator('.delays tbody a').nth(i).click();
		await arrivesAt(page, 'timeline');
		const lanes = await readLanes(page);

		assert.match(lanes[1], new RegExp(`^${tier} ${tid} at .*: queued for a CPU`));
		assert(lanes.at(-1).startsWith(`CPU ${cpu} `));
		assert((await laneShares(page, 'accent', 18))[1] > 0.8);
	}
	await page.click('nav >> text=Timeline');
}

function delaysPastTheCap() {
	const { timeline, sched, notes } = reportData(capture('real/java-pool'));

	assert(notes.some(note => /more have none/.test(note.text)));
	for (const { tid } of sched.worst)
		assert(timeline.threads.some(lane => lane.tid === tid), `${tid} has no lane`);
}

/** This server starts more threads than have a lane. */
async function requestPastTheCap(page, file) {
	const { timeline, sketches } = reportData(file);
	const has_none = ({ tid }) => tid && !timeline.threads.some(lane => lane.tid === tid);
	const { id, slices } = sketches.find(one => one.slices.some(has_none));
	const { tier, tid } = slices.find(has_none);

	await goTo(page, `view=timeline&mark=sketch:${id}`);
	assert.match((await readLanes(page)).find(line => line.startsWith(`${tier} ${tid} `)),
		/not on record$/);
}

export async function testRequests(browser) {
	const [mutex, peer, pool] = ['go-mutex', 'remote-peer', 'worker-pool']
		.map(name => capture(`services/${name}`));
	const pair = [1, 2].map(host => capture(`hosts/${host}/link`));

	await atWidths(browser, 'it opens with the breakdown of why', [stack],
		page => breakdown(page, stack));
	for (const name of ['java-gc', 'throttled-back-end', 'worker-pool']) {
		const file = capture(`services/${name}`);

		await check(`... as for ${name}`,
			() => withReport(browser, [file], page => breakdown(page, file)));
	}
	await check('with no requests, it opens with the findings',
		() => withReport(browser, [capture('report/affinity')], noRequests));
	await atWidths(browser, 'a guessed link is shown as one', [mutex],
		page => uncertain(page, mutex));
	await atWidths(browser, 'an inferred link is shown as one', [peer],
		page => inferred(page, peer));
	await check('a space in a name is a space', () => spaces(browser));
	await atWidths(browser, 'it says where the tiers run', [capture('services/java-gc')], places);
	await atWidths(browser, 'a request is marked on the timeline', [stack], markedRequest);
	await check('... with its threads on both hosts',
		() => withReport(browser, pair, page => requestOverHosts(page, pair)));
	await atWidths(browser, 'each of the worst delays has its lane', [stack], markedDelays);
	await check('... among more threads than have one', delaysPastTheCap);
	await check('so has each thread of a request',
		() => withReport(browser, [pool], page => requestPastTheCap(page, pool)));
}
