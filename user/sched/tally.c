// SPDX-License-Identifier: GPL-2.0
#include "sched/tally.h"

static bool is_wanted(const struct sched *sched, const struct who *who)
{
	if (!focus_is_set(&sched->focus))
		return who->tid != sched->capture->facts.recorder;
	return focus_matches(&sched->focus, &sched->capture->tiers[who->tier], who->tid, who->tgid);
}

static struct key tier_key(const struct sched *sched, enum sched_table table, __u16 tier)
{
	return table == BY_CGROUP ? text_key(sched->capture->tiers[tier].cgroup) :
				    (struct key){ .a = tier };
}

struct sched_row *tier_row(const struct sched *sched, enum sched_table table, __u16 tier)
{
	return map_find(&sched->rows[table], tier_key(sched, table, tier));
}

struct tally tally_open(struct sched *sched, const struct who *who, __u32 cpu)
{
	const struct key keys[SCHED_TABLES] = {
		[BY_TIER] = tier_key(sched, BY_TIER, who->tier),
		[BY_CGROUP] = tier_key(sched, BY_CGROUP, who->tier),
		[BY_CPU] = { .a = cpu },
		[BY_THREAD] = { .a = who->tid, .b = who->life },
	};
	struct tally tally = {};

	if (!is_wanted(sched, who))
		return tally;
	tally.figures[tally.count++] = &sched->total;
	for (unsigned int table = 0; table < SCHED_TABLES; table++) {
		struct sched_row *row = map_get_within(&sched->rows[table], keys[table], sizeof(*row),
						       SCHED_MAX_ROWS);

		if (!row) {
			sched->folded[table]++;
			continue;
		}
		tally.figures[tally.count++] = &row->figures;
		row->tier = who->tier;
		if (table == BY_CPU)
			row->id = cpu;
		if (table == BY_THREAD) {
			row->id = who->tid;
			row->tgid = who->tgid;
			tally.thread = row;
		}
	}
	return tally;
}

void tally_sum(const struct tally *tally, enum sum_id sum, __u64 amount)
{
	for (unsigned int i = 0; i < tally->count; i++)
		tally->figures[i]->sums[sum] += amount;
}

void tally_sample(const struct tally *tally, enum spread_id spread, __u64 ns)
{
	for (unsigned int i = 0; i < tally->count; i++)
		histogram_add(&tally->figures[i]->spreads[spread], ns);
}
