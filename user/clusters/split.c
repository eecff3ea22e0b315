// SPDX-License-Identifier: GPL-2.0
/*
 * Dividing a group of sketches in two. Each feature, which is an event's count or a part of the
 * latency, gets a histogram with logarithmic bins, on which noise moves a sketch but little.
 *
 * A tail only thins out, however heavy it is. A second mode shows as a valley: a range of bins that
 * holds far fewer sketches than some range of the same width on each side of it. The group is cut
 * at the valley that explains most of its latency, so the slow requests come apart first.
 */
#include <math.h>
#include <string.h>

#include "clusters/clusters.h"

#define BINS_PER_OCTAVE	8
#define BINS		160

/* Eight sketches beside an empty valley just pass. */
#define MIN_SCORE	2.8
#define MAX_WIDTH	(4 * BINS_PER_OCTAVE)

/* A feature is a column, or after those a part of a stage's time. */
#define FEATURES		(COLUMNS + SKETCH_MAX_TIERS * PARTS)
#define TIME_FEATURE(stage, part)	(COLUMNS + (stage) * PARTS + (part))

#define MIN_GROUP	8
#define OUTLIER_TIMES	4	/* the median latency */
#define SMALL_COUNTS	64
/*
 * A count divides a group only if one side takes this many times as long as the other. A call or
 * two come and go with any housekeeping, so they must make more of a difference than a dozen.
 */
#define RATIO_FOR_FEW	1.5
#define RATIO_FOR_MANY	1.2

struct valley_rule {
	unsigned int width;	/* the least, in bins */
	unsigned int depth;	/* each mode is this many times as dense as the valley */
};

struct valley {
	unsigned int bin;	/* the first of the upper side */
	double score;		/* in standard deviations; 0 if there is no valley */
};

/* Linear well below @unit, and logarithmic above it. */
static unsigned int bin_of(float value, float unit)
{
	unsigned int bin = value > 0 ? BINS_PER_OCTAVE * log2f(1 + value / unit) + 0.5f : 0;

	return bin < BINS ? bin : BINS - 1;
}

static const char *const incidental[] = {
	"futex", "futex_time64", "futex_wait", "futex_waitv", "futex_wake", "sched_yield",
	"epoll_wait", "epoll_pwait", "epoll_pwait2", "epoll_ctl", "poll", "ppoll", "select",
	"pselect6", "signal", "rt_sigreturn", "restart_syscall", "clock_gettime", "gettimeofday",
	"brk", "mmap", "munmap", "mremap", "mprotect", "madvise", "[other]", NULL
};

void classify_events(struct event_classes *classes, const struct capture *capture)
{
	for (unsigned int i = 0; i < CAPTURE_EVENTS; i++) {
		const char *name = capture->events[i].name;

		classes->of[i] = is_scheduler_event(name)   ? EVENT_SCHEDULER :
				 is_among(name, incidental) ? EVENT_INCIDENTAL :
				 !strcmp(name, "fault")	    ? EVENT_FAULT : EVENT_WORK;
	}
}

unsigned int count_bin(enum event_class class, unsigned int count)
{
	switch (class) {
	case EVENT_WORK:
		/* Small counts get a bin each. Zero is kept a whole bin apart from one. */
		return count ? 1 + bin_of(count, 12) : 0;
	case EVENT_INCIDENTAL:
		return bin_of(count, 64);
	case EVENT_FAULT:
		return bin_of(count, 256);
	default:
		return 0;
	}
}

/* @below[i] counts the sketches under bin i. */
static __u32 within(const __u32 *below, int from, int until)
{
	return below[until < BINS ? until : BINS] - below[from > 0 ? from : 0];
}

static void try_width(struct valley *best, const __u32 *below, int width, unsigned int depth,
		      size_t least)
{
	__u32 upper[BINS + 1] = {}, lower = 0;

	for (int at = BINS - 1; at >= 0; at--)
		upper[at] = max(upper[at + 1], within(below, at, at + width));
	for (int at = 1; at + width < BINS; at++) {
		double floor = within(below, at, at + width), mode, score;

		lower = max(lower, within(below, at - width, at));
		mode = min(lower, upper[at + width]);
		if (mode < least || mode < depth * floor)
			continue;
		score = (mode - floor) / sqrt(mode + floor);
		if (score >= MIN_SCORE && score > best->score)
			*best = (struct valley){ at + (width + 1) / 2, score };
	}
}

/* The clearest valley that has @least sketches or more in the mode on each side. */
static struct valley valley_find(const __u32 histogram[BINS], struct valley_rule rule, size_t least)
{
	__u32 below[BINS + 1] = {};
	struct valley best = {};

	for (unsigned int i = 0; i < BINS; i++)
		below[i + 1] = below[i] + histogram[i];
	for (unsigned int width = rule.width; width <= MAX_WIDTH; width += (width + 1) / 2)
		try_width(&best, below, width, rule.depth, least);
	return best;
}

struct feature {
	__u32 histogram[BINS];
	double latencies[BINS];	/* the sum of their logarithms, for each bin above 0 */
	__u32 present;		/* sketches above bin 0 */
	unsigned int median;	/* a bin */
};

struct splitter {
	const struct event_classes *classes;
	unsigned char small_bins[EVENT_SCHEDULER + 1][SMALL_COUNTS];
	__u64 median_ns;
	double latencies;	/* likewise, of the whole group */
	float unit_ns;
	unsigned int cut_feature;
	struct valley cut;
	__u16 used[FEATURES];
	unsigned int nr_used;
	struct feature features[FEATURES];
};

struct splitter *splitter_new(const struct event_classes *classes)
{
	struct splitter *s = must_zalloc(1, sizeof(*s));

	s->classes = classes;
	for (unsigned int class = 0; class <= EVENT_SCHEDULER; class++)
		for (unsigned int count = 0; count < SMALL_COUNTS; count++)
			s->small_bins[class][count] = count_bin(class, count);
	return s;
}

static unsigned int cell_bin(const struct splitter *s, const struct vector_cell *cell)
{
	enum event_class class = s->classes->of[COLUMN_EVENT(cell->column)];

	return cell->count < SMALL_COUNTS ? s->small_bins[class][cell->count] :
					    count_bin(class, cell->count);
}

/*
 * Interrupts, other tasks and a hypervisor all add bumps of their own to the time on a CPU or
 * waiting for one, so a valley there must be wider and emptier than one in time spent blocked.
 */
static struct valley_rule rule_of(unsigned int feature)
{
	if (feature < COLUMNS)
		return (struct valley_rule){ .width = 1, .depth = 4 };
	if (part_is_blocked((feature - COLUMNS) % PARTS))
		return (struct valley_rule){ .width = BINS_PER_OCTAVE / 2, .depth = 4 };
	return (struct valley_rule){ .width = BINS_PER_OCTAVE, .depth = 10 };
}

static void count_feature(struct splitter *s, unsigned int feature, unsigned int bin,
			  double latency)
{
	if (!bin)
		return;
	if (!s->features[feature].present++)
		s->used[s->nr_used++] = feature;
	s->features[feature].histogram[bin]++;
	s->features[feature].latencies[bin] += latency;
}

static void fill_histograms(struct splitter *s, const struct group *group)
{
	while (s->nr_used)
		memset(&s->features[s->used[--s->nr_used]], 0, sizeof(s->features[0]));
	s->latencies = 0;
	for (size_t i = 0; i < group->count; i++) {
		const struct parts *parts = group_parts(group, i);
		const struct row *row = group_row(group, i);
		double latency = logf(row->latency_ns + 1);

		s->latencies += latency;
		for (unsigned int at = 0; at < row->nr_cells; at++) {
			const struct vector_cell *cell = group_cell(group, row, at);

			count_feature(s, cell->column, cell_bin(s, cell), latency);
		}
		for (unsigned int stage = 0; stage < group->table->example.nr_stages; stage++)
			for (unsigned int part = 0; part < PARTS; part++)
				count_feature(s, TIME_FEATURE(stage, part),
					      bin_of(parts[stage].ns[part], s->unit_ns), latency);
	}
	for (unsigned int i = 0; i < s->nr_used; i++) {
		struct feature *feature = &s->features[s->used[i]];

		feature->histogram[0] = group->count - feature->present;
		for (size_t seen = feature->histogram[0]; 2 * seen < group->count;)
			seen += feature->histogram[++feature->median];
	}
}

/* How much of the variance of the latency's logarithm a cut explains. Below 0 if it is no cut. */
static double gain_of(const struct splitter *s, unsigned int index, unsigned int cut, size_t count)
{
	const struct feature *feature = &s->features[index];
	double upper = 0, above = 0, bins[2] = {}, gap, apart;

	for (unsigned int bin = 0; bin < BINS; bin++) {
		bins[bin >= cut] += (double)bin * feature->histogram[bin];
		above += bin >= cut ? feature->histogram[bin] : 0;
		upper += bin >= cut ? feature->latencies[bin] : 0;
	}
	gap = fabs(upper / above - (s->latencies - upper) / (count - above));
	apart = bins[1] / above - bins[0] / (count - above);
	if (index < COLUMNS && gap < log(apart > BINS_PER_OCTAVE ? RATIO_FOR_MANY : RATIO_FOR_FEW))
		return -1;
	return above * (count - above) * gap * gap;
}

static bool find_best_valley(struct splitter *s, size_t count, size_t least)
{
	double most = -1;

	for (unsigned int i = 0; i < s->nr_used; i++) {
		const struct feature *feature = &s->features[s->used[i]];
		struct valley valley;
		double gain;

		if (feature->present < least)
			continue;
		valley = valley_find(feature->histogram, rule_of(s->used[i]), least);
		gain = valley.score ? gain_of(s, s->used[i], valley.bin, count) : -1;
		if (gain > most) {
			most = gain;
			s->cut = valley;
			s->cut_feature = s->used[i];
		}
	}
	return most >= 0;
}

bool splitter_find_cut(struct splitter *s, const struct group *group, size_t least)
{
	least = max(least, MIN_GROUP);
	s->median_ns = group_median(group);
	/* Times that are small beside the latency share the lowest bins, and cause no cut. */
	s->unit_ns = s->median_ns / 4.0 + 1;
	fill_histograms(s, group);
	return group->count >= 2 * least && find_best_valley(s, group->count, least);
}

static bool is_below_cut(const struct group *group, size_t i, const void *data)
{
	const struct row *row = group_row(group, i);
	const struct splitter *s = data;

	if (s->cut_feature >= COLUMNS) {
		unsigned int at = s->cut_feature - COLUMNS;

		return bin_of(group_parts(group, i)[at / PARTS].ns[at % PARTS], s->unit_ns) <
		       s->cut.bin;
	}
	for (unsigned int at = 0; at < row->nr_cells; at++)
		if (group_cell(group, row, at)->column == s->cut_feature)
			return cell_bin(s, group_cell(group, row, at)) < s->cut.bin;
	return true;
}

struct group splitter_divide(const struct splitter *s, struct group *group)
{
	return group_divide(group, is_below_cut, s);
}

/* Far slower than is usual, or with a count that is both rare and far from the usual one. */
static bool is_outlier(const struct splitter *s, const struct group *group, const struct row *row)
{
	for (unsigned int at = 0; at < row->nr_cells; at++) {
		const struct vector_cell *cell = group_cell(group, row, at);
		const struct feature *feature = &s->features[cell->column];
		unsigned int bin = cell_bin(s, cell);

		if ((bin > feature->median + 1 || bin + 1 < feature->median) &&
		    feature->histogram[bin] < max(MIN_GROUP, group->count / 100))
			return true;
	}
	return row->latency_ns > OUTLIER_TIMES * s->median_ns;
}

size_t splitter_outliers(const struct splitter *s, const struct group *group)
{
	size_t count = 0;

	for (size_t i = 0; i < group->count; i++)
		count += is_outlier(s, group, group_row(group, i));
	return count;
}
