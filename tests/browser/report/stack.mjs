// SPDX-License-Identifier: GPL-2.0
// Every section, on the three-tier stack. tests/captures/record-report tells what its load was.
/* global STATES */
import assert from 'node:assert/strict';
import { check, requirePackage } from '../harness.mjs';
import { arrivesAt, assertNear, capture, cells, json, ms, withReport } from './common.mjs';

const TIERS = ['ab', 'nginx', 'app', 'redis-server', 'postgres'];
const REQUESTS = 315, STALLED = 25, STALL_MS = 20;
const file = capture('report/stack');

async function shapes(page) {
	const rows = await cells(page, '.shape >> nth=0 >> tbody tr');
	const shares = rows.map(row => parseInt(row[2]) || 0);

	assert.deepEqual(rows.map(row => row[0]), TIERS);
	assert.equal(parseInt(await page.textContent('.shape dd')), REQUESTS);
	assert.equal(TIERS[shares.indexOf(Math.max(...shares))], 'redis-server');
	assertNear(shares.reduce((a, b) => a + b), 100, 2);
}

async function waterfall(page) {
	await page.click('.shape >> text=A typical one');
	await arrivesAt(page, 'sketch');
	assert(ms(await page.textContent('#sketch dd')) < STALL_MS / 2);

	const widths = await page.$$eval('.whole .step',
		all => all.map(i => parseFloat(i.style.width)));

	assertNear(widths.reduce((a, b) => a + b), 100, 0.1);
	assert.deepEqual([...new Set(await page.locator('.waterfall .name').allTextContents())], TIERS);

	await page.click('text=See it on the timeline');
	await arrivesAt(page, 'timeline');
	assert.match(await page.textContent('#timeline .shown'), /s shown, with \d+ wake-ups/);
}

async function clusters(page) {
	const cards = page.locator('#clusters .beside >> nth=0').locator('.cluster');
	const stalled = cards.filter({ hasText: /\+2\d\.\d ms in redis-server:sleep/ });
	const [fast, slow] = [await cards.nth(0).boundingBox(), await cards.nth(1).boundingBox()];

	assert(fast.y === slow.y && fast.x + fast.width < slow.x);
	assert.equal(parseInt(await stalled.locator('dd').first().textContent()), STALLED);
	await stalled.locator('a').click();
	await arrivesAt(page, 'sketch');
	const [time, , tier, doing] = (await cells(page, '#sketch tbody tr'))[0];

	assertNear(ms(time), STALL_MS, 1);
	assert.deepEqual([tier, doing], ['redis-server', 'asleep (timer)']);
}

async function heat(page) {
	await page.selectOption('#heat select', { label: TIERS.join(' → ') });
	const counts = await page.locator('.heat button').allTextContents();

	assert.equal(counts.reduce((all, count) => all + Number(count), 0), REQUESTS);
	await page.click('.heat button[title*="took 20 ms to"]');
	await page.waitForSelector('.cell-list table');
	const [[latency]] = await cells(page, '.cell-list tbody tr');

	assertNear(ms(latency), 35, 15);
	await page.click('.cell-list a');
	await arrivesAt(page, 'sketch');
	assert.equal(await page.textContent('#sketch dd'), latency);
}

async function flames(page) {
	const width = async frame => (await frame.boundingBox()).width;
	const tier = page.locator('.flame .frame-tier', { hasText: /^postgres$/ });
	const before = await width(tier), whole = await width(page.locator('.flame'));

	await tier.click();
	assert(before < 0.9 * whole);
	assertNear(await width(tier), whole, 1);
	await page.selectOption('#flames select', 'off-cpu');
	await page.fill('#flames input', 'nanosleep');
	assert(await page.locator('.flame .found').count() > 0);
	assertNear(ms(await page.getAttribute('.flame .frame-tier:text-is("redis-server")',
		'aria-label')), STALLED * STALL_MS, 25);
}

async function figures(page) {
	const cpus = json('use', file).resources.find(row => row.resource === 'cpus');
	const { total } = json('sched', file);

	assert.equal((await cells(page, '#use tbody tr')).find(row => /cpus/.test(row[0]))[1]
		.replace('▲ ', ''), cpus.utilisation.text);
	assert.equal((await cells(page, '#sched tr:has-text("From a wake-up")'))[0][1].replace(',', ''),
		`${total.wakeup.count}`);
	await page.$$eval('details', all => all.forEach(one => one.open = true));
	await page.waitForSelector('#sched details:has-text("By cgroup") table');
	assert.doesNotMatch(await page.textContent('main'), /NaN|undefined|Infinity|\[object/);
}

async function keyboard(page) {
	const press = async (...keys) => {
		for (const key of keys)
			await page.keyboard.press(key);
	};
	const focused = () => page.getAttribute(':focus', 'aria-label');
	const shown = async () => ms(await page.textContent('#timeline .shown'));

	await page.focus('nav >> text=Clusters');
	await press('Tab', 'Enter');
	await arrivesAt(page, 'heat');
	await press('Tab', 'Tab');
	const first = await focused();

	await press('ArrowDown', 'ArrowRight', 'Enter');
	assert.notEqual(await focused(), first);
	await page.waitForSelector(`.cell-list h3:text-is("${await focused()}")`);
	await press('Tab', 'Enter');
	await arrivesAt(page, 'sketch');
	await press('Tab', 'Tab', 'Enter');
	await arrivesAt(page, 'timeline');
	await press(...Array(10).fill('Tab'), '0');
	const whole = await shown();

	await press('+', '+', 'ArrowRight', 'ArrowDown', 'ArrowDown', 'n');
	assertNear(await shown() / whole, 0.25, 0.02);
	assert.match(await page.textContent('#timeline .readout'),
		/^ab \d+ at .*: (run|queued|waiting)/);
	await press(...Array(5).fill('Tab'), 'ArrowUp', 'ArrowUp', 'Enter');
	assert.equal(await page.textContent('#flames .readout'), await focused());
}

async function mouse(page) {
	const canvas = page.locator('#timeline canvas'), position = { x: 600, y: 35 };
	const instant = async () => {
		await canvas.hover({ position });
		return ms((await page.textContent('#timeline .readout')).split(' at ')[1]);
	};

	await page.click('text=Whole capture');
	const before = await instant();

	await canvas.dblclick({ position });
	assertNear(await instant(), before, 1);
	await page.mouse.down();
	await canvas.hover({ position: { x: 400, y: 35 } });
	await page.mouse.up();
	assert(await instant() > before + 10);
}

/** With every colour the same, what is left of each state's look must still be its own. */
async function notByColour(page) {
	const looks = await page.evaluate(() => Object.keys(STATES).map(state => {
		const swatch = document.body.appendChild(document.createElement('i'));

		swatch.className = state;
		const { backgroundImage, backgroundSize, outlineStyle } = getComputedStyle(swatch);

		swatch.remove();
		return [state, `${backgroundImage} ${backgroundSize} ${outlineStyle}`];
	}));
	const apart = looks.filter(([state]) => state !== 'held')
		.map(([, look]) => look.replace(/rgba?\([^)]*\)/g, ''));

	assert.equal(new Set(apart).size, apart.length);
}

async function accessible(page, options) {
	// A few of the hundreds of frames stand for all.
	const { violations, passes } = await page.evaluate(chosen => window.axe.run(
		{ exclude: '.flame button:nth-child(n+20)' }, { ...chosen, preload: false }), options);

	assert.deepEqual(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`), []);
	assert(passes.some(rule => rule.id === 'color-contrast'));
}

async function themes(page) {
	const brightness = () => page.$eval('body', body =>
		parseInt(getComputedStyle(body).backgroundColor.match(/\d+/)));

	await page.evaluate(requirePackage('axe-core').source);
	assert(await brightness() > 200);
	await accessible(page, { runOnly: ['wcag2a', 'wcag2aa'] });
	await page.emulateMedia({ colorScheme: 'dark' });
	await page.waitForSelector('nav >> text=Light');
	assert(await brightness() < 50);
	await accessible(page, { runOnly: ['color-contrast'] });
	await page.click('nav >> text=Light');
	assert(await brightness() > 200);
}

export async function testStack(browser) {
	const tests = {
		'passes WCAG 2 AA checks, in light and dark': themes,
		'no state is told by colour alone': notByColour,
		'shapes and true latency': shapes,
		'a waterfall, and from there the timeline': waterfall,
		'clusters side by side': clusters,
		'from a heat-map cell to its sketches': heat,
		'flame graphs': flames,
		'the timeline by mouse': mouse,
		'by keyboard alone': keyboard,
		'resources and scheduler figures': figures,
	};

	await check('stack: no errors or requests', () => withReport(browser, [file], async page => {
		for (const [name, test] of Object.entries(tests))
			await check(`stack: ${name}`, () => test(page));
	}));
}
