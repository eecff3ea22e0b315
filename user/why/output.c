// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "hosts/hosts.h"
#include "model/output.h"
#include "why/why.h"

#define INDENT		13
#define TEXT_FINDINGS	8
/* A smaller gain is within the error of the estimate, and is not promised. */
#define LEAST_SPEEDUP	1.1

void print_paragraph(FILE *out, const char *label, const char *escaped)
{
	char *whole = make_readable(must_have(strdup(escaped))), *text = whole;
	size_t column = INDENT - 1;

	fprintf(out, "%-*s", INDENT - 1, label);
	while (*text) {
		size_t length = strcspn(text, " ");

		if (column >= INDENT && column + 1 + length > TEXT_COLUMNS) {
			fprintf(out, "\n%*s", INDENT - 1, "");
			column = INDENT - 1;
		}
		fprintf(out, " %.*s", (int)length, text);
		column += 1 + length;
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
	free(whole);
}

static struct str estimate_str(const struct finding *finding)
{
	return strf("about %.*f times as fast, %s", finding->speedup < 10 ? 1 : 0,
		    finding->speedup, finding->given);
}

static void print_finding(FILE *out, const struct capture *capture, size_t rank,
			  const struct finding *finding)
{
	mention_tier(capture, finding->culprit_tier);
	mention_tier(capture, finding->victim_tier);
	fprintf(out, "\n%zu. %s: %s", rank, finding->cause, readable(finding->culprit).text);
	if (finding->object[0])
		fprintf(out, " (%s)", cgroup_label(capture, finding->object).text);
	fprintf(out, ", %s lost by %s%s\n", time_str(finding->lost_ns).text,
		readable(finding->victim).text, finding->cost.is_tail ? ", in the tail" : "");
	print_paragraph(out, "   evidence", finding->evidence);
	print_paragraph(out, "   next", finding->next);
	if (finding->speedup >= LEAST_SPEEDUP)
		print_paragraph(out, "   estimate", estimate_str(finding).text);
}

void print_why_text(FILE *out, const struct diagnosis *diagnosis)
{
	const struct capture *capture = diagnosis->evidence.capture;
	const struct findings *findings = &diagnosis->findings;
	struct str window = time_str(diagnosis->evidence.window_ns);
	bool has_services = diagnosis->evidence.services->all.count;

	/* Findings that were dropped have mentioned tiers too. */
	if (findings->count)
		forget_mentions(capture);
	if (has_services && !findings->count) {
		print_services(out, diagnosis);
		fputc('\n', out);
	}
	if (findings->count)
		fprintf(out, "%s in %s on %s; time lost is summed over threads or requests\n",
			count_str(findings->count, "finding").text, window.text,
			cpus_str(capture).text);
	else if (diagnosis->no_data)
		fprintf(out, "No answer: %s\n", diagnosis->time_spent);
	else
		fprintf(out, "No findings in %s: %s\n", window.text, diagnosis->time_spent);
	for (size_t i = 0; i < findings->count && i < TEXT_FINDINGS; i++)
		print_finding(out, capture, i + 1, &findings->items[i]);
	if (findings->count > TEXT_FINDINGS)
		fprintf(out, "\n%zu lesser findings are in --json\n",
			findings->count - TEXT_FINDINGS);
	if (has_services && findings->count) {
		fputc('\n', out);
		print_services(out, diagnosis);
	}
	if ((print_places(out, capture, TEXT_COLUMNS) || findings->count) &&
	    diagnosis->caveats.count)
		fputc('\n', out);
	for (size_t i = 0; i < diagnosis->caveats.count; i++)
		print_paragraph(out, "NOTE", diagnosis->caveats.items[i]);
}

static void put_finding(json_t *object, const struct finding *finding)
{
	json_t *estimate, *figures;

	put_string(object, "cause", finding->cause);
	put_string(object, "culprit", finding->culprit_key);
	put_string(object, "victim", finding->victim_key);
	put_string(object, "object", finding->object);
	put_number(object, "lost_ns", finding->lost_ns);
	put_string(object, "evidence", finding->evidence);
	put_string(object, "next", finding->next);
	put_string(object, "scope", finding->cost.is_tail ? "tail" : "all");
	figures = put_child(object, "figures", json_object());
	for (const struct figure *f = finding->figures; f < finding->figures + finding->nr_figures;
	     f++)
		put(figures, f->name, f->value == floor(f->value) && f->value < 0x1p63 ?
					      json_integer(f->value) : json_real(f->value));
	estimate = put_child(object, "estimate", json_object());
	put(estimate, "speedup", json_real(finding->speedup));
	put_string(estimate, "given", finding->given);
}

json_t *why_json(const struct diagnosis *diagnosis)
{
	json_t *root = begin_json(diagnosis->evidence.capture, &diagnosis->evidence.model->losses);
	json_t *list = put_child(root, "findings", json_array());

	for (size_t i = 0; i < diagnosis->findings.count; i++)
		put_finding(add_object(list), &diagnosis->findings.items[i]);
	put_services(root, diagnosis);
	put_string(root, "time_spent", diagnosis->time_spent);
	put_notes(root, "caveats", &diagnosis->caveats);
	put_hosts(root, diagnosis->evidence.capture);
	return root;
}
