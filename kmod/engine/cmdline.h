/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the script, jar or main class in an interpreter's command line; see cmdline.c. */
#ifndef SKE_ENGINE_CMDLINE_H
#define SKE_ENGINE_CMDLINE_H

#include "shim.h"

#define SKE_SCRIPT_LEN	32
/* Only this much of a command line is read. A class path can fill it. */
#define SKE_CMDLINE_MAX	(32 * 1024)

struct ske_interpreter;

struct ske_cmdline {
	const struct ske_interpreter *interpreter;
	char *script;
	u8 state;
	u8 length;
	char first;		/* of the whole word */
	bool in_doubt;
	char word[128];		/* an option's beginning, or what follows a path's last slash */
};

bool ske_cmdline_begin(struct ske_cmdline *cmdline, const char *program,
		       char script[SKE_SCRIPT_LEN]);
bool ske_cmdline_feed(struct ske_cmdline *cmdline, const char *bytes, size_t size);

#endif
