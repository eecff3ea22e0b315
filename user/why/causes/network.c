// SPDX-License-Identifier: GPL-2.0
/* Requests spend much of their time between two hosts. Only a joined capture shows that. */
#include "why/detector.h"

#define LEAST_NETWORK_NS	(5 * MSEC)
#define LEAST_REQUESTS		5

/* The requests of one tier that one link held up. */
struct crossing {
	struct crossing_key {
		__u16 link, root;	/* tiers */
	} __packed key;
	struct loss loss;
	__u64 latency_ns;
};

DEFINE_HASHMAP(crossings, struct crossing);

static bool is_wanted(const struct evidence *evidence, const struct sketch_sketch *head)
{
	const struct sketch_tier *tiers = evidence->capture->tiers;

	for (unsigned int i = 0; i < head->nr_stages; i++)
		if (focus_matches(&evidence->model->focus, &tiers[head->stages[i].tier], 0, 0))
			return true;
	return !has_focus(evidence);
}

static void on_sketch(struct evidence *evidence, void *state, const struct sketch *sketch,
		      const struct sketch_slice *slices)
{
	const struct sketch_sketch *head = &sketch->head;

	for (unsigned int i = 1; i < head->nr_stages; i++) {
		const struct sketch_stage *stage = &head->stages[i];
		struct crossing_key key = { stage->tier, head->stages[0].tier };
		struct crossing *crossing;

		if (!link_of_tier(evidence->capture, stage->tier) || !is_wanted(evidence, head) ||
		    stage->true_ns < max(LEAST_NETWORK_NS, head->latency_ns / 3))
			continue;
		crossing = evidence_entry(evidence, (union crossings *)state, key);
		if (!crossing)
			continue;
		loss_add(&crossing->loss, 1, stage->true_ns, head->start_ns,
			 head->start_ns + head->latency_ns);
		crossing->latency_ns += head->latency_ns;
	}
}

static void describe(const struct evidence *evidence, const struct crossing *crossing,
		     struct finding *finding)
{
	const struct host_link *link = link_of_tier(evidence->capture, crossing->key.link);
	const struct host *hosts = evidence->capture->hosts->hosts;
	const char *from = hosts[link->key.from].label, *to = hosts[link->key.to].label;
	__u64 retransmits = retransmits_of(evidence, hosts[link->key.from].first_tier) +
			    retransmits_of(evidence, hosts[link->key.to].first_tier);
	__u64 count = crossing->loss.count;

	append(&finding->object, "%s to %s", from, to);
	append(&finding->evidence,
	       "%llu requests of %s took %s each, and spent %.0f%% of that between %s and %s. Of "
	       "all %llu calls on that link, the fastest spent %s there and back, the median %s "
	       "and the slowest %s. Which way is the slow one cannot be told.", count, finding->victim,
	       time_str(crossing->latency_ns / count).text,
	       share_of(crossing->loss.ns, crossing->latency_ns), from, to, link->calls,
	       time_str(link->min_ns).text, time_str(link->p50_ns).text,
	       time_str(link->max_ns).text);
	finding_figure(finding, "requests", count);
	finding_time(finding, "latency_ns", crossing->latency_ns / count);
	finding_time(finding, "each_ns", crossing->loss.ns / count);
	finding_time(finding, "fastest_ns", link->min_ns);
	finding->is_of_requests = true;
	finding->cost_ns = crossing->loss.ns;
	finding->cost.is_tail = count <= link->calls / 2;
	if (finding->cost.is_tail && crossing->loss.ns / count >= RESEND_NS &&
	    retransmits >= count / 2) {
		finding->cause = "tcp-delay";
		append(&finding->evidence,
		       " The two hosts sent %llu segments again, so packets were lost.",
		       retransmits);
		append(&finding->next, "Look for the link that drops them: 'ip -s link' and 'tc -s "
				       "qdisc' on both hosts, and then the path between.");
		finding_figure(finding, "retransmits", retransmits);
	} else if (link->min_ns >= LEAST_NETWORK_NS) {
		append(&finding->next, "Every call is slow: check the route, the link's rate and "
				       "any shaping ('tc -s qdisc'), or make fewer or smaller "
				       "calls.");
	} else {
		append(&finding->next, "The link can be fast: look for lost packets ('nstat "
				       "TcpRetransSegs'), full queues ('tc -s qdisc'), large "
				       "messages, and a missing TCP_NODELAY, on both hosts.");
	}
	finding->speedup = (double)crossing->latency_ns /
			   max(span(crossing->loss.ns, crossing->latency_ns), 1);
	finding->given = "for those requests, if the link took no time";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct crossing *crossing;

	hashmap_for_each(crossing, (union crossings *)state)
		if (crossing->loss.count >= LEAST_REQUESTS &&
		    loss_matters(evidence, &crossing->loss, crossing->key.root))
			describe(evidence, crossing,
				 finding_add(findings, evidence, "network", crossing->key.link,
					     crossing->key.root, crossing->loss.ns));
}

const struct detector network_detector = {
	.is_of_requests = true,
	.size = sizeof(union crossings),
	.sketch = on_sketch,
	.conclude = conclude,
	.free = free_hashmap_state,
};
