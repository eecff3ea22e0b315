// SPDX-License-Identifier: GPL-2.0
/* Decides which facts are read when, and reads those of cgroups and threads. */
#include <dirent.h>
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
#include "lib/map.h"
#include "lib/util.h"
#include "record/collector.h"
#include "record/live.h"

#define UPDATE_NS	SEC
/* A new cgroup may get its limits after its first task. */
#define EARLY_READS	2
/* Meters are read so seldom that they take one part in this many of the time. */
#define METERS_THRIFT	1000
#define DESCRIPTORS_NS	(10 * MSEC)

struct watched {
	struct key key;
	char path[SKETCH_CGROUP_LEN];
	unsigned int reads;
	bool limited;
	__u64 due_ns;
};

struct headcount {
	struct key key;
	char name[METER_NAME_LEN];
	unsigned int threads;
};

struct survey {
	const char *views;
	char *const *command;
	char root[PATH_MAX / 2];	/* of version 2 cgroups; empty if they are not mounted */
	struct map cgroups;
	__u64 folded;
	__u64 thrift, meters_due_ns, descriptors_due_ns;
	char text[4096];		/* the file read last */
};

struct survey *survey_new(const char *views, char *const *command)
{
	struct survey *survey = must_zalloc(1, sizeof(*survey));
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	survey->views = views;
	survey->command = command;
	survey->thrift = METERS_THRIFT;
	while (mounts && !survey->root[0] && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2"))
			snprintf(survey->root, sizeof(survey->root), "%s", mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return survey;
}

void survey_free(struct survey *survey)
{
	map_free(&survey->cgroups);
	free(survey);
}

void survey_set_thrift(struct survey *survey, __u64 parts)
{
	survey->thrift = max(parts, METERS_THRIFT);
}

void survey_add_cgroup(struct survey *survey, const char *path, size_t size)
{
	char part[SKETCH_CGROUP_LEN] = "", *slash;
	struct watched *watched;

	memcpy(part, path, strnlen(path, min(size, sizeof(part) - 1)));
	/* A limit above it binds it too. The root has none. */
	for (; (slash = strrchr(part, '/')) && slash[1]; *slash = '\0') {
		if (map_find(&survey->cgroups, text_key(part)))
			return;
		if (survey->cgroups.count == SURVEY_MAX_CGROUPS) {
			survey->folded++;
			return;
		}
		watched = map_get(&survey->cgroups, text_key(part), sizeof(*watched));
		memcpy(watched->path, part, sizeof(part));
	}
}

void survey_forget_gone(struct survey *survey)
{
	const struct watched *cgroup;
	struct map kept = {};
	char path[PATH_MAX];

	map_for_each(cgroup, &survey->cgroups) {
		snprintf(path, sizeof(path), "%s%s", survey->root, cgroup->path);
		if (!access(path, F_OK))
			memcpy(map_get(&kept, cgroup->key, sizeof(*cgroup)), cgroup, sizeof(*cgroup));
	}
	map_free(&survey->cgroups);
	survey->cgroups = kept;
	survey->folded = 0;
}

static void add_cgroups_below(struct survey *survey, const char *parent)
{
	char folder[PATH_MAX], path[SKETCH_CGROUP_LEN];
	const struct dirent *entry;
	DIR *entries;

	snprintf(folder, sizeof(folder), "%s%s", survey->root, parent);
	entries = opendir(folder);
	if (!entries)
		return;
	while ((entry = readdir(entries))) {
		if (entry->d_type != DT_DIR || !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, ".."))
			continue;
		if (snprintf(path, sizeof(path), "%s/%s", parent, entry->d_name) < (int)sizeof(path))
			survey_add_cgroup(survey, path, sizeof(path));
		else
			survey->folded++;
	}
	closedir(entries);
}

void survey_add_all_cgroups(struct survey *survey)
{
	const struct watched *cgroup;

	if (!survey->root[0])
		return;
	add_cgroups_below(survey, "");
	map_for_each(cgroup, &survey->cgroups)
		add_cgroups_below(survey, cgroup->path);
}

static const char *cgroup_file(struct survey *survey, const struct watched *cgroup, const char *name)
{
	char path[PATH_MAX];
	ssize_t got = 0;
	int fd;

	snprintf(path, sizeof(path), "%s%s/%s", survey->root, cgroup->path, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		got = read(fd, survey->text, sizeof(survey->text) - 1);
		close(fd);
	}
	survey->text[got > 0 ? got : 0] = '\0';
	return survey->text;
}

/* 0 for "max", and for a missing @label. */
static __u64 number_after(const char *text, const char *label)
{
	text = strstr(text, label);
	return text ? strtoull(text + strlen(label), NULL, 10) : 0;
}

/* Add the number after @label in a cgroup's file, if it has that file. */
static void put_number(struct survey *survey, const struct watched *cgroup, const char *name,
		       const char *label, const char *key, FILE *out)
{
	const char *text = cgroup_file(survey, cgroup, name);

	if (*text)
		fprintf(out, " %s=%llu", key, number_after(text, label));
}

static void write_cpu_limit(struct survey *survey, const struct watched *cgroup, FILE *out)
{
	const char *text = cgroup_file(survey, cgroup, "cpu.max");

	fprintf(out, " quota_us=%llu period_us=%llu", number_after(text, ""), number_after(text, " "));
	text = cgroup_file(survey, cgroup, "cpu.stat");
	if (*text)
		fprintf(out, " periods=%llu throttled=%llu throttled_us=%llu usage_us=%llu",
			number_after(text, "nr_periods "), number_after(text, "nr_throttled "),
			number_after(text, "throttled_usec "), number_after(text, "usage_usec "));
}

static void write_memory_use(struct survey *survey, const struct watched *cgroup, FILE *out)
{
	const char *text = cgroup_file(survey, cgroup, "memory.stat");

	if (*text)
		fprintf(out, " refaults=%llu", number_after(text, "workingset_refault_file ") +
			number_after(text, "workingset_refault_anon "));
	text = cgroup_file(survey, cgroup, "memory.events");
	if (*text)
		fprintf(out, " limit_hits=%llu oom_kills=%llu",
			number_after(text, "high ") + number_after(text, "max "),
			number_after(text, "oom_kill "));
	put_number(survey, cgroup, "memory.pressure", "total=", "stalled_us", out);
	put_number(survey, cgroup, "memory.current", "", "used_bytes", out);
}

/* Most services have such a limit, so it is no reason to read a cgroup every second. */
static void write_task_limit(struct survey *survey, const struct watched *cgroup, FILE *out)
{
	__u64 limit = number_after(cgroup_file(survey, cgroup, "pids.max"), "");

	if (!limit)
		return;
	meter_begin(out, "pids", cgroup->path);
	fprintf(out, " limit=%llu", limit);
	put_number(survey, cgroup, "pids.current", "", "used", out);
	put_number(survey, cgroup, "pids.events", "max ", "refused", out);
	fputc('\n', out);
}

static void write_cgroup(struct survey *survey, struct watched *cgroup, bool last, FILE *out)
{
	__u64 quota = number_after(cgroup_file(survey, cgroup, "cpu.max"), "");
	__u64 most = number_after(cgroup_file(survey, cgroup, "memory.max"), "");
	__u64 high = number_after(cgroup_file(survey, cgroup, "memory.high"), "");
	__u64 weight = number_after(cgroup_file(survey, cgroup, "cpu.weight"), "");
	bool isolated = !strcmp(cgroup_file(survey, cgroup, "cpuset.cpus.partition"), "isolated\n");
	bool io_limited = *cgroup_file(survey, cgroup, "io.max");
	char path[SKE_ESCAPED(SKETCH_CGROUP_LEN)];

	if (cgroup->reads++ < EARLY_READS || last)
		write_task_limit(survey, cgroup, out);
	cgroup->due_ns = monotonic_ns() + UPDATE_NS;
	cgroup->limited = quota || most || high || isolated || io_limited;
	/* Even the default weight matters: it shows that the cgroup competes as one. */
	if (!cgroup->limited && !weight)
		return;
	ske_escape(path, sizeof(path), cgroup->path);
	fprintf(out, "cgroup path=%s isolated=%d io_limited=%d now_ns=%llu", path, isolated,
		io_limited, monotonic_ns());
	if (io_limited)
		put_number(survey, cgroup, "io.pressure", "total=", "io_stalled_us", out);
	if (weight)
		fprintf(out, " weight=%llu", weight);
	if (quota)
		write_cpu_limit(survey, cgroup, out);
	if (most || high) {
		fprintf(out, " memory_bytes=%llu", min(most ?: high, high ?: most));
		write_memory_use(survey, cgroup, out);
	}
	fputc('\n', out);
}

static void write_cpus(const struct survey *survey, FILE *out)
{
	for (struct lines view = lines_open("%s/cpus", survey->views); lines_next(&view);)
		fprintf(out, "cpu now_ns=%llu %s", monotonic_ns(), view.text);
}

/* Idle threads are only counted, since most threads are. */
static void take_thread(const char *line, struct map *headcounts, FILE *out)
{
	char name[METER_NAME_LEN], tier[SKETCH_NAME_LEN], cgroup[SKETCH_CGROUP_LEN];
	struct headcount *headcount;

	if (!strstr(line, " reason=empty") && !strstr(line, " reason=sleep"))
		fprintf(out, "thread %s", line);
	if (strstr(line, " kernel=1"))
		return;
	facts_text(line, "tier", tier, sizeof(tier));
	facts_text(line, "cgroup", cgroup, sizeof(cgroup));
	tier_meter_name(name, tier, cgroup);
	headcount = map_get(headcounts, text_key(name), sizeof(*headcount));
	memcpy(headcount->name, name, sizeof(name));
	headcount->threads++;
}

static void write_threads(const struct survey *survey, FILE *out)
{
	const struct headcount *headcount;
	struct map headcounts = {};

	for (struct lines view = lines_open("%s/threads", survey->views); lines_next(&view);)
		take_thread(view.text, &headcounts, out);
	map_for_each(headcount, &headcounts) {
		if (headcount->threads < 2)
			continue;
		meter_begin(out, "tier", headcount->name);
		fprintf(out, " threads=%u\n", headcount->threads);
	}
	map_free(&headcounts);
}

/* When something that has been at work since @began_ns may be done again. */
static __u64 next_due(const struct survey *survey, __u64 began_ns)
{
	return began_ns + max(UPDATE_NS, survey->thrift * span(began_ns, monotonic_ns()));
}

static void write_meters_due(struct survey *survey, FILE *out)
{
	__u64 now = monotonic_ns();

	if (now >= survey->descriptors_due_ns) {
		meters_write_descriptors(DESCRIPTORS_NS, out);
		survey->descriptors_due_ns = next_due(survey, now);
		now = monotonic_ns();
	}
	if (now >= survey->meters_due_ns) {
		meters_write("", out);
		survey->meters_due_ns = next_due(survey, now);
	}
}

static void write_recorder(const struct survey *survey, FILE *out)
{
	fprintf(out, "recorder pid=%d folded_cgroups=%llu\n", getpid(), survey->folded);
}

static void write_command(char *const *words, FILE *out)
{
	char raw[FACTS_COMMAND_LEN] = "", line[SKE_ESCAPED(sizeof(raw))];

	for (size_t used = 0; *words && used < sizeof(raw); words++)
		used += snprintf(raw + used, sizeof(raw) - used, "%s%s", used ? " " : "", *words);
	ske_escape(line, sizeof(line), raw);
	fprintf(out, "command line=%s\n", line);
}

void survey_begin(struct survey *survey, FILE *out)
{
	write_recorder(survey, out);
	write_cpus(survey, out);
	devices_write(out);
	identity_write(out);
	topology_write(TOPOLOGY_FOLDER, out);
	meters_write_speeds("", out);
	survey->meters_due_ns = 0;
	write_meters_due(survey, out);
	if (survey->command)
		write_command(survey->command, out);
}

void survey_update(struct survey *survey, FILE *out)
{
	__u64 now = monotonic_ns();
	struct watched *cgroup;

	map_for_each(cgroup, &survey->cgroups)
		if (survey->root[0] && now >= cgroup->due_ns &&
		    (cgroup->limited || cgroup->reads < EARLY_READS))
			write_cgroup(survey, cgroup, false, out);
	write_meters_due(survey, out);
}

void survey_end(struct survey *survey, FILE *out)
{
	struct watched *cgroup;

	meters_write("", out);
	write_cpus(survey, out);
	write_threads(survey, out);
	map_for_each(cgroup, &survey->cgroups)
		if (survey->root[0])
			write_cgroup(survey, cgroup, true, out);
	write_recorder(survey, out);
}

static void add_facts(struct capture *capture, struct survey *survey,
		      void (*gather)(struct survey *, FILE *))
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = must_have(open_memstream(&text, &size));

	gather(survey, out);
	fclose(out);
	facts_add(&capture->facts, (unsigned char *)text, size, monotonic_ns());
	free(text);
}

static void describe_machine(struct sketch_hello *hello)
{
	struct utsname names = {};

	uname(&names);
	snprintf(hello->arch, sizeof(hello->arch), "%.15s", names.machine);
	snprintf(hello->release, sizeof(hello->release), "%s", names.release);
	hello->cpus = sysconf(_SC_NPROCESSORS_ONLN);
}

struct survey *counters_begin(struct capture *capture)
{
	struct survey *survey = survey_new(LIVE_FOLDER, NULL);

	describe_machine(&capture->hello);
	survey_add_all_cgroups(survey);
	add_facts(capture, survey, survey_begin);
	capture->first_ns = monotonic_ns();
	return survey;
}

void counters_update(struct capture *capture, struct survey *survey)
{
	add_facts(capture, survey, survey_update);
}

void counters_end(struct capture *capture, struct survey *survey)
{
	capture->last_ns = monotonic_ns();
	add_facts(capture, survey, survey_end);
	capture->state = CAPTURE_WHOLE;
	survey_free(survey);
}

static void count_all_descriptors(struct survey *survey, FILE *out)
{
	meters_write_descriptors(SEC, out);
}

void counters_add_all_descriptors(struct capture *capture)
{
	add_facts(capture, NULL, count_all_descriptors);
}
