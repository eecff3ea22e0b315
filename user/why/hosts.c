// SPDX-License-Identifier: GPL-2.0
/* One diagnosis of several hosts. */
#include <stdlib.h>
#include <string.h>

#include "hosts/hosts.h"
#include "lib/file.h"
#include "why/why.h"

/* That of slow_tier.c, which judges whole requests. */
static bool is_about_requests(const struct finding *finding)
{
	return !strcmp(finding->cause, "slow-stage") && after_prefix(finding->object, "shape ");
}

/* Take a finding out of a list, which may then be freed. */
static struct finding *move_finding(struct findings *to, struct finding *finding)
{
	struct finding *moved = array_add(to->items, to->count);

	*moved = *finding;
	*finding = (struct finding){};
	return moved;
}

static void keep_slow_tiers_and_links(struct diagnosis *whole)
{
	struct findings all = whole->findings;

	whole->findings = (struct findings){};
	for (size_t i = 0; i < all.count; i++)
		if (link_of_tier(whole->evidence.capture, all.items[i].culprit_tier) ?
		    !strcmp(all.items[i].cause, "network") : is_about_requests(&all.items[i]))
			move_finding(&whole->findings, &all.items[i]);
	findings_free(&all);
}

static void say_where(char **text, const struct host *host)
{
	char *said = NULL;

	append(&said, "On %s: %s", host->label, *text);
	free(*text);
	*text = said;
}

/* The file has been read twice, and may have changed between. */
static __u16 tier_in_whole(const struct host *host, __u16 tier)
{
	return tier < host->capture->nr_tiers ? joined_tier(host, tier) : SKETCH_TIER_OTHER;
}

static void adopt(struct findings *findings, const struct host *host, struct finding *own)
{
	struct finding *finding = move_finding(findings, own);

	finding->culprit_tier = tier_in_whole(host, finding->culprit_tier);
	finding->victim_tier = tier_in_whole(host, finding->victim_tier);
	append(&finding->culprit, "@%s", host->label);
	append(&finding->victim, "@%s", host->label);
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
	whole->saw_focus |= own->saw_focus;
	whole->no_data = whole->no_data ? own->no_data : NULL;
	for (size_t i = 0; i < own->findings.count; i++)
		if (!is_about_requests(&own->findings.items[i]))
			adopt(&whole->findings, host, &own->findings.items[i]);
	findings_rank(&whole->findings);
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
	struct diagnosis *own = diagnosis_new(model);
	int result = check_plain_file(host->file, error) ?:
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

	diagnosis_finish(whole);
	keep_slow_tiers_and_links(whole);
	/* The hosts give these. */
	whole->no_data = "there is no host";
	texts_free(&whole->caveats);
	whole->evidence.busy_ns = 0;
	whole->evidence.spare_ns = 0;
	for (size_t i = 0; i < hosts->count; i++)
		if (diagnose_host(whole, &hosts->hosts[i], error))
			return -1;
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
