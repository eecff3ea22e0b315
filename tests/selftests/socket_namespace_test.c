// SPDX-License-Identifier: GPL-2.0
/* Requests cross network namespaces, and equal addresses in two of them stay apart. */
#include <sched.h>

#include "lib/harness.h"
#include "server_roles.h"

TEST(across_a_veth_pair)
{
	struct transport transport = {
		.type = SOCK_STREAM,
		.server = "192.0.2.1",
		.client = "192.0.2.2",
	};
	int clients = enter_new_namespace();
	struct link link;

	enter_new_namespace();
	shell("ip link add left type veth peer name right netns /proc/%d/fd/%d", getpid(), clients);
	shell("ip address add %s/24 dev left; ip link set left up", transport.server);
	link_open_server(&link, &transport, &by_read);
	MUST(setns(clients, CLONE_NEWNET));
	shell("ip address add %s/24 dev right; ip link set right up", transport.client);
	link_open_client(&link, &transport);

	module_reset();
	EXPECT_TRUE(link_is_followed(&link));
}

static struct link link_in_new_namespace(struct transport transport)
{
	transport.server_port = 7000;
	transport.client_port = 7001;
	enter_new_namespace();
	shell("ip link set lo up");
	return link_open(&transport, &by_read);
}

static bool twins_stay_apart(const struct transport *transport)
{
	struct link red = link_in_new_namespace(*transport);
	struct link blue = link_in_new_namespace(*transport);

	module_reset();
	return pairs_stay_apart(red, blue, linger);
}

TEST(same_tcp_ports)
{
	EXPECT_TRUE(twins_stay_apart(&over_tcp));
}

TEST(same_udp_ports)
{
	EXPECT_TRUE(twins_stay_apart(&over_udp));
}

MODULE_TEST_MAIN
