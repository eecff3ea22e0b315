// SPDX-License-Identifier: GPL-2.0
/* Incidents on the guest's blank disk, which they overwrite. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "scene.h"

#define DISK		"vda"
#define PAGE		4096L
#define MIB		(1L << 20)
#define LIGHT_GAP	(150 * MS)

static pthread_mutex_t journal_mutex = PTHREAD_MUTEX_INITIALIZER;
static const char *writer_name;
static int nr_writers, journal;
static long working_set;

static int open_disk(int flags)
{
	int fd = open("/dev/" DISK, flags);

	if (fd < 0)
		err(1, "/dev/" DISK);
	return fd;
}

static void commit(struct scene *scene, int index)
{
	static const char record[PAGE] __attribute__((aligned(PAGE)));

	for (;; scene->operations++) {
		long start;

		if (scene->variant == CONTROL)
			await_tick(nr_writers * LIGHT_GAP, index * LIGHT_GAP);
		else
			nap(2 * MS);
		start = now_ns();
		pthread_mutex_lock(&journal_mutex);
		scene->waited_ns += now_ns() - start;
		if (pwrite(journal, record, PAGE, index * PAGE) != PAGE || fsync(journal))
			err(1, "cannot write to " DISK);
		pthread_mutex_unlock(&journal_mutex);
	}
}

/* Direct, because io.max sees buffered writes only with the memory controller's help. */
static void run_writers(struct scene *scene, int index)
{
	journal = open_disk(O_WRONLY | O_DIRECT);
	for (int i = 0; i < nr_writers; i++)
		start_thread(scene, writer_name, i, commit);
}

static void stage_disk(struct scene *scene)
{
	long iops = draw(40, 80);
	char device[TEXT_SIZE / 2];
	struct stat disk;

	if (stat("/dev/" DISK, &disk))
		err(1, "/dev/" DISK);
	snprintf(device, sizeof(device), "%u:%u", major(disk.st_rdev), minor(disk.st_rdev));
	writer_name = draw_name();
	nr_writers = draw(4, 8);
	enable_controller("io");
	if (scene->variant == FAULT)
		set_cgroup(scene->home, "io.max", "%s wiops=%ld", device, iops);
	expect(scene, "disk", DISK);
	EXPECT(scene, object, "dev:%s", device);
	EXPECT(scene, evidence[0], "%p", (void *)&journal_mutex);
	EXPECT(scene, evidence[1], "%s", writer_name);
	spawn(scene, scene->home, draw_name(), NO_INDEX, run_writers);
}

static void look_up(struct scene *scene, int index)
{
	char *data = mmap(NULL, working_set, PROT_READ, MAP_SHARED, open_disk(O_RDONLY), 0);
	const volatile char *pages = data;

	if (data == MAP_FAILED)
		err(1, "mmap");
	/* After this pass, a page can be missing only because it was evicted. */
	for (long at = 0; at < working_set; at += PAGE)
		(void)pages[at];
	madvise(data, working_set, MADV_RANDOM);
	for (;; scene->operations++) {
		for (int i = 0; i < 16; i++)
			(void)pages[draw(0, working_set - 1)];
		if (scene->variant == CONTROL)
			nap(10 * MS);
	}
}

static void stage_memory(struct scene *scene)
{
	const char *name = draw_name();

	working_set = draw(16, 24) * MIB;
	enable_controller("memory");
	if (scene->variant == FAULT)
		set_cgroup(scene->home, "memory.max", "%ld", working_set / 4);
	expect(scene, "memory", name);
	spawn(scene, scene->home, name, NO_INDEX, look_up);
}

const struct incident storage_incidents[] = {
	{ "disk", stage_disk, 0.05, { { &io_stalls, 0.15 }, { &logged_waits, 1.5 } } },
	{ "memory", stage_memory, 1, { { &refaults, 100 } } },
	{}
};
