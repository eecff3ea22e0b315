// SPDX-License-Identifier: GPL-2.0
/*
 * Recognizes TLS handshakes, so that they do not count as requests. Only lengths are
 * used, as the module reads no payload. A new connection begins with two long hellos,
 * and then the client's second flight has one of a few fixed lengths. The server may
 * read that flight together with the first request, so a port that has shown the
 * pattern twice is trusted.
 */
#include "endpoint.h"

#define LEAST_CLIENT_HELLO	160
#define LEAST_SERVER_HELLO	128
#define LEAST_SECOND_FLIGHT	51
#define CREDIT_BELIEVED		2

enum { NEW = 1, IN_HELLO, IN_SECOND_FLIGHT };

static bool is_second_flight(u32 length)
{
	static const u8 lengths[] = {
		58, 64, 74, 80,	/* 1.3: Finished by SHA-256 or -384, with ChangeCipherSpec or not */
		/* 1.2: a key on X25519, P-256 or P-384, and Finished by ChaCha20 or GCM */
		85, 93, 118, 126, 150, 158,
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(lengths); i++)
		if (length == lengths[i])
			return true;
	return false;
}

static void end_handshake(struct ske_cpu *cpu, struct ske_handshake *h)
{
	ske_cpu_release(cpu, h->hello, 0, -1);
	*h = (struct ske_handshake){ .is_tls = h->is_tls };
}

/* A request begins at @position. Its reply will begin at @reply_position. */
void ske_handshake_request(struct ske_cpu *cpu, struct ske_call *call, u32 position,
			   u32 reply_position, bool is_root)
{
	struct ske_handshake *h = &call->handshake;

	if (!is_root || h->flights == IN_SECOND_FLIGHT ||
	    (h->flights == IN_HELLO && (position - h->start < LEAST_CLIENT_HELLO ||
					reply_position - h->reply_start < LEAST_SERVER_HELLO))) {
		end_handshake(cpu, h);
		return;
	}
	/* Keep the first exchange's sketch open until it is known to be a hello or not. */
	if (++h->flights == IN_SECOND_FLIGHT) {
		h->hello = call->open_reply;
		call->open_reply = 0;
	}
	h->start = position;
	h->reply_start = reply_position;
}

/*
 * A read or send of the request stopped at @position. If the request is complete,
 * @ended is its sketch; otherwise @ended is 0.
 */
void ske_handshake_boundary(struct ske_cpu *cpu, const struct ske_thread *t, struct ske_call *call,
			    const struct ske_ref *ref, u32 position, u64 ended)
{
	struct ske_service *service = ske_service_of(cpu, t);
	struct ske_handshake *h = &call->handshake;
	bool fits = is_second_flight(position - h->start), is_known = false;

	/* A client sends its hello in one piece. */
	if (h->flights == IN_HELLO && !ended && !(ref->flags & SKE_REF_SERVER))
		end_handshake(cpu, h);
	if (h->flights != IN_SECOND_FLIGHT)
		return;
	if (fits)
		ske_cpu_mark(cpu, ended, SKE_MARK_HANDSHAKE);
	if ((ref->flags & SKE_REF_SERVER) && h->hello) {
		bool is_same_port = READ_ONCE(service->tls_port) == ref->label;
		u16 credit = is_same_port ? READ_ONCE(service->tls_credit) : 0;

		is_known = credit >= CREDIT_BELIEVED && position - h->start >= LEAST_SECOND_FLIGHT;
		if (fits || (credit && ended && !is_known)) {
			WRITE_ONCE(service->tls_port, ref->label);
			WRITE_ONCE(service->tls_credit,
				   fits ? min(credit + 1, CREDIT_BELIEVED) : 0);
		}
	}
	if (fits || is_known) {
		h->is_tls = true;
		ske_cpu_mark(cpu, h->hello, SKE_MARK_HANDSHAKE);
		ske_cpu_release(cpu, h->hello, 0, -1);
		h->hello = 0;
	}
	if (ended)
		end_handshake(cpu, h);
}

/* Recognize TLS's closing alert by the @length of the request so far. */
void ske_handshake_check_alert(struct ske_cpu *cpu, const struct ske_call *call, u64 sketch,
			       u32 length)
{
	/* Two bytes, under TLS 1.2's ChaCha20, TLS 1.3, and TLS 1.2's GCM. */
	if ((length == 23 || length == 24 || length == 31) &&
	    (call->state & (SKE_CALL_REMOTE | SKE_CALL_FROM_ROOT)))
		ske_cpu_mark(cpu, sketch, SKE_MARK_HANDSHAKE);
}
