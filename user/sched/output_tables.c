// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "model/text.h"
#include "sched/output.h"

#define TEXT_ROWS	8
#define TEXT_CPUS	32
#define NAME_WIDTH	21
#define ROW_FORMAT	"%-*s %7s %7s %6s %7s %7s %7s %7s %7s %7s %5s\n"

/* In five columns. */
static struct str count_str(__u64 count)
{
	const char *unit = " kMGTPE";

	if (count < 100000)
		return strf("%llu", count);
	for (; count >= 10000; unit++)
		count /= 1000;
	return strf("%llu%c", count, *unit);
}

static struct str row_str(const struct capture *capture, enum sched_table table,
			  const struct sched_row *row)
{
	const char *cgroup = capture->tiers[row->tier].cgroup;
	struct str name = tier_str(capture, row->tier), id = strf(" %u", row->id);

	if (table == BY_CPU)
		return strf("%u", row->id);
	if (table == BY_THREAD)
		return strf("%s%s", str_fit(name, NAME_WIDTH - strlen(id.text)).text, id.text);
	return str_fit(table == BY_TIER ? name : escape(cgroup[0] ? cgroup : "[other]"), NAME_WIDTH);
}

static void print_row(FILE *out, const char *name, const struct figures *figures)
{
	const struct histogram *wakeup = &figures->spreads[SPREAD_WAKEUP];
	const struct histogram *preempt = &figures->spreads[SPREAD_PREEMPT];

	fprintf(out, ROW_FORMAT, NAME_WIDTH, name,
		time_str(figures->sums[SUM_RUN_NS]).text, time_str(figures->sums[SUM_QUEUED_NS]).text,
		count_str(wakeup->count).text, quantile_str(wakeup, 500).text,
		quantile_str(wakeup, 990).text, quantile_str(wakeup, 1000).text,
		count_str(preempt->count).text, quantile_str(preempt, 990).text,
		quantile_str(preempt, 1000).text, count_str(figures->sums[SUM_MIGRATIONS]).text);
}

static void print_table(FILE *out, const struct sched *sched, enum sched_table table, const char *title)
{
	const struct map *rows = &sched->rows[table];
	size_t most = table == BY_CPU ? TEXT_CPUS : TEXT_ROWS;

	/* A single cgroup would only repeat the totals. */
	if (rows->count <= (table == BY_CGROUP))
		return;
	fprintf(out, "\n" ROW_FORMAT, NAME_WIDTH, title, "cpu",
		"queued", "woken", "p50", "p99", "max", "preempt", "p99", "max", "moved");
	for (size_t i = 0; i < rows->count && i < most; i++) {
		const struct sched_row *row = rows->entries[i];

		print_row(out, row_str(sched->capture, table, row).text, &row->figures);
	}
	print_more(out, most, rows->count, "in --json");
}

static void print_preemptions(FILE *out, const struct sched *sched)
{
	const struct map *pairs = &sched->preemptions;

	if (!pairs->count)
		return;
	fprintf(out, "\n%-*s %-*s %7s %7s\n", NAME_WIDTH, "PREEMPTED", NAME_WIDTH, "by", "count", "delay");
	for (size_t i = 0; i < pairs->count && i < TEXT_ROWS; i++) {
		const struct preemption *pair = pairs->entries[i];

		fprintf(out, "%-*s %-*s %7s %7s\n", NAME_WIDTH,
			str_fit(tier_str(sched->capture, pair->victim), NAME_WIDTH).text, NAME_WIDTH,
			str_fit(tier_str(sched->capture, pair->by), NAME_WIDTH).text,
			count_str(pair->count).text, time_str(pair->delay_ns).text);
	}
	print_more(out, TEXT_ROWS, pairs->count, "in --json");
}

static __u64 stake_ns(const struct sched_row *row)
{
	return max(row->due_ns, row->figures.sums[SUM_RUN_NS]);
}

static int by_stake(const void *left, const void *right)
{
	const struct sched_row *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(stake_ns(b), stake_ns(a)) ?: compare(a->key.a, b->key.a);
}

static void print_share(FILE *out, const struct sched *sched, enum sched_table table,
			const struct sched_row *row)
{
	__u64 all_ns = sched->total.sums[SUM_RUN_NS];

	fprintf(out, "%-*s %-8s %6s %6.1f%% %6.1f%% %7s %7s\n", NAME_WIDTH,
		row_str(sched->capture, table, row).text,
		table == BY_THREAD ? policy_str(row).text : "cgroup",
		row->weight ? strf("%u", row->weight).text : "-",
		percent(row->figures.sums[SUM_RUN_NS], all_ns), percent(row->due_ns, all_ns),
		quantile_str(&row->figures.spreads[SPREAD_RUN], 500).text,
		quantile_str(&row->figures.spreads[SPREAD_RUN], 990).text);
}

static void print_shares(FILE *out, const struct sched *sched, enum sched_table table)
{
	const struct map *rows = &sched->rows[table];
	void **sorted = must_zalloc(rows->count, sizeof(*sorted));

	memcpy(sorted, rows->entries, rows->count * sizeof(*sorted));
	array_sort(sorted, rows->count, sizeof(*sorted), by_stake);
	for (size_t i = 0; i < rows->count && i < TEXT_ROWS; i++)
		print_share(out, sched, table, sorted[i]);
	print_more(out, TEXT_ROWS, rows->count, "in --json");
	free(sorted);
}

void print_sched_tables(FILE *out, const struct sched *sched)
{
	if (!sched_saw_focus(sched))
		return;
	print_table(out, sched, BY_TIER, "TIERS by time queued");
	print_table(out, sched, BY_THREAD, "THREADS");
	print_table(out, sched, BY_CGROUP, "CGROUPS");
	print_table(out, sched, BY_CPU, "CPUS");
	print_preemptions(out, sched);
	fprintf(out, "\n%-*s %-8s %6s %7s %7s %7s %7s\n", NAME_WIDTH, "SHARES of CPU time", "class",
		"weight", "got", "due", "run p50", "p99");
	print_shares(out, sched, BY_THREAD);
	if (sched->rows[BY_CGROUP].count > 1)
		print_shares(out, sched, BY_CGROUP);
}
