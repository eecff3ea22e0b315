// SPDX-License-Identifier: GPL-2.0
#include "hosts/output.h"
#include "lib/util.h"
#include "model/names.h"
#include "model/text.h"

struct str cpus_str(const struct capture *capture)
{
	return strf("%u CPU%s", capture->hello.cpus, capture->hello.cpus == 1 ? "" : "s");
}

struct str capture_str(const struct capture *capture)
{
	return strf("%s on %s, Linux %s %s",
		    time_str(span(capture->first_ns, capture->last_ns)).text,
		    cpus_str(capture).text, escape(capture->hello.release).text,
		    escape(capture->hello.arch).text);
}

void print_more(FILE *out, size_t shown, size_t count, const char *where)
{
	if (count > shown)
		fprintf(out, "(%zu more %s)\n", count - shown, where);
}

void print_vector(FILE *out, const struct capture *capture, const struct vector *vector,
		  __u64 per, size_t limit)
{
	for (size_t i = 0; i < vector->count && i < limit; i++) {
		double each = (double)vector->events[i].count / per;

		fprintf(out, "  %s %.*f", event_str(capture, vector->events[i].event).text,
			per == 1 ? 0 : each < 0.1 ? 3 : 1, each);
	}
	if (vector->count > limit)
		fprintf(out, "  (+%zu)", vector->count - limit);
	fputc('\n', out);
}

void print_losses(FILE *out, const struct losses *losses)
{
	if (losses->stopped)
		fputs("NOTE the module is stopped or paused; see /proc/sketch/control\n", out);
	if (losses->filter)
		fprintf(out, "NOTE %s\n", filter_str(losses->filter).text);
	if (was_sampled(losses))
		fprintf(out, "NOTE %s\n", coverage_str(losses).text);
	if (losses->lacks)
		fprintf(out, "NOTE the imported recording lacks %s\n", lacks_str(losses).text);
	if (losses->uncertain)
		fprintf(out, "NOTE %s\n", uncertain_str(losses).text);
	if (losses->unattributed)
		fprintf(out, "NOTE the I/O of %llu io_uring calls is not seen\n",
			losses->unattributed);
	if (!losses->count)
		return;
	fputs("NOTE detail is missing:", out);
	for (unsigned int i = 0; i < losses->count; i++)
		fprintf(out, " %s=%llu", losses->items[i].name, losses->items[i].count);
	fputc('\n', out);
}

void print_text(FILE *out, const struct report *report)
{
	const struct capture *capture = report->capture;

	if (report->query.subject != SUBJECT_SHAPES) {
		print_losses(out, &report->losses);
		print_sketches(out, report);
		print_hosts(out, capture);
		return;
	}
	if (capture->hello.version)
		fprintf(out, "%s: %llu sketches, %zu unfinished\n", capture_str(capture).text,
			report->shapes.sketches, report->nr_unfinished);
	print_losses(out, &report->losses);
	print_hosts(out, capture);
	print_shapes(out, report);
}
