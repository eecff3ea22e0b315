// SPDX-License-Identifier: GPL-2.0
/* Clustering, on seeded workloads that are as noisy as an emulated guest. */
#include <math.h>
#include <jansson.h>

#include "clusters/clusters.h"
#include "common.h"

#define SEEDS		20
#define SPACING_NS	(10 * MSEC)
#define ODD_NAME	"\033\xff \\>=\1\2\3\4\5\6\7\x10\x11"
#define ODD_ESCAPED	"\\x1b\\xff\\x20\\x5c\\x3e\\x3d\\x01\\x02\\x03\\x04\\x05\\x06\\x07\\x10\\x11"
#define EVENT(id, count)	((__u32)(count) << SKETCH_EVENT_BITS | (id))

enum { GETPPID = WRITE + 1, EPOLL_WAIT, FUTEX, SWITCH, PREEMPT, MIGRATION, FAULT };

/* What the server does for one request. */
struct job {
	unsigned int calls, reads;
	__u64 run_ns, sleep_ns, lock_ns;
	__u64 after_ns;		/* asleep once it has replied */
};

struct workload {
	unsigned int count, one_in;
	unsigned int from, until;	/* the requests that may be odd; 0 is the end */
	__u16 server;
	struct job usual, odd;
};

static struct rows rows;
static const struct visitor visitor = { .sketch = rows_add, .data = &rows };
static struct clustering found;
static unsigned short dice[3];
static char *text;

static void restart(unsigned int seed)
{
	static const char *const names[] = {
		"getppid", "epoll_wait", "futex", "switch", "preempt", "migration", "fault", NULL
	};

	clustering_free(&found);
	rows_free(&rows);
	memset(&rows, 0, sizeof(rows));
	end_test(NULL);
	start_test(NULL);
	capture->visitor = &visitor;
	chunk.now_ns = T0;
	for (unsigned int i = 0; names[i]; i++) {
		struct sketch_event event = { .id = GETPPID + i };

		snprintf(event.name, sizeof(event.name), "%s", names[i]);
		add_record(&chunk, SKETCH_REC_EVENT, &event, sizeof(event));
	}
	dice[0] = 1;
	dice[1] = seed;
	dice[2] = seed * 7919;
}

static bool chance(double rate)
{
	return erand48(dice) < rate;
}

/* Log-normal, with a Pareto tail one time in twenty-five. */
static __u64 noisy(__u64 ns, double spread)
{
	double normal = sqrt(-2 * log(1 - erand48(dice))) * cos(2 * M_PI * erand48(dice));

	return ns * exp(spread * normal) / (chance(0.04) ? pow(1 - erand48(dice), 0.8) : 1);
}

static void add_events(struct sketch_slice *slice, const struct job *job)
{
	__u32 *event = slice->events;

	*event++ = EVENT(READ, 1 + job->reads + chance(0.02));
	*event++ = EVENT(WRITE, 1);
	*event++ = EVENT(GETPPID, job->calls);
	*event++ = EVENT(EPOLL_WAIT, 1 + chance(0.1) + 2 * chance(0.02));
	*event++ = EVENT(FUTEX, 2 * chance(0.05));
	*event++ = EVENT(SWITCH, 1 + chance(0.3));
	*event++ = EVENT(PREEMPT, chance(0.1) ? noisy(3, 1) % 100 : 0);
	*event++ = EVENT(MIGRATION, chance(0.05));
	*event++ = EVENT(FAULT, chance(0.03) ? noisy(4, 0.7) % 1000 : 0);
	slice->nr_events = event - slice->events;
}

static void add_job(__u16 server, __u64 start, const struct job *job)
{
	__u64 queued = noisy(40 * USEC, 0.8), back = noisy(60 * USEC, 0.6);
	__u64 run = noisy(200 * USEC + job->run_ns + job->calls * USEC, 0.25);
	__u64 sleep = job->sleep_ns ? job->sleep_ns + noisy(80 * USEC, 0.6) : 0;
	__u64 lock = noisy(job->lock_ns, 0.2), away = queued + run + sleep + lock;
	struct sketch_slice slice = {
		.id = 2, .parent = 1, .tier = server, .sent_ns = start, .start_ns = start + queued,
		.until_ns = start + away, .end_ns = start + away + job->after_ns,
		.time_ns = { run, queued, lock, 0, sleep + job->after_ns },
	};
	struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
		.id = start, .start_ns = start, .latency_ns = away + back, .shape = server,
		.nr_stages = 2, .stages = { { CLIENT, 0, 0, back }, { server, 0, 0, away } },
	});

	add_events(&slice, job);
	add_slice(&chunk, sketch, slice);
	slice = (struct sketch_slice){
		.id = 1, .tier = CLIENT, .sent_ns = start, .start_ns = start - 10 * USEC,
		.end_ns = start + away + back,
		.time_ns = { back / 2 + 10 * USEC, back / 2, [SKETCH_TIME_PEER] = away },
	};
	add_events(&slice, &(struct job){});
	add_slice(&chunk, sketch, slice);
	if (chunk.size > CHUNK_MAX_DATA / 2)
		load();
}

static void play(struct workload w)
{
	for (unsigned int i = 0; i < w.count; i++) {
		bool odd = w.one_in && i % w.one_in == w.one_in / 2 && i >= w.from &&
			   i < (w.until ?: w.count);

		add_job(w.server ?: APP, T0 + i * SPACING_NS, odd ? &w.odd : &w.usual);
	}
}

static int try_mining(const char *const *where)
{
	struct repeats texts = {};

	load();
	assert_int_not_equal(capture->state, CAPTURE_DAMAGED);
	clustering_free(&found);
	found = (struct clustering){ .capture = capture, .rows = &rows };
	for (; *where; where++)
		texts.items[texts.count++] = *where;
	return clustering_where(&found, &texts, &error) ?: clustering_mine(&found, &error);
}

static void assert_adds_up(const struct contrast *contrast, __s64 gap_ns)
{
	assert_int_equal(contrast->gap_ns, gap_ns);
	for (size_t i = 0; i < contrast->count; i++)
		gap_ns -= contrast->items[i].gap_ns;
	assert_int_equal(gap_ns, 0);
}

static void print_clusters_json(FILE *out, const struct clustering *clustering)
{
	print_json(out, clusters_json(clustering), false);
}

static const char *printed(void (*print)(FILE *, const struct clustering *))
{
	size_t size;
	FILE *out;

	free(text);
	out = open_memstream(&text, &size);
	print(out, &found);
	fclose(out);
	return text;
}

/* Mine, check what must hold of every result, and leave the text. Returns the sketches selected. */
static __u64 mine_where(const char *const *where)
{
	__u64 count = 0;
	json_t *json;

	assert_int_equal(try_mining(where), 0);
	for (size_t i = 0; i < found.nr_shapes; i++) {
		const struct cluster *all = found.shapes[i].clusters;

		for (size_t at = 0; at < found.shapes[i].count; at++) {
			assert_adds_up(&all[at].contrast, all[at].mean_ns - all[0].mean_ns);
			count += all[at].group.count;
		}
	}
	assert_int_equal(count, found.selected);
	json = json_loads(printed(print_clusters_json), 0, NULL);
	assert_true(json_is_array(json_object_get(json, "clusters")));
	assert_int_equal(json_array_size(json_object_get(json, "clusters")), found.nr_clusters);
	json_decref(json);
	for (const char *line = printed(print_clusters_text); *line; line = strchr(line, '\n') + 1)
		assert_in_range(strcspn(line, "\n"), 0, 100);
	return count;
}

#define mine(...)	({ const char *where[5] = { __VA_ARGS__ }; mine_where(where); })

static const struct cluster *assert_slow_group(size_t count, const char *feature)
{
	const struct cluster *slow;

	if (found.nr_clusters != 2)
		fail_msg("%s", text);
	slow = &found.shapes[0].clusters[1];
	assert_in_range(slow->group.count, count - count / 20, count + count / 5);
	assert_string_equal(feature_str(capture, &slow->contrast.items[0]).text, feature);
	return slow;
}

static void uniform_work_is_one_cluster(void **state)
{
	for (unsigned int seed = 0; seed < 3 * SEEDS; seed++) {
		restart(seed);
		play((struct workload){ 100 << seed % 7, .usual.sleep_ns = seed % 3 * MSEC });
		mine(NULL);
		if (found.nr_clusters != 1 || found.shapes[0].clusters[0].drift.period.found)
			fail_msg("%s", text);
	}
}

static void quantiles_are_exact(void **state)
{
	const struct cluster *cluster;

	restart(1);
	for (unsigned int i = 0; i < 1000; i++)
		add_sketch(&chunk, (struct sketch_sketch){ .latency_ns = MSEC + 13 * (i * 7 % 1000 + 1) });
	mine(NULL);
	cluster = found.shapes[0].clusters;
	assert_int_equal(cluster->p50_ns, MSEC + 13 * 500);
	assert_int_equal(cluster->p90_ns, MSEC + 13 * 900);
	assert_int_equal(cluster->p99_ns, MSEC + 13 * 990);
	assert_int_equal(cluster->max_ns, MSEC + 13 * 1000);
}

static void a_spread_of_sizes_is_one_cluster(void **state)
{
	restart(1);
	for (unsigned int i = 0; i < 3000; i++) {
		unsigned int reads = noisy(10, 1) % 10000;

		add_job(APP, T0 + i * SPACING_NS,
			&(struct job){ .reads = reads, .run_ns = reads * 50 * USEC });
	}
	mine(NULL);
	assert_int_equal(found.nr_clusters, 1);
}

static void a_few_strays_are_folded_and_counted(void **state)
{
	restart(1);
	play((struct workload){ 300, 100, .usual.sleep_ns = 20 * MSEC, .odd = { 50, 0, 0, 20 * MSEC } });
	mine(NULL);
	assert_int_equal(found.nr_clusters, 1);
	assert_int_equal(found.shapes[0].clusters[0].outliers, 3);
}

static void extra_calls_make_a_group(void **state)
{
	static const unsigned int calls[] = { 15, 40, 400 };

	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		restart(seed);
		play((struct workload){ 300, 20,
					.odd = { calls[seed % 3], .run_ns = 150 * USEC } });
		mine(NULL);
		assert_false(assert_slow_group(15, "app:getppid")->contrast.equal_work);
		assert_int_equal(found.shapes[0].clusters[0].contrast.count, 0);
	}
}

static void calls_that_cost_nothing_make_none(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		restart(seed);
		play((struct workload){ 600, 4, .odd.calls = seed % 2 ? 3 : 20 });
		mine(NULL);
		assert_int_equal(found.nr_clusters, 1);
	}
}

/* The calls come in a third of all requests, slow or not, and divide more of them. */
static void the_slow_come_apart_whole(void **state)
{
	restart(1);
	for (unsigned int i = 0; i < 300; i++)
		add_job(APP, T0 + i * SPACING_NS,
			&(struct job){ .calls = i % 3 ? 0 : 3,
				       .sleep_ns = i % 10 ? 0 : 90 * MSEC });
	mine(NULL);
	assert_slow_group(30, "app:sleep");
}

static void a_longer_wait_makes_a_group(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		__u64 usual = seed % 2 * MSEC;
		const struct cluster *slow;

		restart(seed);
		play((struct workload){ 300, 20, .usual.sleep_ns = usual,
					.odd.sleep_ns = usual + 3 * MSEC });
		mine(NULL);
		slow = assert_slow_group(15, "app:sleep");
		assert_in_range(slow->contrast.items[0].gap_ns, 2800 * USEC, 3500 * USEC);
		assert_contains(text, "equal work, unequal time, throughout");
	}
}

static void longer_computing_makes_a_group(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		restart(seed);
		play((struct workload){ 600, 20, .odd.run_ns = 5 * MSEC });
		mine(NULL);
		assert_slow_group(30, "app:run");
	}
}

static void one_percent_is_found_among_100000(void **state)
{
	restart(1);
	play((struct workload){ 100000, 100, .odd.lock_ns = 2 * MSEC });
	mine(NULL);
	assert_slow_group(1000, "app:lock");
	restart(2);
	play((struct workload){ 100000, 100, .odd.calls = 100 });
	mine(NULL);
	assert_slow_group(1000, "app:getppid");
}

static void two_faults_make_three_groups(void **state)
{
	restart(1);
	play((struct workload){ 1000, 20, .odd.calls = 100 });
	play((struct workload){ 1000, 20, .odd.lock_ns = 5 * MSEC });
	mine(NULL);
	assert_int_equal(found.nr_clusters, 3);
	assert_true(found.shapes[0].clusters[1].contrast.equal_work);
	assert_false(found.shapes[0].clusters[2].contrast.equal_work);
}

static void sleep_after_the_reply_is_no_latency(void **state)
{
	restart(1);
	play((struct workload){ 1000, 20, .odd.after_ns = 5 * MSEC });
	mine(NULL);
	assert_int_equal(found.nr_clusters, 1);
}

static void parallel_time_is_taken_back(void **state)
{
	restart(1);
	for (unsigned int i = 0; i < 200; i++) {
		__u64 ns = i % 10 ? MSEC : 9 * MSEC;

		add_sketch(&chunk, (struct sketch_sketch){
			.start_ns = T0 + i * SPACING_NS, .latency_ns = ns, .nr_stages = 3,
			.stages = { { CLIENT }, { i % 3 ? APP : DB, 0, 0, ns },
				    { i % 3 ? DB : APP, 0, 0, ns } },
		});
	}
	mine(NULL);
	assert_int_equal(assert_slow_group(20, "app:rest")->contrast.items[2].gap_ns, -8 * MSEC);
	assert_contains(text, "in parallel");
}

static void says_since_when(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		const struct period *period;

		restart(seed);
		play((struct workload){ 1000, 4, 600, seed % 2 * 800, .odd.sleep_ns = 3 * MSEC });
		mine(NULL);
		period = &assert_slow_group(seed % 2 ? 50 : 100, "app:sleep")->period;
		assert_in_range(period->from_ns - T0, 6000 * MSEC, 6100 * MSEC);
		assert_contains(text, seed % 2 ? "unequal time, from 6.0 s to 8.0 s" :
						 "unequal time, since 6.0 s");
	}
}

static void a_shift_too_small_to_divide_is_a_drift(void **state)
{
	const struct drift *drift;

	restart(1);
	play((struct workload){ 2000, 1, 1500, .odd.run_ns = 300 * USEC });
	mine(NULL);
	assert_int_equal(found.nr_clusters, 1);
	drift = &found.shapes[0].clusters[0].drift;
	assert_in_range(drift->period.from_ns - T0, 14800 * MSEC, 15200 * MSEC);
	assert_string_equal(feature_str(capture, &drift->contrast.items[0]).text, "app:run");
	assert_contains(text, "equal work, unequal time");
}

static void each_condition_narrows(void **state)
{
	restart(1);
	play((struct workload){ 1000, 10, .odd.sleep_ns = 2 * SEC });
	play((struct workload){ 200, .server = DB });
	assert_int_equal(mine("tier=db"), 200);
	assert_int_equal(mine("tier=client"), 1200);
	assert_int_equal(mine("tier=d"), 0);
	assert_contains(text, "No sketches meet");
	assert_int_equal(mine("cgroup=/app/"), 1000);
	assert_int_equal(mine("cgroup=/"), 1200);
	assert_int_equal(mine("cgroup=/ap"), 0);
	assert_int_equal(mine("path=client>db"), 200);
	assert_int_equal(mine("path=client"), 0);
	assert_int_equal(mine(strf("shape=%u", DB).text), 200);
	assert_int_equal(mine("latency>1s"), 100);
	assert_int_equal(mine("latency<1000ms"), 1100);
	assert_int_equal(mine("latency=1s..1m"), 100);
	assert_int_equal(mine("time=1s..2.5s"), 151 + 100);
	assert_int_equal(mine("time=..0"), 2);
	assert_int_equal(mine("time=9s.."), 100);
	assert_int_equal(mine("time>9"), 99);
	assert_int_equal(mine("time<=1s", "tier=app", "latency>=1s"), 10);
	assert_int_equal(mine("cluster=2"), 100);
	assert_int_equal(mine("cluster=3"), 200);
	assert_int_equal(mine("tier=db", "cluster=1"), 200);
	assert_int_equal(mine("cluster=1", "tier=db"), 0);
	assert_int_equal(try_mining((const char *[]){ "tier=db", "cluster=2", NULL }), -1);
	assert_contains(error.text, "'cluster=2': no such cluster");
}

static void mining_inside_finds_what_was_too_rare(void **state)
{
	restart(1);
	play((struct workload){ 10000, 50, .odd.calls = 100 });
	play((struct workload){ 20, .usual = { 100, .lock_ns = 5 * MSEC } });
	mine(NULL);
	assert_slow_group(220, "app:getppid");
	mine("cluster=2");
	assert_slow_group(20, "app:lock");
}

static void bad_conditions_are_named(void **state)
{
	static const char *const bad[] = {
		"", "tier", "tier=", "tier>a", "tie=app", "=", "latency=5ms", "latency>",
		"latency>5x", "latency>-1s", "latency>nan", "latency>1e3", "latency<0", "time=..",
		"time=2s..1s", "time=1s..x", "time>99999999999h", "cluster=x", "cluster=-1",
		"shape=4294967296", NULL
	};

	for (const char *const *where = bad; *where; where++) {
		assert_int_equal(clustering_where(&found, &(struct repeats){ { *where }, 1 }, &error),
				 -1);
		assert_int_equal(error.status, STATUS_INPUT);
		assert_contains(error.text, strf("'%s'", *where).text);
		assert_contains(error.text, "time=1s..2.5s");
	}
}

static void odd_names_are_escaped_and_match(void **state)
{
	restart(1);
	add_tier(&chunk, APP, ODD_NAME);
	play((struct workload){ 300, 20, .odd.sleep_ns = 3 * MSEC });
	assert_int_equal(mine("tier=" ODD_NAME, "cgroup=/" ODD_NAME, "path=client>" ODD_NAME), 300);
	assert_int_equal(mine("tier=" ODD_ESCAPED, "cgroup=/" ODD_ESCAPED, "path=client>" ODD_ESCAPED),
			 300);
	assert_null(strpbrk(text, "\033\xff\1"));
	assert_contains(printed(print_clusters_json), "\\\\x11:sleep\"");
}

static void limits_are_shown(void **state)
{
	restart(1);
	mine(NULL);
	assert_contains(text, "No sketches:");
	add_request(&chunk, 1, 0, 0)->header.flags = SKETCH_PARTIAL;
	for (unsigned int i = 0; i < 12; i++)
		add_request(&chunk, 2, 0, 0)->shape = 100 + i;
	for (unsigned int i = 0; i < 20; i++)
		play((struct workload){ 20, .usual.calls = 50 * pow(1.4, i) });
	assert_int_equal(mine(NULL), 412);
	assert_int_equal(found.shapes[0].count, MAX_SHAPE_CLUSTERS);
	assert_contains(text, "at the limit of 16");
	assert_contains(text, "and 3 more shapes");
	assert_contains(text, "1 partial");
}

static __u64 extreme(void)
{
	return chance(0.3) ? 0 : chance(0.5) ? ~0ULL : 1ULL << nrand48(dice) % 64;
}

static void hostile_values_still_add_up(void **state)
{
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		restart(seed);
		for (unsigned int i = 0; i < 500; i++) {
			struct sketch_sketch head = { .start_ns = extreme(), .nr_stages = i % 3 * 4 };
			struct sketch_sketch *sketch;

			head.latency_ns = extreme() & ~head.start_ns;
			for (unsigned int at = 0; at < head.nr_stages; at++)
				head.stages[at] = (struct sketch_stage){ APP + at / 2, 0, 0, extreme() };
			sketch = add_sketch(&chunk, head);
			for (unsigned int at = 0; at < i % 4; at++) {
				add_slice(&chunk, sketch, (struct sketch_slice){
					.tier = APP + at, .sent_ns = extreme(), .start_ns = extreme(),
					.end_ns = extreme(), .until_ns = extreme(),
					.time_ns = { extreme(), extreme(), extreme(), extreme() },
					.nr_events = 2, .events = { extreme(), extreme() },
				});
				add_wait(&chunk, sketch, (struct sketch_wait){
					.reason = i % SKETCH_REASONS, .woken_ns = extreme(),
				});
			}
			load();
		}
		assert_int_equal(mine(NULL), 500);
		assert_contains(text, "event counts cut to");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(uniform_work_is_one_cluster),
		TEST(quantiles_are_exact),
		TEST(a_spread_of_sizes_is_one_cluster),
		TEST(a_few_strays_are_folded_and_counted),
		TEST(extra_calls_make_a_group),
		TEST(calls_that_cost_nothing_make_none),
		TEST(the_slow_come_apart_whole),
		TEST(a_longer_wait_makes_a_group),
		TEST(longer_computing_makes_a_group),
		TEST(one_percent_is_found_among_100000),
		TEST(two_faults_make_three_groups),
		TEST(sleep_after_the_reply_is_no_latency),
		TEST(parallel_time_is_taken_back),
		TEST(says_since_when),
		TEST(a_shift_too_small_to_divide_is_a_drift),
		TEST(each_condition_narrows),
		TEST(mining_inside_finds_what_was_too_rare),
		TEST(bad_conditions_are_named),
		TEST(odd_names_are_escaped_and_match),
		TEST(limits_are_shown),
		TEST(hostile_values_still_add_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
