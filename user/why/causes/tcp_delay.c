// SPDX-License-Identifier: GPL-2.0
/* Data that was sent lies in TCP until a timer runs out. */
#include "why/detector.h"

/* The shortest timers, less a tick: a delayed ACK, a retransmission, and that of a SYN. */
#define ACK_NS		(30 * MSEC)
#define RESEND_NS	(190 * MSEC)
#define SYN_NS		(990 * MSEC)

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
	if (!thread_is_watched(evidence->model, waiter->key) &&
	    !tid_is_watched(evidence, wait->waker_tid, wait->waker_tier))
		return;
	delay = evidence_entry(evidence, (union delays *)state, key);
	if (delay)
		loss_add(&delay->loss, 1, ns, wait->start_ns, wait->woken_ns);
}

static void describe(const struct delay *delay, struct finding *finding)
{
	__u64 mean_ns = delay->loss.ns / delay->loss.count;

	finding->given = "without that delay";
	finding->explains = " slow-stage ";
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
			describe(delay, finding_add(findings, evidence, "tcp-delay",
						    delay->key.sender, delay->key.receiver,
						    delay->loss.ns));
	}
}

const struct detector tcp_delay_detector = {
	.size = sizeof(union delays),
	.wait = on_wait,
	.conclude = conclude,
	.free = free_hashmap_state,
};
