// SPDX-License-Identifier: GPL-2.0
/*
 * With receive packet steering, a socket's wake-up runs in an interrupt on another
 * CPU. The task that happens to be running there has no part in it.
 */
#include "lib/harness.h"
#include "server_roles.h"

#define RPS_CPUS "/sys/class/net/lo/queues/rx-0/rps_cpus"

static void spin_on_second_cpu(void *unused)
{
	pin_to_cpu(1);
	for (;;)
		spin_ns(SEC);
}

static void stay_on_first_cpu(void)
{
	pin_to_cpu(0);
}

/* The first column counts the packets that a CPU has received, and both ends are on the other. */
static unsigned int steered_to_second_cpu(void)
{
	char *text = read_file("/proc/net/softnet_stat", NULL);
	unsigned int count;

	if (sscanf(text, "%*[^\n] %x", &count) != 1)
		die("cannot parse softnet_stat");
	free(text);
	return count;
}

FIXTURE(rps)
{
	struct task *spinner;
};

FIXTURE_SETUP(rps)
{
	if (cpu_count() < 2)
		SKIP(return, "steering needs two CPUs");
	write_file(RPS_CPUS, "2");
	self->spinner = task_fork("spinner", spin_on_second_cpu, NULL);
	task_release(self->spinner);
}

FIXTURE_TEARDOWN(rps)
{
	task_kill(self->spinner);
	write_file(RPS_CPUS, "0");
}

TEST_F(rps, no_edge_from_a_bystander)
{
	struct link link = link_open(&over_tcp, &by_read);
	struct role roles[] = {
		{ .name = "server", .in = &link.server, .on_start = stay_on_first_cpu,
		  .on_request = linger },
		{ .name = "client", .out = &link.client, .on_start = stay_on_first_cpu,
		  .on_request = linger },
		{}
	};
	unsigned int steered = steered_to_second_cpu();
	struct recording rec;
	struct view *edges;

	module_reset();
	roles_record(roles, &rec);
	ASSERT_GE(steered_to_second_cpu() - steered, REQUESTS);
	EXPECT_TRUE(rebuilt_as(&rec, "client>server", REQUESTS));

	edges = view_read("edges");
	EXPECT_GT(view_sum(edges, "count", "kind=tcp wakee=server"), 0);
	EXPECT_GT(view_sum(edges, "count", "kind=tcp wakee=client"), 0);
	EXPECT_EQ(0, view_count(edges, "waker=spinner"))
		view_print(edges, "waker=spinner");
	view_free(edges);
	recording_free(&rec);
}

MODULE_TEST_MAIN
