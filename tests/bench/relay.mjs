// SPDX-License-Identifier: GPL-2.0
// relay.mjs PORT BACK-END: answer each request with what the back end says to it.
import http from 'node:http';

const agent = new http.Agent({ keepAlive: true });
const [host, port] = process.argv[3].split(':');

http.createServer((request, response) => {
	http.get({ agent, host, port, path: request.url }, reply => {
		const pieces = [];

		reply.on('data', piece => pieces.push(piece));
		reply.on('end', () => response.end(Buffer.concat(pieces)));
	});
}).listen(process.argv[2], '127.0.0.1');
