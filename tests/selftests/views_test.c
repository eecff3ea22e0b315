// SPDX-License-Identifier: GPL-2.0
/* The files: where they are, and that no task's name can break them or a terminal. */
#include <fcntl.h>
#include <locale.h>
#include <wchar.h>

#include "lib/cgroup.h"
#include "lib/harness.h"
#include "lib/trips.h"

#define ODD_CGROUP "/a b=\033[2J\xff"

static const struct {
	const char *name;
	const char *key;	/* one that no other view has */
} views[] = {
	{ "sketches", "p99_ns" }, { "tiers", "true_ns" }, { "vectors", "event" },
	{ "edges", "wakee" }, { "threads", "age_ns" }, { "cpus", "busy_ns" },
	{ "queues", "quota_ns" }, { "stats", "elapsed_ns" },
};

static const char * const odd_names[] = {
	"a b=c>d",
	"\033[2J\033]0;x\a",
	"two\nlines\r\t",
	"back\\x41\\",
	"\xff\xfe\xc0\xaf\xed\xa0\x80\xc3",	/* not UTF-8 */
	"\xc2\x9b?25l\x9b\x7f",			/* C1 controls */
	"\xe2\x80\xaeRTL\xe2\x81\xa6",		/* bidirectional controls */
	"\u6f22\u5b57\u6f22\u5b57\u6f22",	/* two columns each */
	"\1\2\3\4\5\6\16\17\20\21\22\23\24\25\26",
	"%s%n%p",
	"-3",
	"",
};

#define PAIRS (ARRAY_SIZE(odd_names) / 2)

static bool is_bidi_control(wchar_t c)
{
	return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

struct extent {
	int lines, columns;
};

/* Fails on anything that a terminal would do more with than show. */
static struct extent measure(const char *name)
{
	struct extent extent = {};
	char path[64], *text;
	int column = 0;
	size_t size;

	sprintf(path, PROC_DIR "/%s", name);
	text = read_file(path, &size);
	for (size_t at = 0; at < size;) {
		wchar_t c;
		int length = mbtowc(&c, text + at, size - at);

		if (length <= 0 || (c != '\n' && wcwidth(c) < 0) || is_bidi_control(c))
			die("%s has the byte %#x in line %d", name, text[at] & 0xff,
			    extent.lines + 1);
		at += length;
		extent.lines += c == '\n';
		column = c == '\n' ? 0 : column + wcwidth(c);
		if (column > extent.columns)
			extent.columns = column;
	}
	free(text);
	return extent;
}

static void expect_harmless(struct __test_metadata *_metadata)
{
	struct extent summary = measure("summary");

	EXPECT_LE(summary.lines, 60);
	EXPECT_LE(summary.columns, 100);
	for (int i = 0; i < ARRAY_SIZE(views); i++) {
		EXPECT_GT(measure(views[i].name).lines, 0);
		view_free(view_read(views[i].name));
	}
}

TEST(odd_names_are_escaped)
{
	static struct trips pairs[PAIRS];
	struct view *threads;

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	cgroup_enter(ODD_CGROUP, getpid());
	module_reset();
	for (int i = 0; i < PAIRS; i++) {
		pairs[i].count = 50;
		pairs[i].names[CLIENT] = odd_names[2 * i];
		pairs[i].names[SERVER] = odd_names[2 * i + 1];
		trips_create(&pairs[i]);
		trips_release(&pairs[i]);
		trips_await(&pairs[i]);
	}
	expect_harmless(_metadata);

	threads = view_read("threads");
	for (int i = 0; i < ARRAY_SIZE(odd_names); i++) {
		pid_t tid = pairs[i / 2].sides[i % 2].task->tid;
		const struct record *thread = view_get(threads, "tid=%d", tid);

		EXPECT_EQ(0, strcmp(odd_names[i], record_text(thread, "comm")))
			view_print(threads, "tid=%d", tid);
		EXPECT_EQ(0, strcmp(ODD_CGROUP, record_text(thread, "cgroup")));
	}
	for (int i = 0; i < PAIRS; i++)
		trips_join(&pairs[i]);
	EXPECT_NE(NULL, strstr(view_read("sketches")->text, "path=a\\x20b\\x3dc\\x3ed>\\x1b[2J"));

	control("comm=\\x1b[2J\\x20\\xff cgroup=/a\\x20b\\x3d\\x1b[2J\\xff");
	measure("control");
	view_get(view_read("control"), "comm=\\x1b[2J\\x20\\xff");
	cgroup_enter("/", getpid());
	cgroup_remove(ODD_CGROUP);
}

static void serve_slowly(void)
{
	sleep_ns(10 * MSEC);
}

TEST(summary_of_a_crowd)
{
	struct trips pairs[24] = {};
	char names[ARRAY_SIZE(pairs)][SIDES][16];

	ASSERT_NE(NULL, setlocale(LC_CTYPE, "C.UTF-8"));
	module_reset();
	for (int i = 0; i < ARRAY_SIZE(pairs); i++) {
		for (int side = 0; side < SIDES; side++) {
			sprintf(names[i][side], "thelongestone%c%c", 'A' + side, 'a' + i);
			pairs[i].names[side] = names[i][side];
		}
		pairs[i].count = 20;
		pairs[i].serve = serve_slowly;
		pairs[i].by_futex = i % 2;
		trips_run(&pairs[i]);
	}
	expect_harmless(_metadata);
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "thelongestone"));
}

TEST(debugfs_and_procfs_agree)
{
	struct trips trips = { .count = 100 };
	char path[64];

	module_reset();
	trips_run(&trips);
	control("stop");
	for (int i = 0; i < ARRAY_SIZE(views); i++) {
		struct view *proc = view_read(views[i].name), *debug;

		sprintf(path, DEBUG_DIR "/%s", views[i].name);
		debug = view_read(path);
		EXPECT_NE(NULL, strstr(proc->text, views[i].key));
		EXPECT_NE(NULL, strstr(debug->text, views[i].key));
		/* Only the live threads can change while tracing is stopped. */
		if (strcmp(views[i].name, "threads"))
			EXPECT_STREQ(proc->text, debug->text);
	}
	EXPECT_NE(NULL, strstr(read_file(PROC_DIR "/summary", NULL), "client"));
	EXPECT_NE(NULL, strstr(read_file(DEBUG_DIR "/summary", NULL), "client"));
}

TEST(four_stream_readers)
{
	int readers[4];

	for (int i = 0; i < ARRAY_SIZE(readers); i++)
		readers[i] = MUST(open(PROC_DIR "/stream", O_RDONLY));
	ASSERT_EQ(-1, open(PROC_DIR "/stream", O_RDONLY));
	EXPECT_EQ(EBUSY, errno);
	close(readers[1]);
	EXPECT_LE(0, open(PROC_DIR "/stream", O_RDONLY));
}

MODULE_TEST_MAIN
