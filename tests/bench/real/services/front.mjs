// SPDX-License-Identifier: GPL-2.0
// node front.mjs PORT CACHE API http|redis: a service that calls its back ends with the http
// module. With "redis" it uses fetch(), and its cache is one connection that all requests share.
import { pbkdf2Sync } from 'node:crypto';
import http from 'node:http';
import { createRequire } from 'node:module';

const [port, cacheAddress, apiAddress, client] = process.argv.slice(2);
const cache = `http://${cacheAddress}/none`;
const api = `http://${apiAddress}/cached`;
const agent = new http.Agent({ keepAlive: true });

function callWithHttp(url, id) {
	return new Promise((resolve, reject) => {
		http.get(url, { agent, headers: { 'X-Request-Id': id } }, response => {
			response.on('end', resolve).resume();
		}).on('error', reject);
	});
}

async function connectToRedis() {
	const { createClient } = createRequire(import.meta.url)('redis');
	const redis = createClient({ url: 'redis://127.0.0.1' });

	await redis.connect();
	return async (url, id) => {
		if (url === cache)
			return redis.sendCommand(['FCALL', 'look_up', '0', id]);
		return (await fetch(url, { headers: { 'X-Request-Id': id } })).text();
	};
}

const call = client === 'redis' ? await connectToRedis() : callWithHttp;

// Each gets the request's id, and the number in its query.
const routes = {
	'/none': () => {},
	'/one': id => call(api, `${id}.1`),
	'/row': async id => {
		await call(cache, `${id}.1`);
		await call(api, `${id}.2`);
		await call(cache, `${id}.3`);
	},
	'/fan': id => Promise.all([cache, api, api].map((url, i) => call(url, `${id}.${i + 1}`))),
	'/hash': (id, ms) => {
		for (const until = performance.now() + ms; performance.now() < until;)
			pbkdf2Sync(id, 'salt', 10, 32, 'sha256');
	},
};

http.createServer({ keepAliveTimeout: 600e3 }, async (request, response) => {
	const url = new URL(request.url, 'http://shop');
	const id = request.headers['x-request-id'];
	const began = process.hrtime.bigint();

	await routes[url.pathname](id, Number(url.searchParams.get('n')));
	console.log(`id=${id} took_ns=${process.hrtime.bigint() - began}`);
	response.end('ok\n');
}).listen(port);
