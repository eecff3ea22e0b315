// SPDX-License-Identifier: GPL-2.0
// Spends its time in one function, for as many milliseconds as its argument says.
import process from 'node:process';

function plantedHotFunction(sum) {
	for (let i = 0; i < 200000; i++)
		sum = (sum * 31 + i) % 1000003;
	return sum;
}

function plantedCaller(ms) {
	let sum = 0;

	for (const end = Date.now() + ms; Date.now() < end;)
		sum = plantedHotFunction(sum);
	return sum;
}

process.title = 'hot-node';
plantedCaller(Number(process.argv[2]));
