// SPDX-License-Identifier: GPL-2.0
// usage: node flame.mjs SKETCH CAPTURE FOLDER
// The folded stacks of tests/selftests/stacks.sh in speedscope, and its graphs in Chromium.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { check, finish, launch, modules, openFile } from './harness.mjs';

const HOSTILE = '</text><script>x()</script>';

const [program, capture, folder] = process.argv.slice(2);
const browser = await launch();

const sketch = (command, ...options) => execFileSync(program, [command, capture, ...options],
	{ encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 });

function shareOf(name, options) {
	const flame = JSON.parse(sketch('flame', '--json', ...options));

	return 100 * flame.functions.find(each => each.name === name).total_ns / flame.total_ns;
}

/** The rows of speedscope's table of functions, each as the texts of its cells. */
async function speedscopeRows(options) {
	const path = join(folder, 'stacks.folded');
	/* Only the rows in view exist. */
	const page = await openFile(browser, join(modules, 'speedscope/dist/release/index.html'),
		{ viewport: { width: 700, height: 1200 } });

	writeFileSync(path, sketch('export', '--format', 'folded', ...options));
	await page.setInputFiles('input[type=file]', path);
	await page.getByText('Sandwich').click();
	await page.locator('td').first().waitFor();
	const rows = await page.$$eval('tr', all =>
		all.map(row => [...row.cells].map(cell => cell.textContent)));

	await page.close();
	return rows;
}

async function openGraph(name, options) {
	const path = join(folder, `${name}.svg`);

	sketch('flame', '-o', path, ...options);
	const page = await openFile(browser, path);

	assert.equal(await page.locator('parsererror, script, a, foreignObject').count(), 0);
	assert.deepEqual(page.problems, []);
	return page;
}

for (const [name, ...options] of [
	['hot_function', '--comm', 'cpu'], ['long_wait', '--comm', 'blocked', '--off-cpu'],
]) {
	await check(`speedscope gives ${name} the same share`, async () => {
		const [total] = (await speedscopeRows(options)).find(row => row[2] === name);

		const percent = total.match(/\(([\d.]+)%\)/)[1];
		assert.ok(Math.abs(percent - shareOf(name, options)) <= 0.51, total);
	});
	await check(`${name} is drawn as wide as its share`, async () => {
		const page = await openGraph(name, options);
		const boxes = await page.$$eval('g', groups => groups.map(group =>
			[group.firstChild.textContent, group.querySelector('rect').width.baseVal.value]));
		const width = boxes.filter(([title]) => title.startsWith(`${name}: `))
			.reduce((sum, box) => sum + box[1], 0);

		assert.ok(Math.abs(100 * width / boxes[0][1] - shareOf(name, options)) < 0.2);
	});
}

await check('a hostile name is one frame in speedscope', async () => {
	const rows = await speedscopeRows(['--comm', 'renamed']);

	assert.ok(rows.some(row => row[2]?.startsWith(String.raw`${HOSTILE}\x3ba 7\x0a`)));
});

await check('hostile names are text in the graph', async () => {
	const page = await openGraph('hostile', ['--comm', 'renamed']);
	const titles = await page.$$eval('title', all => all.map(title => title.textContent));

	assert.ok(titles.some(title => title.startsWith(HOSTILE)));
	assert.ok(titles.some(title => title.startsWith(String.raw`<b\x3e;\x0a\x1b[2J"&\xff`)));
});

for (const options of [['--wakers'], ['--slow-vs-fast']]) {
	await check(`no label of ${options} runs out of its frame`, async () => {
		const page = await openGraph(options[0].slice(2), options);

		assert.deepEqual(await page.$$eval('g text', labels => labels
			.filter(label => label.getBBox().width > label.previousSibling.width.baseVal.value)
			.map(label => label.textContent)), []);
	});
}

await browser.close();
finish();
