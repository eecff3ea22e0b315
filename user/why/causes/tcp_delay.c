// SPDX-License-Identifier: GPL-2.0
/* Data that was sent lies in TCP until a timer runs out. */
#include "why/detector.h"

/* The shortest timers, less a tick: a delayed ACK, and the retransmission of a SYN. */
#define ACK_NS		(30 * MSEC)
#define SYN_NS		(990 * MSEC)
/* Two retransmissions in a row, on a fast link. */
#define MOST_RESEND_NS	(700 * MSEC)

struct delay {
	struct delay_key {
		__u16 receiver, sender;
		__u64 port;
	} __packed key;
	struct loss loss;
};

DEFINE_HASHMAP(delays, struct delay);

static void on_wait(struct evidence *evidence, void *state, const struct waiter *waiter,
		    const struct sketch_wait *wait)
{
	bool connecting = wait->call == SKETCH_CALL_CONNECT && wait->kind == SKETCH_KIND_IRQ;
	__u64 ns = min(connecting ? ~0ULL : wait->transit_us * 1000ULL, blocked_ns(wait));
	struct delay_key key = { wait->tier, connecting ? wait->tier : wait->waker_tier,
				 wait->object };
	struct delay *delay;

	if (ns < (connecting ? SYN_NS : ACK_NS) || !(connecting || wait->kind == SKETCH_KIND_TCP))
		return;
	if (!is_in_question(evidence, waiter->key) &&
	    !tid_is_in_question(evidence, wait->waker_tid, wait->waker_tier))
		return;
	delay = evidence_entry(evidence, (union delays *)state, key);
	if (delay)
		loss_add(&delay->loss, 1, ns, wait->start_ns, wait->woken_ns);
}

static void describe(const struct evidence *evidence, const struct delay *delay,
		     struct finding *finding)
{
	__u64 mean_ns = delay->loss.ns / delay->loss.count;

	finding->given = "without that delay";
	finding->explains = " slow-stage ";
	/* Either end may be the one that waits. */
	append(&finding->identity, "port %llu", delay->key.port);
	/* A connect, or the second piece of a reply, is on no request's path. */
	finding->stands = true;
	if (serves_requests(evidence, delay->key.sender) ||
	    serves_requests(evidence, delay->key.receiver))
		finding->cost_ns = delay->loss.ns;
	finding_figure(finding, "delays", delay->loss.count);
	finding_time(finding, "delay_ns", mean_ns);
	if (!delay->key.port) {
		append(&finding->evidence, "%llu connections of %s each took %s to open: a SYN was lost.",
		       delay->loss.count, finding->victim, time_str(mean_ns).text);
		append(&finding->next, "Check the server's listen backlog ('ss -lt'), then the network.");
		return;
	}
	replace(&finding->object, object_str(SKETCH_KIND_TCP, delay->key.port).text);
	append(&finding->evidence,
	       "%llu times, data that %s had sent on %s took %s to reach %s, which was waiting for it. "
	       "That fits %s.", delay->loss.count, finding->culprit, finding->object,
	       time_str(mean_ns).text, finding->victim,
	       mean_ns < RESEND_NS ? "Nagle's rule meeting a delayed ACK" :
				     "a retransmission, or a corked socket");
	if (mean_ns < RESEND_NS)
		append(&finding->next, "Set TCP_NODELAY in %s, or send each message in one write.",
		       finding->culprit);
	else
		append(&finding->next, "Look for lost packets ('nstat TcpRetransSegs'), and for TCP_CORK "
				       "or MSG_MORE in %s.", finding->culprit);
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	const struct delay *delay;

	hashmap_for_each(delay, (union delays *)state) {
		if (loss_matters(evidence, &delay->loss, delay->key.receiver))
			describe(evidence, delay,
				 finding_add(findings, evidence, "tcp-delay", delay->key.sender,
					     delay->key.receiver, delay->loss.ns));
	}
}

const struct detector tcp_delay_detector = {
	.size = sizeof(union delays),
	.wait = on_wait,
	.conclude = conclude,
	.free = free_hashmap_state,
};

__u64 retransmits_of(const struct evidence *evidence, __u16 tier)
{
	const struct host *host = host_of_tier(evidence->capture, tier);
	const struct capture *capture = host ? host->capture : evidence->capture;

	return growth_of(meter_reading(facts_meter(&capture->facts, "tcp", ""), "retransmits"));
}

/* No wait times a message to an untraced peer, so there the kernel's count of losses must agree. */
static bool fits_loss(const struct evidence *evidence, const struct charge *charge)
{
	__u16 caller = charge->key.service->example.stages[0].tier;
	__u64 each_ns = charge->held.ns / charge->held.count;

	return is_remote_tier(evidence->capture, charge->key.tier) && cost_of(charge).is_tail &&
	       each_ns >= RESEND_NS && each_ns < MOST_RESEND_NS &&
	       retransmits_of(evidence, caller) >= max(charge->held.count / 2, LEAST_CASES);
}

static void find_loss(const struct evidence *evidence, void *state, struct findings *findings)
{
	struct charge *charge;

	hashmap_for_each(charge, &evidence->services->charges) {
		struct finding *finding;
		__u64 retransmits;

		if (!needs_finding(evidence, charge, CHARGE_OWN) || !fits_loss(evidence, charge))
			continue;
		finding = charge_finding(findings, evidence, "tcp-delay", charge->key.tier, charge);
		retransmits = retransmits_of(evidence, finding->victim_tier);
		append(&finding->evidence,
		       "Some calls to %s took %s, which is about TCP's time-out, and this host "
		       "sent %llu segments again. That fits lost packets.",
		       finding->culprit, time_str(finding->cost.ns / finding->cost.count).text,
		       retransmits);
		append(&finding->next, "'ss -ti' shows whether those connections are the ones that "
				       "retransmit. If so, look for the link that drops packets.");
		finding_figure(finding, "retransmits", retransmits);
	}
}

const struct detector tcp_loss_detector = { .is_of_requests = true, .conclude = find_loss };
