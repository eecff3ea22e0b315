// SPDX-License-Identifier: GPL-2.0
// export --format chrome, read by the parser of Chrome's DevTools.
// usage: timeline.mjs SKETCH CAPTURE, where tests/system/timeline.sh recorded the capture.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { check, finish, importPackage } from './harness.mjs';

const CALLS = 25;
const NAP_US = 20000;
const HOSTILE = String.raw`n\x1b[1m"&\x5c\xffp`;

const [sketch, capture] = process.argv.slice(2);
const { analyzeEvents } = await importPackage('@paulirish/trace_engine/analyze-trace.mjs');

const run = (program, ...words) =>
	execFileSync(program, words, { encoding: 'utf8', maxBuffer: 1 << 30 });
const exported = (...words) => run(sketch, 'export', capture, '--format', 'chrome', ...words);

const text = exported();
const written = JSON.parse(text).traceEvents;
const { data } = (await analyzeEvents(structuredClone(written))).parsedTrace;
const tracks = [...data.Renderer.processes.values()]
	.flatMap(({ threads }) => [...threads.values()]);

const trackOf = event => data.Meta.threadsInProcess.get(event.pid).get(event.tid).args.name;
const isOf = (name, thread, lane) => name.startsWith(`${thread} `) && name.endsWith(` ${lane}`);

/** The spans that the parser placed in a track's tree. */
const spans = (thread, lane) => tracks.filter(track => isOf(track.name ?? '', thread, lane))
	.flatMap(track => track.entries).filter(event => data.Renderer.entryToNode.has(event));

const arrows = (from, to, lane) => data.Flows.flows
	.map(ends => [...ends].sort((a, b) => a.ts - b.ts))
	.filter(([start, end]) => isOf(trackOf(start), from, lane) && isOf(trackOf(end), to, lane));

await check('the parser links every arrow', () => {
	assert.equal(data.Flows.flows.length, written.filter(event => event.ph === 's').length);
});

await check('hand-offs lead from tier to tier', () => {
	for (const [from, to] of [['asker', 'relay'], ['relay', HOSTILE], [HOSTILE, 'relay']])
		assert.equal(arrows(from, to, 'slices').length, CALLS, `${from} to ${to}`);
});

// A reader that was not yet asleep needs no waking.
await check('wake-ups lead from the waker to the woken', () => {
	assert.ok(arrows(HOSTILE, 'relay', 'waits').length >= CALLS - 3);
});

await check('each nap is a call, and a wait', () => {
	const naps = spans(HOSTILE, 'calls').filter(span => span.name === 'clock_nanosleep');
	const waits = spans(HOSTILE, 'waits').filter(span => span.name === 'sleep: timer');

	assert.equal(naps.filter(span => span.dur >= NAP_US).length, CALLS);
	assert.ok(waits.length >= CALLS - 3 && waits.every(wait =>
		naps.some(nap => nap.ts <= wait.ts && wait.ts + wait.dur <= nap.ts + nap.dur)));
});

await check('CPUs show who ran', () => {
	const ran = tracks.filter(track => /^CPU \d+$/.test(track.name)).flatMap(cpu => cpu.entries);

	assert.ok(ran.filter(span => span.name.startsWith('relay ')).length >= CALLS);
});

await check('the spans of every track nest', () => {
	const open = new Map();
	const sorted = written.filter(event => event.ph === 'X')
		.map(event => [Math.round(event.ts * 1e3), Math.round(event.dur * 1e3), event])
		.sort(([a, aLength], [b, bLength]) => a - b || bLength - aLength);

	for (const [start, length, event] of sorted) {
		const ends = (open.get(event.tid) ?? []).filter(end => end > start);

		assert.ok(ends.every(end => start + length <= end), JSON.stringify(event));
		open.set(event.tid, [...ends, start + length]);
	}
});

await check('hostile names stay text', () => {
	assert.ok([...text].every(character => character >= ' ' || character === '\n'));
	assert.ok(written.some(event => event.args.file?.endsWith(String.raw`/p\x0a"\x1b`)));
});

await check('--from and --to cut it short', () => {
	const part = JSON.parse(exported('--from', '600ms', '--to', '1s')).traceEvents
		.filter(event => event.ph !== 'M');

	assert.ok(part.length && part.length < written.length);
	assert.ok(part.every(event => event.ts >= 6e5 && event.ts + (event.dur ?? 0) < 1e6 + 0.001));
});

await check('a pipe gives as much as a file', () => {
	const piped = run('sh', '-c', 'cat "$1" | "$0" export /dev/stdin --format chrome', sketch,
		capture);
	const drawn = events => events.filter(event => event.ph !== 'M').length;

	assert.equal(drawn(JSON.parse(piped).traceEvents), drawn(written));
});

finish();
