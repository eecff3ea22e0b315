// SPDX-License-Identifier: GPL-2.0
/* The USE checklist, for what a guest cannot stage: real links, failing disks, counters that wrap. */
#include <stdio.h>

#include "record/collector.h"
#include "use/use.h"

#include "common.h"
#include "folder.h"

#define FIRST	" now_ns=100000000000 "
#define LAST	" now_ns=102000000000 "

static struct use *use;

static void add_facts(const char *text)
{
	facts_add(&capture->facts, (const unsigned char *)text, strlen(text), 0);
}

static int begin(void **state)
{
	start_test(state);
	chunk.now_ns = T0;
	load();
	use = use_new(observe((struct focus){}));
	add_facts("recorder pid=1\n");
	return 0;
}

static int end(void **state)
{
	use_free(use);
	return end_test(state);
}

static void finish_at(__u64 last_ns, const char *facts)
{
	load();
	add_facts(facts);
	capture->last_ns = last_ns;
	capture->state = CAPTURE_WHOLE;
	model_finish(model);
	use_finish(use);
}

static void finish(const char *facts)
{
	finish_at(T0 + 2 * SEC, facts);
}

static const struct use_row *row(enum use_resource resource, const char *name)
{
	for (size_t i = 0; i < use->nr_rows; i++)
		if (use->rows[i].resource == resource && !strcmp(use->rows[i].name, name))
			return &use->rows[i];
	return NULL;
}

/* The three measures as they are printed, with a star on what is hot. */
static void assert_row(enum use_resource resource, const char *name, const char *expected)
{
	const struct use_row *found = row(resource, name);
	struct str text = {};

	assert_non_null(found);
	for (unsigned int i = 0; i < USE_METRICS; i++)
		text = strf("%s%s%s%s", text.text, i ? ", " : "", found->measures[i].hot ? "*" : "",
			    measure_str(&found->measures[i]).text);
	assert_string_equal(text.text, expected);
}

static __u64 value(const char *kind, const char *name, const char *key)
{
	const struct reading *reading = meter_reading(facts_meter(&capture->facts, kind, name), key);

	return reading->seen ? reading->last : ~0ULL;
}

static void meters_read_the_right_columns(void **state)
{
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	put_file("proc/stat", "cpu  9 8 7 6 5 4 3 2 1 0\ncpu12 1 2 3 4 5 6 7 8 9 10\n");
	put_file("proc/schedstat", "version 16\ncpu12 0 0 3 4 5 6 700 800 9\n");
	put_file("proc/diskstats", " 8 0 cciss/c0d0 1 2 3 4 5 6 7 8 9 10 11 12\n 8 1 sda1 1\n");
	put_file("sys/block/cciss!c0d0/device/ioerr_cnt", "0x1f\n");
	put_file("proc/net/dev", " face |bytes\n  eth0:1 2 3 4 5 6 7 8 9 10 11 12 13 14\n");
	put_file("proc/net/snmp", "Tcp: MaxConn OutSegs RetransSegs\nTcp: -1 500 7\n");
	put_file("proc/vmstat", "pgscan_direct 4\npgscan_direct_throttle 9\n");
	put_file("sys/class/net/eth0/device/vendor", "");
	put_file("sys/class/net/eth0/speed", "1000\n");
	put_file("sys/class/net/veth0/speed", "10000\n");
	meters_write(".", out);
	meters_write_speeds(".", out);
	fclose(out);
	add_facts(text);
	free(text);
	assert_true(value("cpus", "", "idle") == 6 && value("cpu", "12", "steal") == 8);
	assert_true(value("cpu", "12", "queued_ns") == 800 && value("tcp", "", "retransmits") == 7);
	assert_true(value("disk", "cciss/c0d0", "busy_ms") == 10 && value("disk", "cciss/c0d0", "errors") == 31);
	assert_true(value("interface", "eth0", "tx_drops") == 12 && value("interface", "eth0", "megabits") == 1000);
	assert_true(value("memory", "", "scanned_in_need") == 4 && value("memory", "", "stalled_us") == ~0ULL);
	assert_false(facts_meter(&capture->facts, "disk", "sda1") ||
		     facts_meter(&capture->facts, "interface", "veth0"));
}

static void a_full_link_and_a_failing_disk_are_hot(void **state)
{
	finish("meter of=interface name=eth0" FIRST "megabits=1000 rx_bytes=0 tx_bytes=0 rx_errors=1 tx_errors=0\n"
	       "meter of=interface name=eth0" LAST "rx_bytes=50 tx_bytes=225000000 rx_errors=1 tx_errors=0\n"
	       "meter of=disk name=sda" FIRST "reads=1 writes=1 busy_ms=0 queue_ms=0 errors=2\n"
	       "meter of=disk name=sda" LAST "reads=9 writes=1 busy_ms=500 queue_ms=600 errors=5\n");
	assert_row(USE_INTERFACE, "eth0", "*90% of link, unknown, 0 bad packets");
	assert_row(USE_DISK, "sda", "25% busy, 0.30 requests, *3 failed");
	assert_int_equal(use->nr_hot, 2);
}

static void one_reading_or_a_wrapped_counter_is_unknown(void **state)
{
	finish("meter of=disk name=sda" FIRST "reads=1 writes=1 busy_ms=4294967000 queue_ms=0\n"
	       "meter of=disk name=sda" LAST "busy_ms=100\n"
	       "meter of=cpu name=0" FIRST "user=1 nice=1 system=1 idle=1 iowait=1 irq=1 softirq=1 steal=1\n");
	assert_row(USE_DISK, "sda", "unknown, unknown, unknown");
	assert_row(USE_CPU, "0", "unknown, unknown, unknown");
	assert_row(USE_MEMORY, "all", "unknown, unknown, unknown");
}

static void the_machine_is_short_of_memory_only_if_it_reclaims(void **state)
{
	finish("meter of=memory name=" FIRST "stalled_us=0 scanned_ahead=0 scanned_in_need=0\n"
	       "meter of=memory name=" LAST "stalled_us=400000 scanned_ahead=9 scanned_in_need=0\n"
	       "meter of=memory name=" LAST "total_kib=1000 available_kib=50\n");
	assert_row(USE_MEMORY, "all", "*95% used, *20% stalled, unknown");
}

static void a_queue_for_an_idle_cpu_is_the_quotas(void **state)
{
	finish("cpu" FIRST "cpu=0 busy_ns=0 queued_ns=0\n"
	       "cpu" LAST "cpu=0 busy_ns=400000000 queued_ns=6000000000\n"
	       "cgroup path=/a;b" FIRST "quota_us=20000 period_us=100000 throttled=0 usage_us=0\n"
	       "cgroup path=/a;b" LAST "throttled=20 usage_us=400000\n");
	assert_row(USE_CPU, "0", "20% busy, 3 queued, unknown");
	assert_row(USE_CPU_QUOTA, "/a;b", "*100% of quota, *100% throttled, -");
	/* Pasted into a shell, that name would be a command. */
	assert_string_equal(row(USE_CPU_QUOTA, "/a;b")->next, "sketch why FILE");
}

/* Two threads that are always at work, on jobs that had waited for 100 ms. */
static void add_jobs(enum sketch_kind kind)
{
	for (unsigned int i = 0; i < 100; i++) {
		__u64 start_ns = T0 + 100 * MSEC + i / 2 * 38 * MSEC;

		add_slice(&chunk, add_sketch(&chunk, (struct sketch_sketch){ .id = i + 1 }),
			  (struct sketch_slice){
				.id = 2, .parent = 1, .tier = APP, .kind = kind,
				.sent_ns = start_ns - 100 * MSEC, .start_ns = start_ns,
				.end_ns = start_ns + 38 * MSEC, .time_ns[SKETCH_TIME_IO] = 38 * MSEC,
			  })->tid += i % 2;
	}
}

static void a_busy_pool_has_jobs_waiting(void **state)
{
	add_jobs(SKETCH_KIND_TCP);
	finish("");
	assert_row(USE_POOL, "app", "*95% busy, *5 jobs waiting, unknown");
	assert_string_equal(row(USE_POOL, "app")->next, "sketch why FILE --comm app");
}

static void idle_threads_count_and_a_private_queue_is_unknown(void **state)
{
	char name[METER_NAME_LEN];

	add_jobs(SKETCH_KIND_FUTEX);
	tier_meter_name(name, "app", capture->tiers[capture_tier(capture, APP)].cgroup);
	finish(strf("meter of=tier name=%s" LAST "threads=10\n", name).text);
	assert_row(USE_POOL, "app", "19% busy, unknown, unknown");
}

static void a_deadlock_is_a_hot_lock(void **state)
{
	finish("thread tid=5 tgid=5 tier=none state=blocked state_ns=1500000000 kind=futex object=0x40 reason=lock\n"
	       "thread tid=6 tgid=6 tier=none state=blocked state_ns=9000000000 kind=futex object=0x80 reason=lock\n");
	assert_row(USE_LOCK, "[other]:0x40", "unknown, *0.75 waiting, unknown");
	assert_null(row(USE_LOCK, "[other]:0x80"));
	assert_contains(use->notes.items[use->notes.count - 1], "pid 6");
}

static void pause_between(__u64 from_ns, __u64 until_ns)
{
	gaps_add(&capture->gaps, &(struct sketch_gap){ .from_ns = from_ns, .until_ns = until_ns });
}

/* The module saw the first 2 s of 20, in which all of these were overloaded. */
static void under_a_budget_shares_are_of_the_time_traced(void **state)
{
	add_jobs(SKETCH_KIND_TCP);
	add_wait(&chunk, NULL, (struct sketch_wait){
		.tier = DB, .kind = SKETCH_KIND_FUTEX, .object = 0x40, .reason = SKETCH_WHY_LOCK,
		.start_ns = T0, .woken_ns = T0 + 1500 * MSEC, .ran_ns = T0 + 1500 * MSEC,
	});
	pause_between(T0 + 2 * SEC, 0);
	finish_at(T0 + 20 * SEC,
		  "cpu" FIRST "cpu=0 busy_ns=0 queued_ns=0\n"
		  "cpu now_ns=120000000000 cpu=0 busy_ns=1900000000 queued_ns=4000000000\n");
	assert_row(USE_POOL, "app", "*95% busy, *5 jobs waiting, unknown");
	assert_row(USE_LOCK, "db:0x40", "unknown, *0.75 waiting, unknown");
	assert_row(USE_CPU, "0", "*95% busy, *2 queued, unknown");
}

/* The module dates every wait from when it resumed, so an idle daemon's looks new. */
static void a_wait_as_old_as_the_last_pause_is_no_deadlock(void **state)
{
	pause_between(T0, T0 + SEC);
	finish("thread tid=6 tgid=6 tier=none state=blocked state_ns=990000000 kind=futex object=0x80 reason=lock\n");
	assert_null(row(USE_LOCK, "[other]:0x80"));
}

/* Both workers are always at work. A third thread of their name sleeps, and takes no job. */
static void finish_beside(__u32 tid)
{
	struct sketch_sketch background = { .header.flags = SKETCH_BACKGROUND };
	char name[METER_NAME_LEN];

	add_jobs(SKETCH_KIND_FUTEX);
	add_slice(&chunk, add_sketch(&chunk, background),
		  (struct sketch_slice){
			.id = 1, .tier = APP, .start_ns = T0, .end_ns = T0 + 2 * SEC,
			.time_ns[SKETCH_TIME_SLEEP] = tid < TID(APP) ? 2 * SEC : 0,
		  })->tid = tid;
	tier_meter_name(name, "app", "/app");
	finish(strf("meter of=tier name=%s" LAST "threads=3 oldest=%u\n", name,
		    min(tid, TID(APP))).text);
}

static void a_master_is_no_worker(void **state)
{
	finish_beside(TID(APP) - 1);
	assert_row(USE_POOL, "app", "*95% busy, unknown, unknown");
}

static void a_spare_worker_is_one(void **state)
{
	finish_beside(TID(APP) + 2);
	assert_row(USE_POOL, "app", "63% busy, unknown, unknown");
}

#define USE_TEST(name)	cmocka_unit_test_setup_teardown(name, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		USE_TEST(meters_read_the_right_columns),
		USE_TEST(a_full_link_and_a_failing_disk_are_hot),
		USE_TEST(one_reading_or_a_wrapped_counter_is_unknown),
		USE_TEST(the_machine_is_short_of_memory_only_if_it_reclaims),
		USE_TEST(a_queue_for_an_idle_cpu_is_the_quotas),
		USE_TEST(a_busy_pool_has_jobs_waiting),
		USE_TEST(idle_threads_count_and_a_private_queue_is_unknown),
		USE_TEST(a_deadlock_is_a_hot_lock),
		USE_TEST(under_a_budget_shares_are_of_the_time_traced),
		USE_TEST(a_wait_as_old_as_the_last_pause_is_no_deadlock),
		USE_TEST(a_master_is_no_worker),
		USE_TEST(a_spare_worker_is_one),
	};

	return cmocka_run_group_tests_name("use", tests, enter_folder, remove_folder);
}
