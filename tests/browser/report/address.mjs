// SPDX-License-Identifier: GPL-2.0
// Every choice survives a reload, Back, and being sent to somebody else.
import assert from 'node:assert/strict';
import { check } from '../harness.mjs';
import {
	arrivesAt, assertNear, assertVisible, atWidths, capture, goTo, openAll, withPage, withReport,
} from './common.mjs';

const stack = [capture('report/stack')];

/** All that a choice can change. It knows nothing of the address. */
function shown(page) {
	return page.evaluate(() => {
		const all = (selector, read) => [...document.querySelectorAll(selector)].map(read);

		return {
			controls: all('select, input',
				one => one.type === 'checkbox' ? one.checked : one.value),
			texts: all('#sketch .figures, .cell-list, .shown, .result, .banner, .marked',
				one => one.textContent),
			frames: all('.flame button', one => one.title + one.className).join(),
			folds: all('details[open] > summary', one => one.textContent),
			timeline: document.querySelector('canvas').toDataURL(),
			theme: getComputedStyle(document.body).color,
		};
	});
}

async function drag(page) {
	const canvas = page.locator('canvas');

	await canvas.hover({ position: { x: 300, y: 35 } });
	await page.mouse.down();
	for (const x of [280, 260, 240])
		await canvas.hover({ position: { x, y: 35 } });
	await page.mouse.up();
}

async function wheel(page) {
	const before = page.url();

	await page.hover('canvas', { position: { x: 250, y: 35 } });
	await page.keyboard.down('Control');
	await page.mouse.wheel(0, -100);
	await page.waitForFunction(url => location.href !== url, before);
	await page.keyboard.up('Control');
}

/** Each is one step of the history. */
const CHOICES = [
	page => page.click('.finding .links >> text=Shapes'),
	page => page.selectOption('#sketch select', { index: 1 }),
	page => page.selectOption('#heat select', { index: 1 }),
	page => page.click('.heat button >> nth=3'),
	page => page.click('text=See it on the timeline'),
	page => page.click('text=Zoom in'),
	drag,
	wheel,
	page => page.press('canvas', 'ArrowLeft'),
	page => page.selectOption('#timeline select', 'of:nginx'),
	page => page.uncheck('text=Wake-up arrows'),
	page => page.selectOption('#flames select', 'off-cpu'),
	page => page.click('.frame-tier:text-is("redis-server")'),
	page => page.locator('#flames input').pressSequentially('sleep'),
];

async function everyChoice(browser, page, width) {
	const screens = [await shown(page)];

	for (const choose of CHOICES) {
		await choose(page);
		screens.push(await shown(page));
		assert.notDeepEqual(screens.at(-1), screens.at(-2), `${choose}`);
	}
	for (const screen of screens.slice(0, -1).reverse()) {
		await page.goBack();
		assert.deepEqual(await shown(page), screen, page.url());
	}
	for (const screen of screens.slice(1)) {
		await page.goForward();
		assert.deepEqual(await shown(page), screen, page.url());
	}
	await page.click('nav >> text=Dark');
	await page.click('text=By thread');
	await page.waitForSelector('details:has-text("By thread") table');
	await page.click('nav >> text=Timeline');
	const last = await shown(page);

	assert.deepEqual(last.controls, screens.at(-1).controls);
	await page.reload();
	assert.deepEqual(await shown(page), last);
	await withPage(browser, async other => {
		await arrivesAt(other, 'timeline');
		assert.deepEqual(await shown(other), last);
	}, { hash: new URL(page.url()).hash, viewport: { width, height: 800 } });
}

async function samePlace(page) {
	const link = page.locator('.delays a').first();
	const returns = async top => {
		await page.waitForFunction(y => Math.abs(scrollY - y) < 2, top);
		await assertVisible(link);
	};

	await link.scrollIntoViewIfNeeded();
	const top = await page.evaluate(() => scrollY);

	await link.click();
	await arrivesAt(page, 'timeline');
	await page.goBack();
	await returns(top);
	await page.reload();
	await returns(top);
}

async function absentSketch(page) {
	await goTo(page, 'view=sketch&sketch=99999');
	await arrivesAt(page, 'sketch');
	assert.match(await page.textContent('#sketch .absent'),
		/Sketch 99999 is not in this page.*sketch show .*stack\.sketch --sketch 99999/);
	assert.equal(await page.locator('.waterfall').count(), 0);
}

async function badAddresses(page) {
	const keys = ['view', 'finding', 'in', 'open', 'theme', 'sketch', 'layer', 'cell', 'mark',
		'from', 'until', 'threads', 'arrows', 'flame', 'frame'];
	const whole = parseFloat(await page.textContent('.shown'));

	for (const value of ['', '-1', '0.5', '1e999', 'constructor', 'sketch:7777', '1;rm', '%']) {
		await goTo(page, keys.map(key => `${key}=${value}`).join('&'));
		assert.doesNotMatch(await openAll(page), /NaN|undefined|Infinity|--sketch 1;/, value);
		assertNear(parseFloat(await page.textContent('.shown')), whole, 0);
	}
}

export async function testAddress(browser) {
	await atWidths(browser, 'every choice is in the address', stack,
		(page, width) => everyChoice(browser, page, width));
	await atWidths(browser, 'Back and a reload return to the same place', stack, samePlace);
	await atWidths(browser, 'a sketch that is not in the page is said so', stack, absentSketch);
	await check('an address with nonsense in it', () => withReport(browser, stack, badAddresses));
}
