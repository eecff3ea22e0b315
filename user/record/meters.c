// SPDX-License-Identifier: GPL-2.0
/* Reads the kernel's counters of its resources from /proc and /sys, and writes "meter" lines. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/facts.h"
#include "kmod/export/text.h"
#include "lib/file.h"
#include "lib/text.h"
#include "lib/util.h"
#include "record/collector.h"

#define BLANKS	" \t\n"

struct source {
	const char *root;
	FILE *out;
	char *heading;		/* the line before, in a file of headings and values */
};

/* A figure's label in the kernel's file, and its key in the meter. */
struct alias {
	const char *label, *key;
};

void meter_begin(FILE *out, const char *kind, const char *name)
{
	char escaped[SKE_ESCAPED(METER_NAME_LEN)];

	ske_escape(escaped, sizeof(escaped), name);
	fprintf(out, "meter of=%s name=%s now_ns=%llu", kind, escaped, monotonic_ns());
}

static void each_line(struct source *source, const char *name,
		      void (*take)(struct source *source, char *line))
{
	for (struct lines lines = lines_open("%s%s", source->root, name); lines_next(&lines);)
		take(source, lines.text);
}

/* Add the number that a file of sysfs holds, unless it is missing or negative. */
static void put_attribute(FILE *out, const char *key, const char *folder, const char *name)
{
	char text[32];

	first_line(lines_open("%s/%s", folder, name), text, sizeof(text));
	if (isdigit((unsigned char)*text))
		fprintf(out, " %s=%llu", key, strtoull(text, NULL, 0));
}

/* One key for each number in @text, between spaces; "-" skips one. */
static void put_columns(FILE *out, const char *text, const char *keys)
{
	for (char *end; *keys; text = end) {
		int length = strcspn(keys, " ");
		__u64 value = strtoull(text, &end, 10);

		if (end == text)
			return;
		if (*keys != '-')
			fprintf(out, " %.*s=%llu", length, keys, value);
		keys += length + strspn(keys + length, " ");
	}
}

static void put_line(FILE *out, const char *kind, const char *name, const char *text,
		     const char *keys)
{
	meter_begin(out, kind, name);
	put_columns(out, text, keys);
	fputc('\n', out);
}

static void put_labelled(FILE *out, const char *line, const struct alias *alias)
{
	for (; alias->label; alias++)
		if (*line == *alias->label && !strncmp(line, alias->label, strlen(alias->label)))
			put_columns(out, line + strlen(alias->label), alias->key);
}

/* A line of "cpu" is about them all, and one of "cpu3" about that one. */
static void put_cpu(FILE *out, char *line, const char *keys)
{
	char *name = strsep(&line, " ") + strlen("cpu");

	if (line)
		put_line(out, *name ? "cpu" : "cpus", name, line, keys);
}

static void take_stat(struct source *source, char *line)
{
	if (after_prefix(line, "cpu"))
		put_cpu(source->out, line, "user nice system idle iowait irq softirq steal");
	else if (after_prefix(line, "ctxt "))
		put_line(source->out, "cpus", "", line + 5, "switches");
}

static void take_schedstat(struct source *source, char *line)
{
	if (after_prefix(line, "cpu"))
		put_cpu(source->out, line, "- - - - - - - queued_ns");
}

static void take_meminfo(struct source *source, char *line)
{
	static const struct alias aliases[] = {
		{ "MemTotal:", "total_kib" }, { "MemFree:", "free_kib" },
		{ "MemAvailable:", "available_kib" }, {}
	};

	put_labelled(source->out, line, aliases);
}

static void take_vmstat(struct source *source, char *line)
{
	static const struct alias aliases[] = {
		{ "pswpin ", "swapped_in" }, { "pswpout ", "swapped_out" },
		{ "pgscan_kswapd ", "scanned_ahead" }, { "pgscan_direct ", "scanned_in_need" },
		{ "pgmajfault ", "major_faults" }, { "oom_kill ", "oom_kills" }, {}
	};

	put_labelled(source->out, line, aliases);
}

static void take_pressure(struct source *source, char *line)
{
	const char *total = strstr(line, "total=");

	if (total && after_prefix(line, "some "))
		put_columns(source->out, total + strlen("total="), "stalled_us");
}

static void take_disk(struct source *source, char *line)
{
	char name[METER_NAME_LEN], folder[PATH_MAX / 2];
	int used = 0, start;

	if (sscanf(line, "%*u %*u %31s%n", name, &used) != 1)
		return;
	start = snprintf(folder, sizeof(folder), "%s/sys/block/%s", source->root, name) -
		strlen(name);
	for (char *slash = folder + start; (slash = strchr(slash, '/'));)
		*slash = '!';
	/* A partition is not there. */
	if (access(folder, F_OK))
		return;
	meter_begin(source->out, "disk", name);
	put_columns(source->out, line + used,
		    "reads - read_sectors read_ms writes - write_sectors write_ms - busy_ms queue_ms");
	put_attribute(source->out, "errors", folder, "device/ioerr_cnt");
	fputc('\n', source->out);
}

static void take_interface(struct source *source, char *line)
{
	char *colon = strrchr(line, ':');

	if (!colon)
		return;
	*colon = '\0';
	put_line(source->out, "interface", line + strspn(line, BLANKS), colon + 1,
		 "rx_bytes rx_packets rx_errors rx_drops rx_overruns - - - tx_bytes tx_packets tx_errors tx_drops tx_overruns");
}

static void put_under_headings(FILE *out, char *headings, char *values)
{
	static const struct alias aliases[] = {
		{ "OutSegs", "sent" }, { "RetransSegs", "retransmits" },
		{ "ListenOverflows", "refused" }, {}
	};
	const char *heading, *value;

	while ((heading = strsep(&headings, BLANKS)) && (value = strsep(&values, BLANKS)))
		for (const struct alias *alias = aliases; alias->label; alias++)
			if (!strcmp(heading, alias->label))
				put_line(out, "tcp", "", value, alias->key);
}

static void take_tcp(struct source *source, char *line)
{
	char *heading = source->heading;

	if (!after_prefix(line, "Tcp"))
		return;
	source->heading = heading ? NULL : must_have(strdup(line));
	if (heading)
		put_under_headings(source->out, heading, line);
	free(heading);
}

static void take_loadavg(struct source *source, char *line)
{
	const char *slash = strchr(line, '/');

	if (slash)
		put_columns(source->out, slash + 1, "used");
}

static void take_files(struct source *source, char *line)
{
	put_line(source->out, "files", "", line, "used - limit");
}

static void write_tasks(struct source *source)
{
	char folder[PATH_MAX / 2];

	snprintf(folder, sizeof(folder), "%s/proc/sys/kernel", source->root);
	meter_begin(source->out, "tasks", "");
	each_line(source, "/proc/loadavg", take_loadavg);
	put_attribute(source->out, "limit", folder, "threads-max");
	put_attribute(source->out, "ids", folder, "pid_max");
	fputc('\n', source->out);
}

void meters_write(const char *root, FILE *out)
{
	struct source source = { .root = root, .out = out };

	each_line(&source, "/proc/stat", take_stat);
	each_line(&source, "/proc/schedstat", take_schedstat);
	each_line(&source, "/proc/diskstats", take_disk);
	meter_begin(out, "memory", "");
	each_line(&source, "/proc/meminfo", take_meminfo);
	each_line(&source, "/proc/vmstat", take_vmstat);
	each_line(&source, "/proc/pressure/memory", take_pressure);
	fputc('\n', out);
	each_line(&source, "/proc/net/dev", take_interface);
	each_line(&source, "/proc/net/snmp", take_tcp);
	each_line(&source, "/proc/net/netstat", take_tcp);
	each_line(&source, "/proc/sys/fs/file-nr", take_files);
	write_tasks(&source);
	free(source.heading);
}

void meters_write_speeds(const char *root, FILE *out)
{
	for (struct folder links = folder_open("%s/sys/class/net", root); folder_next(&links);) {
		struct str link = strf("%s/sys/class/net/%s", root, links.entry->d_name);

		/* A link with no hardware makes its speed up. */
		if (access(strf("%s/device", link.text).text, F_OK))
			continue;
		meter_begin(out, "interface", links.entry->d_name);
		put_attribute(out, "megabits", link.text, "speed");
		fputc('\n', out);
	}
}

/* Returns -1, with errno set, if they cannot be counted in time. */
static long count_open(pid_t pid, __u64 deadline_ns)
{
	const struct dirent *entry;
	struct stat status;
	long count = 0;
	char path[32];
	DIR *entries;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	/* Newer kernels give the count as the size, which is far cheaper than a listing. */
	if (!stat(path, &status) && status.st_size)
		return status.st_size;
	entries = opendir(path);
	if (!entries)
		return -1;
	while (count >= 0 && (entry = readdir(entries))) {
		count += entry->d_name[0] != '.';
		if (count % 256 == 255 && monotonic_ns() > deadline_ns)
			count = -1;
	}
	closedir(entries);
	errno = ETIME;
	return count;
}

static void write_process(pid_t pid, long used, __u64 limit, FILE *out)
{
	FILE *file = fopen(strf("/proc/%d/comm", pid).text, "re");
	char comm[SKETCH_NAME_LEN + 1] = "";

	if (file) {
		size_t length = fread(comm, 1, sizeof(comm) - 1, file);

		comm[length ? length - 1 : 0] = '\0';
		fclose(file);
	}
	meter_begin(out, "process", strf("%s:%d", comm, pid).text);
	fprintf(out, " pid=%d used=%ld limit=%llu\n", pid, used, limit);
}

/* Also true of a zombie, since neither has an executable. */
static bool is_kernel_thread(pid_t pid)
{
	char target;

	return readlink(strf("/proc/%d/exe", pid).text, &target, 1) < 0 && errno == ENOENT;
}

/* Returns false if the process is there but could not be read. */
static bool check_process(pid_t pid, __u64 deadline_ns, double *nearest, FILE *out)
{
	struct rlimit limit;
	double share;
	long used;

	if (monotonic_ns() > deadline_ns)
		return false;
	used = prlimit(pid, RLIMIT_NOFILE, NULL, &limit) ? -1 : count_open(pid, deadline_ns);
	if (used < 0)
		return errno == ESRCH || errno == ENOENT;
	/* A sandbox lowers its limit below what it holds, so as never to open another. */
	share = (__u64)used <= limit.rlim_cur ? (double)used / max(limit.rlim_cur, 1) : 0;
	if (share > *nearest || share > METER_NOTABLE) {
		*nearest = share < METER_NOTABLE ? share : METER_NOTABLE;
		write_process(pid, used, limit.rlim_cur, out);
	}
	return true;
}

void meters_write_descriptors(__u64 budget_ns, FILE *out)
{
	__u64 deadline_ns = monotonic_ns() + budget_ns, unseen = 0;
	struct folder proc = folder_open("/proc");
	double nearest = 0;

	if (!proc.stream)
		return;
	while (folder_next(&proc)) {
		pid_t pid = strtol(proc.entry->d_name, NULL, 10);
		__u64 began_ns = monotonic_ns();

		if (pid <= 0)
			continue;
		/* A large machine lists thousands of kernel threads first. Their time is free. */
		if (began_ns <= deadline_ns && is_kernel_thread(pid))
			deadline_ns += monotonic_ns() - began_ns;
		else
			unseen += !check_process(pid, deadline_ns, &nearest, out);
	}
	meter_begin(out, "files", "");
	fprintf(out, " unseen=%llu\n", unseen);
}
