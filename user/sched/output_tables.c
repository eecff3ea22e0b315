// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "lib/util.h"
#include "sched/output.h"
#include "model/text.h"

#define TEXT_ROWS	8
#define TEXT_CPUS	32
#define NAME_WIDTH	21
#define ROW_FORMAT	"%-*s %7s %7s %6s %7s %7s %7s %7s %7s %7s %5s\n"

/* In five columns. */
static struct words count_words(__u64 count)
{
	const char *unit = " kMGTPE";

	if (count < 100000)
		return words_of("%llu", count);
	for (; count >= 10000; unit++)
		count /= 1000;
	return words_of("%llu%c", count, *unit);
}

static struct words row_words(const struct capture *capture, enum sched_table table,
			      const struct sched_row *row)
{
	const char *cgroup = capture->tiers[row->tier].cgroup;
	struct words name = tier_words(capture, row->tier), id = words_of(" %u", row->id);

	if (table == BY_CPU)
		return words_of("%u", row->id);
	if (table == BY_THREAD)
		return words_of("%s%s", fit_words(name, NAME_WIDTH - strlen(id.text)).text, id.text);
	return fit_words(table == BY_TIER ? name : name_words(cgroup[0] ? cgroup : "[other]"), NAME_WIDTH);
}

static void print_row(FILE *out, const char *name, const struct figures *figures)
{
	const struct spread *wakeup = &figures->spreads[SPREAD_WAKEUP];
	const struct spread *preempt = &figures->spreads[SPREAD_PREEMPT];

	fprintf(out, ROW_FORMAT, NAME_WIDTH, name,
		time_words(figures->sums[SUM_RUN_NS]).text, time_words(figures->sums[SUM_QUEUED_NS]).text,
		count_words(wakeup->count).text, quantile_words(wakeup, 500).text,
		quantile_words(wakeup, 990).text, quantile_words(wakeup, 1000).text,
		count_words(preempt->count).text, quantile_words(preempt, 990).text,
		quantile_words(preempt, 1000).text, count_words(figures->sums[SUM_MIGRATIONS]).text);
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

		print_row(out, row_words(sched->capture, table, row).text, &row->figures);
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
			fit_words(tier_words(sched->capture, pair->victim), NAME_WIDTH).text, NAME_WIDTH,
			fit_words(tier_words(sched->capture, pair->by), NAME_WIDTH).text,
			count_words(pair->count).text, time_words(pair->delay_ns).text);
	}
	print_more(out, TEXT_ROWS, pairs->count, "in --json");
}

static __u64 stake_ns(const struct sched_row *row)
{
	return later(row->due_ns, row->figures.sums[SUM_RUN_NS]);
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
		row_words(sched->capture, table, row).text,
		table == BY_THREAD ? policy_words(row).text : "cgroup",
		row->weight ? words_of("%u", row->weight).text : "-",
		percent(row->figures.sums[SUM_RUN_NS], all_ns), percent(row->due_ns, all_ns),
		quantile_words(&row->figures.spreads[SPREAD_RUN], 500).text,
		quantile_words(&row->figures.spreads[SPREAD_RUN], 990).text);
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
