// SPDX-License-Identifier: GPL-2.0
/* A small run of the accuracy benchmark, held to the same limits. */
#include "../scenarios/styles.h"
#include "lib/harness.h"

#define REQUESTS 320

FIXTURE(style)
{
	const struct style *style;
};

FIXTURE_VARIANT(style)
{
	const char *name;
	unsigned int clients;
};

FIXTURE_VARIANT_ADD(style, process_1) { "process", 1 };
FIXTURE_VARIANT_ADD(style, process_8) { "process", 8 };
FIXTURE_VARIANT_ADD(style, thread_1) { "thread", 1 };
FIXTURE_VARIANT_ADD(style, thread_8) { "thread", 8 };
FIXTURE_VARIANT_ADD(style, pool_1) { "pool", 1 };
FIXTURE_VARIANT_ADD(style, pool_8) { "pool", 8 };
FIXTURE_VARIANT_ADD(style, pool_64) { "pool", 64 };
FIXTURE_VARIANT_ADD(style, epoll_1) { "epoll", 1 };
FIXTURE_VARIANT_ADD(style, epoll_64) { "epoll", 64 };
FIXTURE_VARIANT_ADD(style, proxy_1) { "proxy", 1 };
FIXTURE_VARIANT_ADD(style, proxy_8) { "proxy", 8 };
FIXTURE_VARIANT_ADD(style, fanout_1) { "fanout", 1 };
FIXTURE_VARIANT_ADD(style, fanout_8) { "fanout", 8 };

FIXTURE_SETUP(style)
{
	self->style = style_find(variant->name);
	module_reset();
}

FIXTURE_TEARDOWN(style)
{
}

TEST_F(style, is_accurate)
{
	struct score score = style_run(self->style, variant->clients, REQUESTS, 4);

	note("%u requests: %u exact, %u unlinked; %u sketches: %u mixed", score.requests,
	     score.exact, score.unlinked, score.sketches, score.mixed);
	EXPECT_TRUE(style_meets_limits(&score));
}

int main(int argc, char **argv)
{
	int status;

	module_load("stream_kb=16384");
	status = test_harness_run(argc, argv);
	module_unload();
	return status;
}
