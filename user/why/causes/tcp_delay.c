// SPDX-License-Identifier: GPL-2.0
/* Data that was sent lies in TCP until a timer runs out. */
#include "why/detector.h"

/* The shortest timers, less a tick: a delayed ACK, a retransmission, and that of a SYN. */
#define ACK_NS		(30 * MSEC)
#define RESEND_NS	(190 * MSEC)
#define SYN_NS		(990 * MSEC)

struct delay {
	struct key key;		/* the receiver, the sender, the port */
	struct loss loss;
};

static void on_wait(struct evidence *evidence, struct map *notes, const struct thread *thread,
		    const struct sketch_wait *wait)
{
	bool connecting = wait->call == SKETCH_CALL_CONNECT && wait->kind == SKETCH_KIND_IRQ;
	__u64 ns = min(connecting ? ~0ULL : wait->transit_us * 1000ULL, blocked_ns(wait));
	struct key key = { wait->tier, connecting ? wait->tier : wait->waker_tier, wait->object };
	struct delay *delay;

	if (ns < (connecting ? SYN_NS : ACK_NS) || !(connecting || wait->kind == SKETCH_KIND_TCP))
		return;
	if (!in_focus(evidence, thread) &&
	    !in_focus(evidence, evidence_thread(evidence, wait->waker_tid, wait->waker_tier)))
		return;
	delay = evidence_entry(evidence, notes, key, sizeof(*delay));
	if (delay)
		loss_add(&delay->loss, 1, ns, wait->start_ns, wait->woken_ns);
}

static void describe(const struct delay *delay, struct finding *finding)
{
	__u64 mean_ns = delay->loss.ns / delay->loss.count;

	finding->given = "without that delay";
	finding->explains = " slow-stage ";
	if (!delay->key.c) {
		append(&finding->evidence, "%llu connections of %s each took %s to open: a SYN was lost.",
		       delay->loss.count, finding->victim, time_str(mean_ns).text);
		append(&finding->next, "Check the server's listen backlog ('ss -lt'), then the network.");
		return;
	}
	replace(&finding->object, object_str(SKETCH_KIND_TCP, delay->key.c).text);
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

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct delay *delay;

	map_for_each(delay, notes)
		if (loss_matters(evidence, &delay->loss, delay->key.a))
			describe(delay, finding_add(findings, evidence, "tcp-delay", delay->key.b,
						    delay->key.a, delay->loss.ns));
}

const struct detector tcp_delay_detector = { .wait = on_wait, .conclude = conclude };
