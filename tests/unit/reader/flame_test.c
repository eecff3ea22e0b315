// SPDX-License-Identifier: GPL-2.0
/* Stacks, from the recorder's tables to a merged tree, with times that are known exactly. */
#include <stdio.h>

#include "flame/flame.h"
#include "why/detector.h"
#include "model/profile.h"
#include "record/stacks.h"

#include "common.h"

#define FUTEX	0x1000

static struct interner interner;
static struct profile *profile;

static void flush_symbols(void)
{
	static struct chunk names = { .now_ns = T0 };

	assert_int_equal(interner_flush(&interner, capture_sink(capture), &names, &error), 0);
}

static int start_flame(void **state)
{
	start_test(state);
	interner = (struct interner){};
	profile = profile_new(observe((struct focus){ .cgroup = "/" }));
	flush_symbols();
	return 0;
}

static int end_flame(void **state)
{
	profile_free(profile);
	interner_free(&interner);
	return end_test(state);
}

/* Outermost first. A "c:" marks the C library, and a "[" a gap. */
static __u32 stack_of(const char *frames)
{
	char *copy = strdup(frames), *name;
	__u32 names[STACK_MAX_DEPTH], stack;
	unsigned int count = 0;

	for (bool more = true; more; *name = '\0') {
		const char *text;

		name = strrchr(copy, ' ') ?: copy;
		more = name != copy;
		text = name + more;
		names[count++] = text[1] == ':' ? intern_name(&interner, SYMBOL_RUNTIME, text + 2) :
			intern_name(&interner, text[0] == '[' ? SYMBOL_GAP : SYMBOL_USER, text);
	}
	stack = intern_stack(&interner, names, count);
	flush_symbols();
	free(copy);
	return stack;
}

static void mark_stack(enum sketch_stack_kind kind, int tier, __u64 ms, __u64 value, __u32 stack)
{
	model->visitor.event(model, &(struct event){
		.time_ns = T0 + ms * MSEC + USEC, .tid = TID(tier), .type = SKETCH_EV_STACK,
		.args = { kind, value, tier, TID(tier) }, .data = &stack, .size = sizeof(stack),
	});
}

static void mark(enum sketch_stack_kind kind, int tier, __u64 ms, __u64 value, const char *frames)
{
	mark_stack(kind, tier, ms, value, stack_of(frames));
}

static void wait_for_holder(__u64 from_ms, __u64 until_ms)
{
	add_wait(&chunk, NULL, (struct sketch_wait){
		.tid = TID(APP), .tgid = TID(APP), .tier = APP,
		.waker_tid = TID(HOLDER), .waker_tier = HOLDER,
		.kind = SKETCH_KIND_FUTEX, .object = FUTEX, .reason = SKETCH_WHY_LOCK,
		.start_ns = T0 + from_ms * MSEC, .woken_ns = T0 + until_ms * MSEC,
		.ran_ns = T0 + until_ms * MSEC + 10 * USEC,
	});
}

static void finish(void)
{
	load();
	capture->first_ns = T0;
	capture->last_ns = T0 + 100 * MSEC + USEC;
	model_finish(model);
	assert_true(profile_finish(profile));
}

static struct flame_missing assert_folded(enum flame_kind kind, const char *expected)
{
	struct flame flame = flame_of(profile, (struct flame_query){ .kind = kind });
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);

	print_flame_folded(out, &(struct flame_view){ capture, &flame, NULL });
	fclose(out);
	assert_string_equal(text, expected);
	free(text);
	flame_free(&flame);
	return flame.missing;
}

static void a_lost_stack_is_not_taken_from_the_wait_before(void **state)
{
	mark(SKETCH_STACK_BLOCK, APP, 10, 0, "main first");
	wait_for_holder(10, 20);
	wait_for_holder(30, 35);
	mark(SKETCH_STACK_SAMPLE, APP, 40, MSEC, "main");
	finish();
	assert_int_equal(assert_folded(FLAME_OFF_CPU, "app;[no stack] 5000000\n"
						      "app;main;first 10000000\n").stackless_ns, 5 * MSEC);
}

static void a_wait_older_than_the_stacks_is_counted_apart(void **state)
{
	wait_for_holder(1, 20);
	mark(SKETCH_STACK_SAMPLE, APP, 21, MSEC, "main");
	finish();
	assert_int_equal(assert_folded(FLAME_OFF_CPU, "").outside_ns, 19 * MSEC);
}

static void only_a_wait_that_nothing_ended_is_open(void **state)
{
	mark(SKETCH_STACK_BLOCK, APP, 60, 0, "main stuck");
	mark(SKETCH_STACK_BLOCK, DB, 10, 0, "main woken");
	mark(SKETCH_STACK_WAKE, HOLDER, 20, TID(DB), "main wake");
	finish();
	assert_folded(FLAME_WAKERS, "app;main;stuck;[still waiting] 40000000\n");
}

static void a_bystander_is_no_waker(void **state)
{
	mark(SKETCH_STACK_BLOCK, APP, 10, 0, "main take");
	mark(SKETCH_STACK_WAKE, HOLDER, 20, TID(APP), "main give");
	wait_for_holder(10, 20);
	mark(SKETCH_STACK_BLOCK, APP, 30, 0, "main take");
	mark(SKETCH_STACK_WAKE, SPINNER, 35, TID(APP), "main spin");
	wait_for_holder(30, 35);
	finish();
	assert_folded(FLAME_WAKERS, "app;main;take;[woken by holder];[no stack] 5000000\n"
				    "app;main;take;[woken by holder];give;main 10000000\n");
}

static void a_sketch_ends_for_its_client_at_the_answer(void **state)
{
	struct sketch_sketch *sketch = add_sketch(&chunk, (struct sketch_sketch){
		.id = 1, .start_ns = T0, .latency_ns = 10 * MSEC, .nr_stages = 1,
		.stages[0].tier = CLIENT,
	});

	add_slice(&chunk, sketch, (struct sketch_slice){
		.id = 1, .tid = TID(CLIENT), .tier = CLIENT, .start_ns = T0, .end_ns = T0 + 20 * MSEC,
	});
	mark(SKETCH_STACK_SAMPLE, CLIENT, 5, MSEC, "main ask");
	mark(SKETCH_STACK_SAMPLE, CLIENT, 15, MSEC, "main afterwards");
	finish();
	assert_int_equal(profile->samples[0].sketch, 1);
	assert_int_equal(profile->samples[1].sketch, 0);
}

static void recursion_counts_once(void **state)
{
	const struct flame_function *first;
	union flame_functions functions;
	struct flame flame;

	mark(SKETCH_STACK_SAMPLE, APP, 1, 3 * MSEC, "main walk visit walk c:memcpy");
	mark(SKETCH_STACK_SAMPLE, APP, 2, MSEC, "main");
	finish();
	flame = flame_of(profile, (struct flame_query){});
	functions = flame_functions(&flame);
	first = functions.entries[0];
	assert_string_equal(first->name, "walk");
	assert_int_equal(first->ns, 3 * MSEC);
	assert_int_equal(first->own_ns, 3 * MSEC);
	hashmap_free(&functions);
	flame_free(&flame);
}

static void a_lock_is_not_blamed_on_its_own_code_or_across_a_gap(void **state)
{
	struct lock_sites sites;

	mark(SKETCH_STACK_BLOCK, APP, 10, 0, "main take _ZNSt5mutex4lockEv c:pthread_mutex_lock");
	mark(SKETCH_STACK_WAKE, HOLDER, 20, TID(APP), "main [gap] c:pthread_mutex_unlock");
	wait_for_holder(10, 20);
	finish();
	sites = lock_sites_of(profile, &(struct lock_query){ .futex = FUTEX, .kind = SKETCH_KIND_FUTEX });
	assert_string_equal(sites.waits.function, "take");
	assert_string_equal(sites.waits.caller, "main");
	assert_null(sites.releases.function);
}

static void demangled_lock_code_is_passed_and_a_runtime_is_told_its_flag(void **state)
{
	__u32 names[] = {
		intern_name(&interner, SYMBOL_USER, "std::unique_lock<std::mutex>::lock"),
		intern_name(&interner, SYMBOL_UNNAMED, UNNAMED_NODE),
	};
	__u32 stack = intern_stack(&interner, names, ARRAY_SIZE(names));
	struct finding finding = {};
	struct lock_sites sites;

	flush_symbols();
	mark_stack(SKETCH_STACK_BLOCK, APP, 10, 0, stack);
	wait_for_holder(10, 20);
	finish();
	sites = lock_sites_of(profile, &(struct lock_query){ .futex = FUTEX });
	describe_site(&finding, "waited for", &sites.waits, sites.ns);
	assert_contains(finding.evidence, "waited for in unnamed code of [node-jit]");
	assert_contains(finding.evidence, "--perf-basic-prof");
	free(finding.evidence);
}

static void python_is_blamed_by_its_own_functions(void **state)
{
	struct lock_sites sites;

	mark(SKETCH_STACK_SAMPLE, APP, 10, MSEC, "main py::outer eval py::hot eval _PyLong_New");
	finish();
	sites = work_sites_of(profile, profile->samples[0].tier, false);
	assert_string_equal(sites.waits.function, "py::hot");
	assert_string_equal(sites.waits.caller, "py::outer");
}

/* Whatever is never renamed is drawn as one frame. */
static void a_name_that_comes_late_replaces_the_provisional_one(void **state)
{
	__u32 names[4];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		__u32 stack;

		names[i] = intern_provisional(&interner, UNNAMED_JAVA);
		stack = intern_stack(&interner, &names[i], 1);
		flush_symbols();
		mark_stack(SKETCH_STACK_SAMPLE, APP, 10 + i, 1, stack);
	}
	intern_rename(&interner, names[0], intern_name(&interner, SYMBOL_USER, "Stubs; 1"));
	intern_rename(&interner, names[2], intern_name(&interner, SYMBOL_USER, "Stubs; 1"));
	flush_symbols();
	finish();
	assert_int_equal(assert_folded(FLAME_ON_CPU, "app;Stubs\\x3b\\x201 2\napp;[java-jit] 2\n")
				 .unnamed_ns, 2);
}

static void renames_of_no_name_are_refused(void **state)
{
	static const struct rename bad[] = { { 0, 1 }, { 1, 2 }, { 2, 1 } };

	stack_of("main");
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		memcpy(chunk.data, &bad[i], sizeof(*bad));
		chunk.size = sizeof(*bad);
		assert_false(symbols_rename(&capture->symbols, &chunk));
	}
}

static void tables_larger_than_a_chunk_arrive_whole(void **state)
{
	__u32 names[STACK_MAX_DEPTH], stack = NO_STACK;
	char text[32];

	for (int i = 0; i < 40000; i++) {
		snprintf(text, sizeof(text), "function_%d", i);
		names[0] = intern_name(&interner, SYMBOL_USER, text);
		names[1] = 1;
		stack = intern_stack(&interner, names, 2);
	}
	flush_symbols();
	assert_int_not_equal(capture->state, CAPTURE_DAMAGED);
	assert_int_equal(stack_names(&capture->symbols, stack, names), 2);
	assert_string_equal(capture->symbols.names[names[0]].text, "function_39999");
	assert_string_equal(capture->symbols.names[names[1]].text, "function_0");
}

static bool accepts(__u32 nr_nodes, const void *data, size_t size)
{
	struct symbols_header header = { .nr_nodes = nr_nodes };
	struct symbols symbols = {};
	bool sound;

	memcpy(mempcpy(chunk.data, &header, sizeof(header)), data, size);
	chunk.size = sizeof(header) + size;
	sound = symbols_add(&symbols, &chunk);
	symbols_free(&symbols);
	return sound;
}

static void malformed_symbols_are_refused(void **state)
{
	struct stack_node chain[STACK_MAX_DEPTH + 1];

	for (size_t i = 0; i < ARRAY_SIZE(chain); i++)
		chain[i] = (struct stack_node){ i, 0 };
	assert_true(accepts(STACK_MAX_DEPTH, chain, sizeof(chain) - sizeof(*chain)));
	assert_false(accepts(STACK_MAX_DEPTH + 1, chain, sizeof(chain)));
	assert_false(accepts(2, chain, sizeof(*chain)));
	assert_false(accepts(1, &(struct stack_node){ 1, 0 }, sizeof(*chain)));
	assert_false(accepts(1, &(struct stack_node){ 0, 1 }, sizeof(*chain)));
	assert_false(accepts(0, "\0unended", 8));
	assert_false(accepts(0, "\0", 2));
}

#define FLAME_TEST(name)	cmocka_unit_test_setup_teardown(name, start_flame, end_flame)

int main(void)
{
	const struct CMUnitTest tests[] = {
		FLAME_TEST(a_lost_stack_is_not_taken_from_the_wait_before),
		FLAME_TEST(a_wait_older_than_the_stacks_is_counted_apart),
		FLAME_TEST(only_a_wait_that_nothing_ended_is_open),
		FLAME_TEST(a_bystander_is_no_waker),
		FLAME_TEST(a_sketch_ends_for_its_client_at_the_answer),
		FLAME_TEST(recursion_counts_once),
		FLAME_TEST(a_lock_is_not_blamed_on_its_own_code_or_across_a_gap),
		FLAME_TEST(demangled_lock_code_is_passed_and_a_runtime_is_told_its_flag),
		FLAME_TEST(python_is_blamed_by_its_own_functions),
		FLAME_TEST(a_name_that_comes_late_replaces_the_provisional_one),
		FLAME_TEST(renames_of_no_name_are_refused),
		FLAME_TEST(tables_larger_than_a_chunk_arrive_whole),
		FLAME_TEST(malformed_symbols_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
