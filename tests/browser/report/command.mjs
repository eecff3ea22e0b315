// SPDX-License-Identifier: GPL-2.0
// Bad usage and bad input: a clear error, and no harm to any file.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { check } from '../harness.mjs';
import { capture, dir, sketch } from './common.mjs';

export async function testCommand() {
	const own = name => join(dir, 'command', name), to = ['-o', own('old')], good = own('good');
	const refusals = [
		[/needs FILE and -o/, good],
		[/needs FILE and -o/, ...to],
		[/No such file/, own('absent'), ...to],
		[/not a sketch capture/, own('foreign'), ...to],
		[/not a sketch capture/, good, '--vs', own('foreign'), ...to],
		[/before and after --vs/, good, '--vs', ...to],
		[/hold for one run/, good, '--vs', good, '--at', '1s', ...to],
		[/is a pipe/, own('pipe'), ...to],
		[/past the end/, good, '--at', '1h', ...to],
		[/bad time/, good, '--at', 'noon', ...to],
		[/no thread that matches/, good, '--comm', 'nobody', '-o', own('new')],
		[/would replace the capture/, good, '-o', good],
		[/No space left/, good, '-o', '/dev/full'],
	];

	mkdirSync(own(''));
	copyFileSync(capture('v1'), good);
	execFileSync('mkfifo', [own('pipe')]);
	for (const name of ['old', 'foreign'])
		writeFileSync(own(name), 'the text that was here before');
	for (const [error, ...words] of refusals)
		await check(`refused: ${error.source}`, () => {
			assert.throws(() => sketch('report', ...words), { status: 2, stderr: error });
			assert.equal(readFileSync(own('old'), 'utf8'), 'the text that was here before');
			assert.deepEqual(readdirSync(own('')), ['foreign', 'good', 'old', 'pipe']);
			assert(readFileSync(good).equals(readFileSync(capture('v1'))));
		});
	await check('an older page is replaced on success', () => {
		sketch('report', good, ...to);
		assert.match(readFileSync(own('old'), 'utf8'), /^<!DOCTYPE html>[^]*<\/html>\n$/);
	});
}
