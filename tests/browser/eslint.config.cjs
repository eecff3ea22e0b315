// SPDX-License-Identifier: GPL-2.0
// For all the JavaScript in the tree. scripts/lint sets NODE_PATH.
const js = require('@eslint/js');
const globals = require('globals');

// Names from a capture must stay text, so nothing may parse a string as markup or code.
const parsesMarkup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'write', 'writeln', 'srcdoc'];

module.exports = [
	{ ignores: ['.build/'] },
	js.configs.recommended,
	{
		rules: {
			'eqeqeq': 'error',
			'max-len': ['error', { code: 100, tabWidth: 4 }],
			'no-eval': 'error',
			'no-implied-eval': 'error',
			'no-new-func': 'error',
			'no-var': 'error',
			'prefer-const': 'error',
			'semi': 'error',
		},
	},
	{
		// The parts of one script: tsc sees them together, and finds undefined names.
		files: ['user/**/*.js'],
		languageOptions: { sourceType: 'script', globals: globals.browser },
		rules: {
			'no-undef': 'off',
			'no-unused-vars': ['error', { vars: 'local' }],
			'no-restricted-properties':
				['error', ...parsesMarkup.map(property => ({ property }))],
		},
	},
	{
		// Tests also hold functions that they send to a page.
		files: ['tests/**'],
		languageOptions: { globals: { ...globals.node, ...globals.browser } },
	},
];
