// SPDX-License-Identifier: GPL-2.0
// tests/host/report.sh runs this.
import { finish, launch } from '../harness.mjs';
import { testCommand } from './command.mjs';
import { testIncidents } from './incidents.mjs';
import { testPages } from './pages.mjs';
import { testStack } from './stack.mjs';

const browser = await launch();

await testCommand();
await testIncidents(browser);
await testStack(browser);
await testPages(browser);
await browser.close();
finish();
