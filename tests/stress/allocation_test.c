// SPDX-License-Identifier: GPL-2.0
/* Fail each allocation of a load in turn. leak_test finds what the error paths forget. */
#include <glob.h>

#include "lib/stress.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 800

#define FAILSLAB	"/sys/kernel/debug/failslab"
#define FAIL_PAGE	"/sys/kernel/debug/fail_page_alloc"
#define FAIL_COPY	"/sys/kernel/debug/fail_usercopy"

/* Small tables make the same calls as large ones, but repeat fewer inside vmalloc. */
#define PARAMETERS	SMALLEST_TABLES " stitchers=2"
/* The number of allocations varies a little from one load to the next. */
#define MARGIN		10

/*
 * Every table, file, thread and probe needs a slab object, so failing those fails them all.
 * Failed pages and kmemleak's own objects would add many loads, which the kernel rescues.
 */
static void choose_victims(void)
{
	bool chosen = false;
	glob_t caches = {};

	glob("/sys/kernel/slab/*/failslab", 0, NULL, &caches);
	for (size_t i = 0; i < caches.gl_pathc; i++)
		if (!strstr(caches.gl_pathv[i], "kmemleak"))
			chosen |= !try_write_file(caches.gl_pathv[i], "1");
	globfree(&caches);
	write_file(FAILSLAB "/cache-filter", "%d", chosen);
	/* By default, allocations that may sleep are spared, and each failure prints a stack. */
	write_file(FAILSLAB "/ignore-gfp-wait", "N");
	write_file(FAILSLAB "/verbose", "0");
	try_write_file(FAIL_PAGE "/verbose", "0");
	try_write_file(FAIL_COPY "/verbose", "0");
}

static char *image;
static size_t image_size;

/* Returns 0 or a negative errno. Sets @short_by if the load had fewer than @nth allocations. */
static int load_failing(int nth, const char *parameters, int *short_by)
{
	int fd = MUST(open("/proc/thread-self/fail-nth", O_RDWR));
	char text[16] = "";
	int err;

	MUST(write(fd, text, snprintf(text, sizeof(text), "%d", nth)));
	err = syscall(SYS_init_module, image, image_size, parameters) ? -errno : 0;
	/* Asking may be what fails, if the load stopped just short. */
	*short_by = pread(fd, text, sizeof(text) - 1, 0) > 0 ? atoi(text) : 1;
	while (write(fd, "0", 1) < 0)
		;
	close(fd);
	return err;
}

/* Those that the kernel makes before the module has any say, which refuses this load at once. */
static int allocations_of_loader(void)
{
	int short_by, plenty = 1000000;

	if (load_failing(plenty, "without=everything", &short_by) != -EINVAL)
		die("the module took a bad parameter");
	return plenty - short_by;
}

TEST(each_allocation_fails_cleanly)
{
	int first, nth, refused = 0, unreached = 0;

	if (access(FAILSLAB, F_OK))
		SKIP(return, "this kernel has no fault injection");
	module_load(PARAMETERS);
	module_unload();
	image = read_file(getenv("SKETCH_KO"), &image_size);
	choose_victims();
	first = allocations_of_loader() - MARGIN;

	for (nth = first; unreached < 3; nth++) {
		int short_by, err = load_failing(nth, PARAMETERS, &short_by);

		unreached = short_by ? unreached + 1 : 0;
		if (err) {
			/* Copies from user space are made to fail too. */
			ASSERT_TRUE(err == -ENOMEM || err == -EFAULT)
				TH_LOG("allocation %d: %s", nth, strerror(-err));
			ASSERT_NE(0, access(PROC_DIR, F_OK));
			ASSERT_NE(0, access(DEBUG_DIR, F_OK));
			refused++;
			continue;
		}
		/* The kernel found another way, so the module must be whole. */
		for (const char *const *path = module_files; *path; path++)
			if (access(*path, F_OK) && !strstr(*path, DEBUG_DIR))
				die("allocation %d: loaded without %s", nth, *path);
		ASSERT_LT(0, stats_number("events"));
		module_unload();
	}
	note("allocations %d to %d failed; %d loads were refused", first, nth, refused);
	EXPECT_LT(0, refused);
	check_gone();
	module_load("");
	check_health_and_unload();
}

static bool state_is(const char *state)
{
	return view_find(view_read("control"), "state=%s", state);
}

/* The first allocation of the governor's is for a probe, as it resumes. */
TEST(a_resumption_that_fails_is_tried_again)
{
	char path[64], *left;
	int governor;

	if (access(FAILSLAB, F_OK))
		SKIP(return, "this kernel has no fault injection");
	module_load("pause_ms=3000");
	governor = find_thread("sketchd/budget");
	choose_victims();
	control("budget=0.01");
	while (!state_is("paused"))
		sleep_ns(50 * MSEC);
	snprintf(path, sizeof(path), "/proc/%d/fail-nth", governor);
	write_file(path, "1");
	/* A lease, since a write to the control file would resume by itself. */
	dprintf(MUST(open(PROC_DIR "/lease", O_WRONLY)), "budget=100");
	while (state_is("paused"))
		sleep_ns(50 * MSEC);
	left = read_file(path, NULL);
	EXPECT_EQ(0, atoi(left));
	EXPECT_TRUE(state_is("running"));
}

TEST_HARNESS_MAIN
