// SPDX-License-Identifier: GPL-2.0
/* One diagnosis of several hosts. */
#include <stdlib.h>
#include <string.h>

#include "hosts/hosts.h"
#include "lib/file.h"
#include "why/why.h"

static void say_where(char **text, const struct host *host)
{
	char *said = NULL;

	append(&said, "On %s: %s", host->label, *text);
	free(*text);
	*text = said;
}

/* Takes the finding out of its list, which may then be freed. */
static void adopt(struct findings *findings, const struct evidence *evidence,
		  const struct host *host, struct finding *own)
{
	struct finding *finding = array_add(findings->items, findings->count);

	*finding = *own;
	*own = (struct finding){};
	finding->culprit_tier = served_tier(evidence, finding->culprit_tier);
	finding->victim_tier = served_tier(evidence, finding->victim_tier);
	append(&finding->culprit, "@%s", host->label);
	append(&finding->victim, "@%s", host->label);
	append(&finding->culprit_key, "@%s", host->label);
	append(&finding->victim_key, "@%s", host->label);
	if (finding->identity)
		append(&finding->identity, "@%s", host->label);
	say_where(&finding->next, host);
}

/* The module knew no sender of the requests that have now been joined. */
static void count_as_linked(struct capture *capture, __u64 requests)
{
	const struct counter *end = capture->counters + capture->nr_counters;
	__u64 linked = min(requests, counted(capture, "unlinked"));

	for (struct counter *c = capture->counters; c < end; c++)
		if (!strcmp(c->name, "unlinked"))
			c->last -= linked;
}

static double load_of(const struct evidence *evidence)
{
	return share_of(evidence->busy_ns, evidence->busy_ns + evidence->spare_ns);
}

void diagnosis_add_host(struct diagnosis *whole, const struct host *host, struct diagnosis *own)
{
	count_as_linked(own->evidence.model->capture, host->served);
	model_finish(own->evidence.model);
	diagnosis_finish(own);
	/* No call is joined while either end is paused by its budget. */
	if (own->evidence.capture->gaps.count && own->evidence.window_ns)
		whole->evidence.window_ns = min(whole->evidence.window_ns, own->evidence.window_ns);
	whole->saw_focus |= own->saw_focus;
	whole->no_data = whole->no_data ? own->no_data : NULL;
	for (size_t i = 0; i < own->findings.count; i++)
		adopt(&whole->findings, &own->evidence, host, &own->findings.items[i]);
	for (size_t i = 0; i < own->caveats.count; i++)
		say_where(texts_add(&whole->caveats, "%s", own->caveats.items[i]), host);
	if (load_of(&own->evidence) < load_of(&whole->evidence))
		return;
	whole->evidence.busy_ns = own->evidence.busy_ns;
	whole->evidence.spare_ns = own->evidence.spare_ns;
	replace(&whole->time_spent, "");
	append(&whole->time_spent, "on %s, the busiest host, %s", host->label, own->time_spent);
}

static int diagnose_host(struct diagnosis *whole, const struct host *host, struct error *error)
{
	struct model *model = model_new(capture_new(), whole->evidence.model->focus);
	struct diagnosis *own = diagnosis_of_host(model, whole->evidence.services, host);
	int result;

	model->capture->uses_labels = whole->evidence.capture->uses_labels;
	result = check_plain_file(host->file, error) ?:
		 capture_load(model->capture, host->file, error);
	if (!result)
		diagnosis_add_host(whole, host, own);
	diagnosis_free(own);
	input_free(model);
	return result;
}

/*
 * Only requests are judged across hosts. Everything else is judged by reading each host's file
 * again, so that one host's idle CPUs never explain another's queue.
 */
static int finish_hosts(struct diagnosis *whole, struct error *error)
{
	const struct hosts *hosts = whole->evidence.capture->hosts;

	diagnosis_sum_up(whole);
	/* The hosts give these. */
	whole->no_data = "there is no host";
	whole->evidence.busy_ns = 0;
	whole->evidence.spare_ns = 0;
	for (size_t i = 0; i < hosts->count; i++)
		if (diagnose_host(whole, &hosts->hosts[i], error))
			return -1;
	diagnosis_judge_requests(whole);
	return 0;
}

int diagnose_input(struct diagnosis *diagnosis, const struct input *input, struct error *error)
{
	struct model *model = diagnosis->evidence.model;

	if (input->files.count > 1)
		return read_hosts(model, input, error) ?: finish_hosts(diagnosis, error);
	if (read_input(model, input, error))
		return -1;
	diagnosis_finish(diagnosis);
	return 0;
}
