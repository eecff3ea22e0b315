// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "model/output.h"
#include "watch/output.h"
#include "why/why.h"

void print_saved_reasons(FILE *out, const struct triggers *triggers,
			 const struct diagnosis *diagnosis)
{
	const struct capture *capture = diagnosis->evidence.capture;
	const struct losses *losses = &diagnosis->evidence.model->losses;

	fprintf(out, "The last %s, at %s\n", time_str(span(capture->first_ns, capture->last_ns)).text,
		losses->coverage < 1 ? coverage_str(losses).text : "full coverage");
	for (unsigned int kind = 0; kind < TRIGGER_KINDS; kind++)
		if (triggers->kinds[kind].pending)
			print_paragraph(out, trigger_name(kind), triggers->kinds[kind].reason.text);
	fputc('\n', out);
}

void print_saved_sketch(FILE *out, const struct show *show)
{
	if (show->sketches.count)
		print_sketches(out, show);
	else
		fputs("That sketch had left the memory before it could be saved; raise --memory.\n",
		      out);
	fputc('\n', out);
}

void print_saved_findings(FILE *out, const struct triggers *triggers,
			  const struct diagnosis *diagnosis, const char *path)
{
	const char *name = basename(path);

	print_why_text(out, diagnosis);
	fprintf(out, "\nFor more: sketch report %s -o report.html\n", name);
	if (triggers->kinds[TRIGGER_BURST].pending || triggers->kinds[TRIGGER_PATTERN].pending)
		fprintf(out, "          sketch mine %s\n", name);
}
