// SPDX-License-Identifier: GPL-2.0
// What tests in a browser share: the pinned packages, a headless Chromium, and TAP.
import { execFileSync } from 'node:child_process';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const PATIENCE_MS = 120000;

export const top = fileURLToPath(new URL('../..', import.meta.url));

const output = (program, ...words) => execFileSync(program, words, { encoding: 'utf8' }).trim();

/** The folder of the packages in package.json. */
export const modules = output(join(top, 'scripts/setup'), '--print', 'node-modules');

/** Loads a CommonJS package. */
export const requirePackage = createRequire(join(modules, 'harness'));

/** Loads an ES module by its path under node_modules. */
export const importPackage = path => import(pathToFileURL(join(modules, path)).href);

/** Starts $CHROMIUM, or the chromium on PATH. Returns Playwright's Browser, to be closed. */
export function launch() {
	return requirePackage('playwright-core').chromium.launch({
		executablePath: process.env.CHROMIUM ?? output('sh', '-c', 'command -v chromium'),
		timeout: PATIENCE_MS,
		args: ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-sync',
			'--disable-background-networking', '--disable-component-update'],
	});
}

/**
 * Opens a file in a new, offline page; options are those of Playwright's newPage(). Errors, and
 * requests for anything but files, gather in page.problems.
 */
export async function openFile(browser, path, { hash = '', ...options } = {}) {
	const page = await browser.newPage({
		viewport: { width: 1280, height: 900 }, offline: true, ...options,
	});

	page.setDefaultTimeout(PATIENCE_MS);
	page.problems = [];
	page.on('pageerror', error => page.problems.push(error.stack));
	page.on('console', line => line.type() === 'error' && page.problems.push(line.text()));
	page.on('request', request => /^(file|data|blob):/.test(request.url()) ||
		page.problems.push(`asked for ${request.url()}`));
	await page.goto(pathToFileURL(path).href + hash);
	return page;
}

let count = 0;

/** Prints one line of TAP. The test fails by throwing. */
export async function check(name, test) {
	try {
		await test();
		console.log(`ok ${++count} ${name}`);
	} catch (error) {
		console.log(String(error.stack ?? error).replace(/^/gm, '# '));
		console.log(`not ok ${++count} ${name}`);
		process.exitCode = 1;
	}
}

/** Prints the plan, after the last check. */
export function finish() {
	console.log(`1..${count}`);
}
