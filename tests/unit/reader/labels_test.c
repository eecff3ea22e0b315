// SPDX-License-Identifier: GPL-2.0
/* What people read for a tier, from the paths that systemd, Kubernetes and the runtimes make. */
#include <stdlib.h>
#include <string.h>

#include "model/labels.h"
#include "model/where.h"

#include "common.h"

#define ID	"5b1e7c0d94a3f6e28c71d05b3a9e4f6817c2d0b95e3a7f4c1d8b6e209a5f3c74"
#define ID2	"0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD	"/kubepods.slice/kubepods-burstable.slice/" \
		"kubepods-burstable-pod0f6f3c1a_52b7_4c0e_9d55_7a1e6b2c9e04.slice"

static __u16 tier_in(const char *name, const char *process, const char *cgroup, const char *pod)
{
	struct sketch_tier tier = { .id = 100 + capture->nr_tiers, .program = "program" };
	int length = snprintf(tier.cgroup, sizeof(tier.cgroup), "%s%c%s%c%s", cgroup, 0, process, 0,
			      pod);

	snprintf(tier.name, sizeof(tier.name), "%s", name);
	add_record(&chunk, SKETCH_REC_TIER, &tier, SKETCH_TIER_SIZE(min(length, 1023)));
	load();
	return capture_tier(capture, tier.id);
}

/* Its row of a legend. */
static struct str place_of(__u16 tier)
{
	struct legend legend;
	struct str place;

	forget_mentions(capture);
	mention_tier(capture, tier);
	legend = legend_of(capture);
	place = strf("%s", legend.places.count ? legend.places.items[0] : "");
	legend_free(&legend);
	return place;
}

static void assert_place(const char *cgroup, const char *pod, const char *expected)
{
	assert_string_equal(place_of(tier_in("x", "x", cgroup, pod)).text, expected);
}

static void assert_label(__u16 tier, const char *expected)
{
	assert_string_equal(tier_label(capture, tier).text, expected);
}

static void places_have_the_names_that_operators_know(void **state)
{
	assert_place("/", "", "");
	assert_place("/system.slice/nginx.service", "", "nginx.service");
	assert_place("/system.slice/system-postgresql.slice/postgresql@15\\x2dmain.service", "",
		     "postgresql@15-main.service");
	assert_place("/user.slice/user-1000.slice/user@1000.service/app.slice/shop.service", "",
		     "shop.service");
	assert_place("/system.slice/web.service/workers", "", "web.service/workers");
	assert_place("/system.slice/docker-" ID ".scope", "", "container 5b1e7c0d94a3");
	assert_place("/docker/" ID, "", "container 5b1e7c0d94a3");
	assert_place("/machine.slice/libpod-" ID ".scope/container", "", "container 5b1e7c0d94a3");
	assert_place("/lxc.payload.db1/system.slice/mariadb.service", "",
		     "container db1, mariadb.service");
	assert_place(POD "/cri-containerd-" ID ".scope", "",
		     "pod 0f6f3c1a, container 5b1e7c0d94a3");
	assert_place(POD "/crio-" ID ".scope", "web-7d9f8-x2x4z",
		     "pod web-7d9f8-x2x4z, container 5b1e7c0d94a3");
	assert_place("/kubepods/besteffort/pod0f6f3c1a-52b7-4c0e-9d55-7a1e6b2c9e04/" ID, "",
		     "pod 0f6f3c1a, container 5b1e7c0d94a3");
	/* A node that is itself a container. */
	assert_place("/system.slice/docker-" ID2 ".scope/kubelet.slice" POD "/cri-containerd-" ID
		     ".scope", "", "pod 0f6f3c1a, container 5b1e7c0d94a3");
	assert_place("/system.slice/podman.service", "", "podman.service");
	assert_place("/jobs/night=1", "", "cgroup /jobs/night=1");
}

static void a_script_is_part_of_the_label(void **state)
{
	__u16 python = tier_in("python3", "python3 app.py", "/", "");
	__u16 pool = tier_in("VM Thread", "java shop.jar", "/shop.service", "");

	assert_label(python, "python3 app.py");
	assert_string_equal(tier_str(capture, python).text, "python3");
	assert_label(pool, "VM Thread");
	assert_string_equal(tier_str(capture, pool).text, "VM\\x20Thread");
	assert_string_equal(place_of(pool).text, "java shop.jar, shop.service");
}

static void tiers_of_one_name_look_different(void **state)
{
	__u16 first = tier_in("nginx", "nginx", "/system.slice/edge.service", ""), second;

	assert_label(first, "nginx");
	/* The same service, after a restart. */
	assert_label(tier_in("nginx", "nginx", "/system.slice/edge.service", ""), "nginx");
	second = tier_in("nginx", "nginx", POD "/crio-" ID ".scope", "web-1");
	assert_label(first, "nginx (edge.service)");
	assert_label(second, "nginx (pod web-1)");
	assert_label(tier_in("nginx", "nginx", POD "/crio-" ID2 ".scope", "web-1"),
		     "nginx (container 0123456789ab)");
	assert_label(tier_in("nginx", "nginx", "/", ""), "nginx");

	first = tier_in("pool", "java a.jar", "/", "");
	assert_label(tier_in("pool", "java b.jar", "/", ""), "pool (java b.jar)");
	assert_label(first, "pool (java a.jar)");
	first = tier_in("sh", "sh", "/a.slice/job.service", "");
	tier_in("sh", "sh", "/b.slice/job.service", "");
	assert_label(first, "sh (program in /a.slice/job.service)");
}

static void a_containers_cgroup_has_its_names(void **state)
{
	tier_in("nginx", "nginx", POD "/crio-" ID ".scope", "web-1");
	assert_string_equal(cgroup_label(capture, POD).text, "pod web-1");
	assert_string_equal(cgroup_label(capture, POD "/crio-" ID ".scope").text,
			    "pod web-1, container 5b1e7c0d94a3");
	assert_string_equal(cgroup_label(capture, "/a\\x20b.service").text, "/a b.service");
}

static void controls_stay_escaped(void **state)
{
	__u16 tier = tier_in("a =\033", "p\n", "/\\x20\033.service", "");

	assert_label(tier, "a =\\x1b");
	assert_string_equal(place_of(tier).text, "p\\x0a, \\x5cx20\\x1b.service");
	assert_string_equal(readable(escape("\\x20 =").text).text, "\\x5cx20 =");
}

static void the_longest_path_leaves_no_room_for_more(void **state)
{
	char path[SKETCH_CGROUP_LEN] = "/";

	memset(path + 1, 'a', sizeof(path) - 2);
	assert_contains(place_of(tier_in("x", "y", path, "z")).text,
			"program, cgroup ...aaa");
}

static void the_legend_has_what_was_mentioned(void **state)
{
	__u16 pool = tier_in("pool", "java Shop", "/shop.service", "");
	__u16 client = tier_in("curl", "curl", "/cron.service", "");
	__u16 collector = tier_in("GC", "java Shop", "/shop.service", "");
	struct legend legend;

	tier_in("idle", "idle", "/idle.service", "");
	ske_ports_add(&capture->tier_notes[pool].ports, 8443);
	ske_ports_add(&capture->tier_notes[pool].ports, 8080);
	mention_tier(capture, client);
	mention_tier(capture, pool);
	tier_label(capture, collector);
	legend = legend_of(capture);
	assert_int_equal(legend.labels.count, 2);
	assert_string_equal(legend.labels.items[0], "pool, GC");
	assert_string_equal(legend.places.items[0], "java Shop, shop.service, ports 8080 and 8443");
	assert_string_equal(legend.places.items[1], "cron.service");
	legend_free(&legend);
}

static void assert_where(const char *process, const char *cgroup, const char *pod,
			 const char *expected)
{
	assert_string_equal(tier_where(capture, tier_in("node", process, cgroup, pod)).text,
			    expected);
}

static void where_keeps_what_outlasts_a_restart(void **state)
{
	static const char id[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
	struct str pod = strf("/kubepods/pod12345678-9abc-def0-1234-56789abcdef0/%s", id);

	assert_where("node", "/", "", "");
	assert_where("node a b.js", "/system.slice/api.service", "", "a\\x20b.js,api.service");
	assert_where("renamed", "/redis@6380.service", "", "program,redis@6380.service");
	strcpy(capture->tiers[tier_in("pool", "java Shop", "/", "")].program, "java");
	assert_string_equal(tier_where(capture, capture->nr_tiers - 1).text, "java\\x20Shop");
	assert_where("node", "/user.slice/session-3.scope", "", "session-*.scope");
	assert_where("node", "/run-u172.service", "", "run-*.service");
	assert_where("node", "/app2/jobs/20417", "", "/app2/jobs/*");
	assert_where("node", "/lxc.payload.shop/api.service", "", "shop,api.service");
	assert_where("node", strf("/docker/%s", id).text, "", "");
	assert_where("node", pod.text, "", "");
	assert_where("node", pod.text, "cart-httpd-7d4b9c8f6d-x2x9k", "cart-httpd");
	assert_where("node", pod.text, "cart-httpd-x2x9k", "cart-httpd");
	assert_where("node", pod.text, "db-0", "db-0");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		TEST(places_have_the_names_that_operators_know),
		TEST(a_script_is_part_of_the_label),
		TEST(tiers_of_one_name_look_different),
		TEST(a_containers_cgroup_has_its_names),
		TEST(controls_stay_escaped),
		TEST(the_longest_path_leaves_no_room_for_more),
		TEST(the_legend_has_what_was_mentioned),
		TEST(where_keeps_what_outlasts_a_restart),
	};

	return cmocka_run_group_tests_name("labels", tests, NULL, NULL);
}
