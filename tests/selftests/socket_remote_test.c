// SPDX-License-Identifier: GPL-2.0
/* The layout of production: address translation, and peers that are not traced. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>

#include "lib/harness.h"
#include "server_roles.h"
#include "uapi/sketch.h"

#define SERVERS		"192.0.2.1"
#define CLIENTS		"192.0.2.2"
#define SERVICE		"198.51.100.7"

static int clients, servers;

/* Two namespaces, as of two containers. The caller is left among the servers. */
static void build_network(void)
{
	clients = enter_new_namespace();
	servers = enter_new_namespace();
	shell("ip link add left type veth peer name right netns /proc/%d/fd/%d", getpid(), clients);
	shell("ip address add " SERVERS "/24 dev left; ip link set left up");
	MUST(setns(clients, CLONE_NEWNET));
	shell("ip address add " CLIENTS "/24 dev right; ip link set right up");
	MUST(setns(servers, CLONE_NEWNET));
}

static struct link link_across(int type, int port)
{
	struct transport transport = {
		.type = type, .server = SERVERS, .client = CLIENTS, .server_port = port,
	};
	struct link link;

	link_open_server(&link, &transport, &by_read);
	MUST(setns(clients, CLONE_NEWNET));
	link_open_client(&link, &transport);
	MUST(setns(servers, CLONE_NEWNET));
	return link;
}

/* The two ends agree on neither address and on neither port. */
TEST(through_address_translation)
{
	struct sockaddr_in *peer;
	struct link link;

	if (socket(AF_NETLINK, SOCK_RAW, NETLINK_NETFILTER) < 0 && errno == EPROTONOSUPPORT)
		SKIP(return, "the kernel has no netfilter");
	build_network();
	link = link_across(SOCK_STREAM, 7000);
	MUST(setns(clients, CLONE_NEWNET));
	shell("ip address add 192.0.2.3/24 dev right; ip route add default via " SERVERS);
	shell("nft 'add table ip t; add chain ip t out { type nat hook output priority -100; }; %s'",
	      "add rule ip t out ip daddr " SERVICE " tcp dport 80 dnat to " SERVERS ":7000");
	shell("nft 'add chain ip t post { type nat hook postrouting priority 100; }; %s'",
	      "add rule ip t post tcp dport 7000 snat to 192.0.2.3:999");
	peer = (struct sockaddr_in *)&link.client.peer;
	peer->sin_addr.s_addr = htonl(0xc6336407);
	peer->sin_port = htons(80);

	module_reset();
	EXPECT_TRUE(link_is_followed(&link));
	EXPECT_EQ(0, stats_number("remote_requests"));
}

static void take_long(uint32_t request)
{
	sleep_ns(50 * MSEC);
}

static void trace_only(const char *name, struct role *roles)
{
	module_reset();
	control("comm=%s reset", name);
	roles_start(roles);
	roles_go();
	roles_finish(roles);
}

TEST(remote_servers_are_told_apart)
{
	struct link fast = (build_network(), link_across(SOCK_STREAM, 7001));
	struct link slow = link_across(SOCK_DGRAM, 7002);
	struct role roles[] = {
		{ .name = "fast", .in = &fast.server },
		{ .name = "slow", .in = &slow.server, .on_request = take_long },
		{ .name = "caller", .out = &fast.client },
		{ .name = "caller", .out = &slow.client },
		{}
	};
	struct view *view;

	trace_only("caller", roles);
	EXPECT_EQ(REQUESTS, sketch_count("caller>[remote:" SERVERS ":7001]"));
	EXPECT_EQ(REQUESTS, sketch_count("caller>[remote:" SERVERS ":7002]"));
	view = view_read("tiers");
	EXPECT_GE(view_sum(view, "true_ns", "tier=[remote:" SERVERS ":7002]"),
		  REQUESTS * 50 * MSEC);
	view_free(view);
}

static void start_late(void)
{
	sleep_ns(SEC);
}

/* The first request waits in the listen queue for a second. */
TEST(a_remote_request_includes_the_listen_queue)
{
	struct link link = (build_network(), link_across(SOCK_STREAM, 7003));
	struct role roles[] = {
		{ .name = "server", .in = &link.server, .on_start = start_late },
		{ .name = "client", .out = &link.client },
		{}
	};
	const struct record *shape;
	struct view *view;

	trace_only("server", roles);
	view = view_read("sketches");
	shape = view_get(view, "path=server background!=1");
	EXPECT_EQ(REQUESTS, record_number(shape, "count"));
	EXPECT_GE(record_number(shape, "max_ns"), 700 * MSEC);
	EXPECT_LE(record_number(shape, "max_ns"), roles_round_trips_ns() + 20 * MSEC);
	EXPECT_EQ(REQUESTS, stats_number("remote_requests"));
	EXPECT_EQ(0, stats_number("unlinked"));
	view_free(view);
}

/* The stream describes each message to or from another machine, so that hosts can be joined. */
static unsigned int remote_messages(struct link link, bool is_client_traced)
{
	struct role roles[] = {
		{ .name = "server", .in = &link.server },
		{ .name = "client", .out = &link.client },
		{}
	};
	static __u64 records[1 << 16];
	int stream = MUST(open(PROC_DIR "/stream", O_RDONLY | O_NONBLOCK));
	unsigned int count = 0;
	ssize_t size;

	module_reset();
	if (!is_client_traced)
		trace_only("server", roles);
	else if (!link_is_followed(&link))
		die("the requests were not followed");
	stats_number("sketches");
	while ((size = read(stream, records, sizeof(records))) > 0) {
		const struct sketch_header *header;

		for (ssize_t at = 0; at < size; at += header->size) {
			header = (void *)records + at;
			count += header->type == SKETCH_REC_MESSAGE;
		}
	}
	close(stream);
	return count;
}

static struct link link_between(const char *server, const char *client)
{
	return link_open(&(struct transport){ .type = SOCK_STREAM, .server = server,
					      .client = client }, &by_read);
}

TEST(both_ends_of_a_local_connection_know_it)
{
	EXPECT_EQ(0, remote_messages(link_between("127.0.0.1", "127.0.0.1"), true));
	EXPECT_EQ(0, remote_messages(link_between("::ffff:127.0.0.1", "127.0.0.1"), true));
	EXPECT_EQ(0, remote_messages(link_between("::1", "::1"), true));
	build_network();
	EXPECT_GE(remote_messages(link_across(SOCK_STREAM, 7004), false), 2 * REQUESTS);
}

MODULE_TEST_MAIN
