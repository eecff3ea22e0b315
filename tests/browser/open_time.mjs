// SPDX-License-Identifier: GPL-2.0
// node open_time.mjs PAGE: prints the seconds until a report is drawn, by the clock and in CPU time
// of all the browser's processes, as medians of five. Then it prints what the page summarised.
import { launch, openFile } from './harness.mjs';

const browser = await launch(), session = await browser.newBrowserCDPSession();
const walls = [], cpus = [];
let summarised = [];

async function cpuTimes() {
	const { processInfo } = await session.send('SystemInfo.getProcessInfo');

	return new Map(processInfo.map(({ id, cpuTime }) => [id, cpuTime]));
}

for (let run = 0; run < 5; run++) {
	const before = await cpuTimes(), page = await openFile(browser, process.argv[2]);
	// The timeline is the last to be drawn, in the first frame.
	const ms = await page.evaluate(() => new Promise(done =>
		requestAnimationFrame(() => requestAnimationFrame(() => done(performance.now())))));

	walls.push(ms / 1000);
	cpus.push([...await cpuTimes()].reduce((all, [id, s]) => all + s - (before.get(id) ?? 0), 0));
	if (page.problems.length || !await page.textContent('#timeline .shown'))
		throw new Error(`the page was not drawn: ${page.problems}`);
	summarised = await page.locator('#coverage li').allTextContents();
	await page.close();
}
await browser.close();
console.log([walls, cpus].map(list => list.sort((a, b) => a - b)[2].toFixed(2)).join(' '));
console.log(summarised.join('\n'));
