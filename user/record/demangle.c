// SPDX-License-Identifier: GPL-2.0
/* The names of C++ and Rust functions as their source spells them, less the parameters. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>
/* Debian has the header in a folder; Fedora and RHEL do not. */
#if __has_include("libiberty/demangle.h")
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#include "lib/util.h"
#include "record/stacks.h"

struct demangled {
	char *text;
	size_t length;
	jmp_buf full;
};

/* A short symbol can stand for terabytes of text, so the demangler is stopped at the limit. */
static void add_text(const char *text, size_t length, void *data)
{
	struct demangled *out = data;

	length = min(length, SYMBOL_MAX_LEN - 1 - out->length);
	memcpy(out->text + out->length, text, length);
	out->length += length;
	out->text[out->length] = '\0';
	if (out->length == SYMBOL_MAX_LEN - 1)
		longjmp(out->full, 1);
}

static bool demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
			  const char *symbol, char *text)
{
	struct demangled out = { .text = text };

	if (setjmp(out.full))
		return true;
	return demangler(symbol, DMGL_NO_OPTS, add_text, &out) && out.length;
}

/* Rust goes first, because its older symbols are valid C++ too. */
void demangle(const char *symbol, char text[SYMBOL_MAX_LEN])
{
	if (!demangle_with(rust_demangle_callback, symbol, text) &&
	    !demangle_with(cplus_demangle_v3_callback, symbol, text))
		snprintf(text, SYMBOL_MAX_LEN, "%s", symbol);
}
