// SPDX-License-Identifier: GPL-2.0
/* Connections that were open, with servers already blocked on them, before the load. */
#include "lib/harness.h"
#include "server_roles.h"

static bool followed_after_load(const struct transport *transport)
{
	struct link near = link_open(transport, &by_read), far = link_open(transport, &by_read);
	struct role roles[] = {
		{ .name = "back", .in = &far.server, .warm_up = 3 },
		{ .name = "front", .in = &near.server, .out = &far.client, .warm_up = 3 },
		{ .name = "client", .out = &near.client, .warm_up = 3 },
		{}
	};
	struct recording rec;
	bool good;

	module_unload();
	roles_start(roles);
	roles_await_idle(roles);
	module_load("");
	recording_start(&rec);
	roles_go();
	roles_finish(roles);
	recording_finish(&rec);
	good = rebuilt_as(&rec, "client>front>back", REQUESTS);
	recording_free(&rec);
	module_unload();
	return good;
}

TEST(tcp)
{
	EXPECT_TRUE(followed_after_load(&over_tcp));
}

TEST(unix_stream)
{
	EXPECT_TRUE(followed_after_load(&over_unix));
}

TEST_HARNESS_MAIN
