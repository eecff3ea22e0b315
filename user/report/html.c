// SPDX-License-Identifier: GPL-2.0
/* Nothing from a capture is ever markup: it is JSON with no '<' in it, which becomes text nodes. */
#include "report/assets.h"
#include "report/data.h"

/* The page may load nothing, send nothing, and parse no string as HTML. */
#define POLICY \
	"default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; " \
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"

static const char head[] =
	"<!DOCTYPE html>\n"
	"<html lang=\"en\">\n"
	"<meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>sketch report</title>\n";

static int print_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(text[i], out);
	}
	return 0;
}

void print_html(FILE *out, json_t *root)
{
	fprintf(out, "%s<style>\n%s</style>\n<body>\n", head, report_style);
	fputs("<noscript>This report is drawn by its own script. Allow JavaScript to see it.</noscript>\n",
	      out);
	fputs("<script type=\"application/json\" id=\"data\">", out);
	json_dump_callback(root, print_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(6));
	fprintf(out, "</script>\n<script>\n'use strict';\n%s</script>\n</html>\n", report_script);
	json_decref(root);
}
