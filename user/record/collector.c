// SPDX-License-Identifier: GPL-2.0
/* Decides which facts are read when, and reads those of cgroups and threads. */
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "capture/facts.h"
#include "kmod/export/text.h"
#include "lib/file.h"
#include "lib/hashmap.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/collector.h"
#include "record/live.h"

#define UPDATE_NS	SEC
/* A new cgroup may get its limits after its first task. */
#define EARLY_READS	2
/* The default duty cycle: reading the meters takes at most one part in this many of the time. */
#define DEFAULT_ONE_IN	1000
#define DESCRIPTORS_NS	(10 * MSEC)

struct cgroup {
	const char *key;	/* its path */
	unsigned int reads;
	bool limited;
	__u64 due_ns;
};

struct tier_size {
	const char *key;	/* the name of its meter */
	unsigned int threads;
	__u64 oldest;		/* the lowest tid */
};

struct collector {
	const char *views;
	char *const *command;
	char root[PATH_MAX / 2];	/* of version 2 cgroups; empty if they are not mounted */
	DECLARE_HASHMAP(struct cgroup) cgroups;
	__u64 folded;
	__u64 one_in, meters_due_ns, descriptors_due_ns, schedstat_due_ns;
	bool keeps_schedstat;
	char text[4096];		/* the file read last */
};

struct collector *collector_new(const char *views, char *const *command)
{
	struct collector *collector = must_zalloc(1, sizeof(*collector));
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	collector->views = views;
	collector->command = command;
	collector->one_in = DEFAULT_ONE_IN;
	while (mounts && !collector->root[0] && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			snprintf(collector->root, sizeof(collector->root), "%s", mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return collector;
}

void collector_free(struct collector *collector)
{
	hashmap_free(&collector->cgroups);
	free(collector);
}

void collector_set_duty_cycle(struct collector *collector, __u64 one_in)
{
	collector->one_in = max(one_in, DEFAULT_ONE_IN);
}

void collector_keep_schedstat(struct collector *collector)
{
	collector->keeps_schedstat = true;
}

void collector_add_cgroup(struct collector *collector, const char *path, size_t size)
{
	char part[SKETCH_CGROUP_LEN] = "", *slash;

	memcpy(part, path, strnlen(path, min(size, sizeof(part) - 1)));
	/* An ancestor's limits apply too. The root has none. */
	for (; (slash = strrchr(part, '/')) && slash[1]; *slash = '\0') {
		if (hashmap_find(&collector->cgroups, part))
			return;
		if (!hashmap_get_within(&collector->cgroups, MAX_CGROUPS, part)) {
			collector->folded++;
			return;
		}
	}
}

void collector_prune_cgroups(struct collector *collector)
{
	typeof(collector->cgroups) kept = {};
	struct cgroup *cgroup, *copy;
	char path[PATH_MAX];

	hashmap_for_each(cgroup, &collector->cgroups) {
		snprintf(path, sizeof(path), "%s%s", collector->root, cgroup->key);
		if (access(path, F_OK))
			continue;
		copy = hashmap_get(&kept, cgroup->key);
		cgroup->key = copy->key;
		*copy = *cgroup;
	}
	hashmap_free(&collector->cgroups);
	collector->cgroups = kept;
	collector->folded = 0;
}

static void add_cgroups_below(struct collector *collector, const char *parent)
{
	char path[SKETCH_CGROUP_LEN];

	for (struct folder in = folder_open("%s%s", collector->root, parent); folder_next(&in);) {
		if (in.entry->d_type != DT_DIR)
			continue;
		if (snprintf(path, sizeof(path), "%s/%s", parent, in.entry->d_name) <
		    (int)sizeof(path))
			collector_add_cgroup(collector, path, sizeof(path));
		else
			collector->folded++;
	}
}

/* For use without the module, which would tell the cgroups that are in use. */
static void add_all_cgroups(struct collector *collector)
{
	const struct cgroup *cgroup;

	if (!collector->root[0])
		return;
	add_cgroups_below(collector, "");
	hashmap_for_each(cgroup, &collector->cgroups)
		add_cgroups_below(collector, cgroup->key);
}

static const char *cgroup_file(struct collector *collector, const struct cgroup *cgroup,
			       const char *name)
{
	char path[PATH_MAX];
	ssize_t got = 0;
	int fd;

	snprintf(path, sizeof(path), "%s%s/%s", collector->root, cgroup->key, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		got = read(fd, collector->text, sizeof(collector->text) - 1);
		close(fd);
	}
	collector->text[got > 0 ? got : 0] = '\0';
	return collector->text;
}

/* 0 for "max", and for a missing @label. */
static __u64 number_after(const char *text, const char *label)
{
	text = strstr(text, label);
	return text ? strtoull(text + strlen(label), NULL, 10) : 0;
}

/* Add the number after @label in a cgroup's file, if it has that file. */
static void put_number(struct collector *collector, const struct cgroup *cgroup, const char *name,
		       const char *label, const char *key, FILE *out)
{
	const char *text = cgroup_file(collector, cgroup, name);

	if (*text)
		fprintf(out, " %s=%llu", key, number_after(text, label));
}

static void write_cpu_limit(struct collector *collector, const struct cgroup *cgroup, FILE *out)
{
	const char *text = cgroup_file(collector, cgroup, "cpu.max");

	fprintf(out, " quota_us=%llu period_us=%llu", number_after(text, ""),
		number_after(text, " "));
	text = cgroup_file(collector, cgroup, "cpu.stat");
	if (*text)
		fprintf(out, " periods=%llu throttled=%llu throttled_us=%llu usage_us=%llu",
			number_after(text, "nr_periods "), number_after(text, "nr_throttled "),
			number_after(text, "throttled_usec "), number_after(text, "usage_usec "));
}

static void write_memory_use(struct collector *collector, const struct cgroup *cgroup, FILE *out)
{
	const char *text = cgroup_file(collector, cgroup, "memory.stat");

	if (*text)
		fprintf(out, " refaults=%llu", number_after(text, "workingset_refault_file ") +
			number_after(text, "workingset_refault_anon "));
	text = cgroup_file(collector, cgroup, "memory.events");
	if (*text)
		fprintf(out, " limit_hits=%llu oom_kills=%llu",
			number_after(text, "high ") + number_after(text, "max "),
			number_after(text, "oom_kill "));
	put_number(collector, cgroup, "memory.pressure", "total=", "stalled_us", out);
	put_number(collector, cgroup, "memory.current", "", "used_bytes", out);
}

/* Most services have such a limit, so it is no reason to read a cgroup every second. */
static void write_task_limit(struct collector *collector, const struct cgroup *cgroup, FILE *out)
{
	__u64 limit = number_after(cgroup_file(collector, cgroup, "pids.max"), "");

	if (!limit)
		return;
	meter_begin(out, "pids", cgroup->key);
	fprintf(out, " limit=%llu", limit);
	put_number(collector, cgroup, "pids.current", "", "used", out);
	put_number(collector, cgroup, "pids.events", "max ", "refused", out);
	fputc('\n', out);
}

static void write_cgroup(struct collector *collector, struct cgroup *cgroup, bool last, FILE *out)
{
	__u64 quota = number_after(cgroup_file(collector, cgroup, "cpu.max"), "");
	__u64 most = number_after(cgroup_file(collector, cgroup, "memory.max"), "");
	__u64 high = number_after(cgroup_file(collector, cgroup, "memory.high"), "");
	__u64 weight = number_after(cgroup_file(collector, cgroup, "cpu.weight"), "");
	bool isolated =
		!strcmp(cgroup_file(collector, cgroup, "cpuset.cpus.partition"), "isolated\n");
	bool io_limited = *cgroup_file(collector, cgroup, "io.max");

	if (cgroup->reads++ < EARLY_READS || last)
		write_task_limit(collector, cgroup, out);
	cgroup->due_ns = monotonic_ns() + UPDATE_NS;
	cgroup->limited = quota || most || high || isolated || io_limited;
	/* Even the default weight matters: it shows that the cgroup competes as one. */
	if (!cgroup->limited && !weight)
		return;
	fprintf(out, "cgroup path=%s isolated=%d io_limited=%d now_ns=%llu",
		escape(cgroup->key).text, isolated, io_limited, monotonic_ns());
	if (io_limited)
		put_number(collector, cgroup, "io.pressure", "total=", "io_stalled_us", out);
	if (weight)
		fprintf(out, " weight=%llu", weight);
	if (quota)
		write_cpu_limit(collector, cgroup, out);
	if (most || high) {
		fprintf(out, " memory_bytes=%llu", min(most ?: high, high ?: most));
		write_memory_use(collector, cgroup, out);
	}
	fputc('\n', out);
}

static void write_cpus(const struct collector *collector, FILE *out)
{
	for (struct lines view = lines_open("%s/cpus", collector->views); lines_next(&view);)
		fprintf(out, "cpu now_ns=%llu %s", monotonic_ns(), view.text);
}

/* Idle threads are only counted, since most threads are idle. */
static void write_threads(const struct collector *collector, FILE *out)
{
	char name[METER_NAME_LEN], tier[SKETCH_NAME_LEN], cgroup[SKETCH_CGROUP_LEN];
	DECLARE_HASHMAP(struct tier_size) sizes = {};
	struct tier_size *size;

	for (struct lines view = lines_open("%s/threads", collector->views); lines_next(&view);) {
		if (!strstr(view.text, " reason=empty") && !strstr(view.text, " reason=sleep"))
			fprintf(out, "thread %s", view.text);
		if (strstr(view.text, " kernel=1"))
			continue;
		facts_text(view.text, "tier", tier, sizeof(tier));
		facts_text(view.text, "cgroup", cgroup, sizeof(cgroup));
		tier_meter_name(name, tier, cgroup);
		size = hashmap_get(&sizes, name);
		size->threads++;
		size->oldest = min(size->oldest ?: ~0ULL,
				   strtoull(view.text + strlen("tid="), NULL, 10));
	}
	hashmap_for_each(size, &sizes) {
		if (size->threads < 2)
			continue;
		meter_begin(out, "tier", size->key);
		fprintf(out, " threads=%u oldest=%llu\n", size->threads, size->oldest);
	}
	hashmap_free(&sizes);
}

/* When a reading that began at @began_ns, and has just ended, may be repeated. */
static __u64 next_due(const struct collector *collector, __u64 began_ns)
{
	return began_ns + max(UPDATE_NS, collector->one_in * span(began_ns, monotonic_ns()));
}

static void write_meters_due(struct collector *collector, FILE *out)
{
	__u64 now = monotonic_ns();

	if (now >= collector->descriptors_due_ns) {
		meters_write_descriptors(DESCRIPTORS_NS, out);
		collector->descriptors_due_ns = next_due(collector, now);
		now = monotonic_ns();
	}
	if (now >= collector->meters_due_ns) {
		meters_write("", out);
		collector->meters_due_ns = next_due(collector, now);
	}
}

/*
 * The two ends alone would hide a counter that wrapped twice, and one that was reset and then grew
 * past its first value. So there are readings between them too.
 */
static void write_schedstat(struct collector *collector, enum schedstat_reading reading, FILE *out)
{
	__u64 now = monotonic_ns();

	if (!collector->keeps_schedstat ||
	    (reading == SCHEDSTAT_BETWEEN && now < collector->schedstat_due_ns))
		return;
	collector->keeps_schedstat = schedstat_write("", reading, out);
	collector->schedstat_due_ns = next_due(collector, now);
}

static void write_recorder(const struct collector *collector, FILE *out)
{
	fprintf(out, "recorder pid=%d folded_cgroups=%llu\n", getpid(), collector->folded);
}

static void write_command(char *const *words, FILE *out)
{
	char raw[FACTS_COMMAND_LEN] = "", line[SKE_ESCAPED(sizeof(raw))];

	for (size_t used = 0; *words && used < sizeof(raw); words++)
		used += snprintf(raw + used, sizeof(raw) - used, "%s%s", used ? " " : "", *words);
	ske_escape(line, sizeof(line), raw);
	fprintf(out, "command line=%s\n", line);
}

void collector_begin(struct collector *collector, FILE *out)
{
	write_recorder(collector, out);
	write_cpus(collector, out);
	devices_write(out);
	identity_write(out);
	topology_write(TOPOLOGY_FOLDER, out);
	meters_write_speeds("", out);
	collector->meters_due_ns = 0;
	write_meters_due(collector, out);
	if (collector->command)
		write_command(collector->command, out);
	write_schedstat(collector, SCHEDSTAT_FIRST, out);
}

void collector_update(struct collector *collector, FILE *out)
{
	__u64 now = monotonic_ns();
	struct cgroup *cgroup;

	hashmap_for_each(cgroup, &collector->cgroups)
		if (collector->root[0] && now >= cgroup->due_ns &&
		    (cgroup->limited || cgroup->reads < EARLY_READS))
			write_cgroup(collector, cgroup, false, out);
	write_meters_due(collector, out);
	write_schedstat(collector, SCHEDSTAT_BETWEEN, out);
}

void collector_end(struct collector *collector, FILE *out)
{
	struct cgroup *cgroup;

	write_schedstat(collector, SCHEDSTAT_LAST, out);
	meters_write("", out);
	write_cpus(collector, out);
	write_threads(collector, out);
	hashmap_for_each(cgroup, &collector->cgroups)
		if (collector->root[0])
			write_cgroup(collector, cgroup, true, out);
	write_recorder(collector, out);
}

static void add_facts(struct capture *capture, struct collector *collector,
		      void (*gather)(struct collector *, FILE *))
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = must_have(open_memstream(&text, &size));

	gather(collector, out);
	fclose(out);
	facts_add(&capture->facts, (unsigned char *)text, size, monotonic_ns());
	free(text);
}

struct collector *counters_begin(struct capture *capture)
{
	struct collector *collector = collector_new(LIVE_FOLDER, NULL);
	struct sketch_hello *hello = &capture->hello;
	struct utsname names = {};

	uname(&names);
	snprintf(hello->arch, sizeof(hello->arch), "%.15s", names.machine);
	snprintf(hello->release, sizeof(hello->release), "%s", names.release);
	hello->cpus = sysconf(_SC_NPROCESSORS_ONLN);
	add_all_cgroups(collector);
	add_facts(capture, collector, collector_begin);
	capture->first_ns = monotonic_ns();
	return collector;
}

void counters_update(struct capture *capture, struct collector *collector)
{
	add_facts(capture, collector, collector_update);
}

void counters_end(struct capture *capture, struct collector *collector)
{
	capture->last_ns = monotonic_ns();
	add_facts(capture, collector, collector_end);
	capture->state = CAPTURE_WHOLE;
	collector_free(collector);
}

static void count_all_descriptors(struct collector *collector, FILE *out)
{
	meters_write_descriptors(SEC, out);
}

void counters_add_all_descriptors(struct capture *capture)
{
	add_facts(capture, NULL, count_all_descriptors);
}
