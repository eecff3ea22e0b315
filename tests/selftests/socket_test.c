// SPDX-License-Identifier: GPL-2.0
/* One sketch for each request, over every kind of socket and through every call. */
#include "lib/harness.h"
#include "server_roles.h"

#define TRANSPORT(name, ...) static const struct transport over_##name = { __VA_ARGS__ }

TRANSPORT(tcp6, .type = SOCK_STREAM, .server = "::1", .client = "::1");
TRANSPORT(tcp_mapped, .type = SOCK_STREAM, .server = "::ffff:127.0.0.1", .client = "127.0.0.1");
TRANSPORT(udp6, .type = SOCK_DGRAM, .server = "::1", .client = "::1");
TRANSPORT(udp_unconnected, .type = SOCK_DGRAM, .server = "127.0.0.1", .client = "127.0.0.1",
	  .unconnected = true);
TRANSPORT(udp6_unconnected, .type = SOCK_DGRAM, .server = "::1", .client = "::1",
	  .unconnected = true);
TRANSPORT(seqpacket, .type = SOCK_SEQPACKET);
TRANSPORT(unix_datagram, .type = SOCK_DGRAM);
TRANSPORT(stream_pair, .type = SOCK_STREAM, .paired = true);
TRANSPORT(datagram_pair, .type = SOCK_DGRAM, .paired = true);

FIXTURE(link)
{
	struct link link;
};

FIXTURE_VARIANT(link)
{
	const struct transport *transport;
	const struct calls *calls;
};

FIXTURE_VARIANT_ADD(link, tcp_read) { &over_tcp, &by_read };
FIXTURE_VARIANT_ADD(link, tcp_recv) { &over_tcp, &by_recv };
FIXTURE_VARIANT_ADD(link, tcp_recvfrom) { &over_tcp, &by_recvfrom };
FIXTURE_VARIANT_ADD(link, tcp_recvmsg) { &over_tcp, &by_recvmsg };
FIXTURE_VARIANT_ADD(link, tcp_recvmmsg) { &over_tcp, &by_recvmmsg };
FIXTURE_VARIANT_ADD(link, tcp_readv) { &over_tcp, &by_readv };
FIXTURE_VARIANT_ADD(link, tcp_sendfile) { &over_tcp, &by_sendfile };
FIXTURE_VARIANT_ADD(link, tcp_splice) { &over_tcp, &by_splice };
FIXTURE_VARIANT_ADD(link, tcp_peek) { &over_tcp, &by_peek };
FIXTURE_VARIANT_ADD(link, tcp6_read) { &over_tcp6, &by_read };
FIXTURE_VARIANT_ADD(link, tcp_mapped_read) { &over_tcp_mapped, &by_read };

FIXTURE_VARIANT_ADD(link, udp_read) { &over_udp, &by_read };
FIXTURE_VARIANT_ADD(link, udp_recvmmsg) { &over_udp, &by_recvmmsg };
FIXTURE_VARIANT_ADD(link, udp_peek) { &over_udp, &by_peek };
FIXTURE_VARIANT_ADD(link, udp6_recv) { &over_udp6, &by_recv };
FIXTURE_VARIANT_ADD(link, udp_unconnected_recvfrom) { &over_udp_unconnected, &by_recvfrom };
FIXTURE_VARIANT_ADD(link, udp_unconnected_recvmsg) { &over_udp_unconnected, &by_recvmsg };
FIXTURE_VARIANT_ADD(link, udp_unconnected_recvmmsg) { &over_udp_unconnected, &by_recvmmsg };
FIXTURE_VARIANT_ADD(link, udp6_unconnected_recvfrom) { &over_udp6_unconnected, &by_recvfrom };

FIXTURE_VARIANT_ADD(link, unix_read) { &over_unix, &by_read };
FIXTURE_VARIANT_ADD(link, unix_recvfrom) { &over_unix, &by_recvfrom };
FIXTURE_VARIANT_ADD(link, unix_recvmsg) { &over_unix, &by_recvmsg };
FIXTURE_VARIANT_ADD(link, unix_recvmmsg) { &over_unix, &by_recvmmsg };
FIXTURE_VARIANT_ADD(link, unix_readv) { &over_unix, &by_readv };
FIXTURE_VARIANT_ADD(link, unix_sendfile) { &over_unix, &by_sendfile };
FIXTURE_VARIANT_ADD(link, unix_splice) { &over_unix, &by_splice };
FIXTURE_VARIANT_ADD(link, unix_peek) { &over_unix, &by_peek };
FIXTURE_VARIANT_ADD(link, seqpacket_recvmsg) { &over_seqpacket, &by_recvmsg };
FIXTURE_VARIANT_ADD(link, unix_datagram_recv) { &over_unix_datagram, &by_recv };
FIXTURE_VARIANT_ADD(link, stream_pair_read) { &over_stream_pair, &by_read };
FIXTURE_VARIANT_ADD(link, datagram_pair_read) { &over_datagram_pair, &by_read };

FIXTURE_SETUP(link)
{
	module_reset();
	self->link = link_open(variant->transport, variant->calls);
}

FIXTURE_TEARDOWN(link)
{
}

TEST_F(link, a_sketch_for_each_request)
{
	EXPECT_TRUE(link_is_followed(&self->link));
}

FIXTURE(stream)
{
	struct link link;
	struct recording rec;
};

FIXTURE_VARIANT(stream)
{
	const struct transport *transport;
	enum sketch_kind kind;
};

FIXTURE_VARIANT_ADD(stream, tcp) { &over_tcp, SKETCH_KIND_TCP };
FIXTURE_VARIANT_ADD(stream, local) { &over_unix, SKETCH_KIND_UNIX };

FIXTURE_SETUP(stream)
{
	module_reset();
	self->link = link_open(variant->transport, &by_read);
}

FIXTURE_TEARDOWN(stream)
{
	recording_free(&self->rec);
}

TEST_F(stream, pieces_make_one_message)
{
	struct role roles[] = {
		{ .name = "server", .in = &self->link.server, .pieces = 3, .read_bytes = 40 },
		{ .name = "client", .out = &self->link.client, .pieces = 3, .read_bytes = 40 },
		{}
	};

	roles_record(roles, &self->rec);
	EXPECT_TRUE(rebuilt_as(&self->rec, "client>server", REQUESTS));

	/* From the request's first piece to the reply's last there are four gaps. */
	for (size_t i = 0; i < self->rec.nr_sketches; i++) {
		if (recording_matches(&self->rec, self->rec.sketches[i], "client>server"))
			ASSERT_GE(self->rec.sketches[i]->latency_ns, 4 * PIECE_GAP_NS);
	}
}

static int count_marked(const struct recording *rec, pid_t tid, enum sketch_kind kind, int flag)
{
	const struct sketch_slice *slice;
	int count = 0;

	for (size_t i = 0; i < rec->nr_sketches; i++) {
		if (!recording_matches(rec, rec->sketches[i], "client>server"))
			continue;
		for_each_slice(slice, rec->sketches[i])
			count += slice->tid == tid && slice->kind == kind &&
				 slice->header.flags & flag;
	}
	return count;
}

TEST_F(stream, slices_bear_their_markers)
{
	struct role roles[] = {
		{ .name = "server", .in = &self->link.server },
		{ .name = "client", .out = &self->link.client },
		{}
	};
	const struct recording *rec = &self->rec;
	pid_t server, client;

	roles_record(roles, &self->rec);
	server = roles[0].task->tid;
	client = roles[1].task->tid;
	EXPECT_EQ(REQUESTS, count_marked(rec, client, variant->kind, SKETCH_SLICE_ROOT));
	EXPECT_EQ(1, count_marked(rec, server, variant->kind, SKETCH_SLICE_ACCEPT));
	EXPECT_EQ(REQUESTS, count_marked(rec, server, variant->kind, SKETCH_SLICE_REQUEST));
	EXPECT_EQ(REQUESTS, count_marked(rec, server, variant->kind, SKETCH_SLICE_RESPONSE));
}

/* Long enough for the module to flush the slice that made the call. */
static void linger_over_the_second(uint32_t request)
{
	if (request == 2)
		spin_ns(500 * MSEC);
}

TEST_F(stream, threads_may_work_on_after_a_call)
{
	struct role roles[] = {
		{ .name = "server", .in = &self->link.server, .after_call = linger_over_the_second },
		{ .name = "client", .out = &self->link.client, .after_call = linger_over_the_second },
		{}
	};

	roles_record(roles, &self->rec);
	EXPECT_TRUE(rebuilt_as(&self->rec, "client>server", REQUESTS));
}

MODULE_TEST_MAIN
