// SPDX-License-Identifier: GPL-2.0
// Stands in for clickhouse-client, with a database in the folder $EMBEDDED_PATH. The options that
// name a server are left out, and other settings are passed on.
const { readFileSync } = require('node:fs');
const { Session } = require('chdb');

const words = process.argv.slice(2);
const valueOf = name => (words.includes(name) ? words[words.indexOf(name) + 1] : undefined);
const session = new Session(process.env.EMBEDDED_PATH);
let query = valueOf('--query') ?? readFileSync(0, 'utf8');

if (query.startsWith('INSERT')) {
	query += `\n${readFileSync(0, 'utf8')}`;
}
for (const setting of words.filter(word => /^--\w+=/.test(word))) {
	session.query(`SET ${setting.slice(2)}`);
}
process.stdout.write(session.query(query, valueOf('--format') ?? 'TabSeparated'));
session.close();
