// SPDX-License-Identifier: GPL-2.0
#include "lib/json.h"
#include "sched/output.h"

static const char *const table_names[SCHED_TABLES] = { "tiers", "cgroups", "by_cpu", "threads" };

/* With no samples there are no quantiles, rather than ones of zero. */
static void put_spread(json_t *object, const struct histogram *spread)
{
	static const char *const keys[QUANTILES] = { "p50_ns", "p99_ns", "p999_ns", "max_ns" };

	put_number(object, "count", spread->count);
	put_number(object, "total_ns", spread->total_ns);
	for (unsigned int i = 0; spread->count && i < QUANTILES; i++)
		put_number(object, keys[i], histogram_quantile(spread, quantiles[i].permille));
}

static void put_figures(json_t *object, const struct sched *sched, const struct figures *figures)
{
	for (unsigned int i = 0; i < SPREADS; i++)
		put_spread(put_child(object, spread_names[i], json_object()), &figures->spreads[i]);
	for (unsigned int i = 0; i < SUMS; i++)
		if (!sched_lacks(sched, i))
			put_number(object, strf("%s%s", sum_names[i], sum_is_time(i) ? "_ns" : "").text,
				   figures->sums[i]);
	put_number(object, "unfinished_ns", figures->unfinished_ns);
}

static void put_row(json_t *object, const struct sched *sched, enum sched_table table,
		    const struct sched_row *row)
{
	const struct sketch_tier *tier = &sched->capture->tiers[row->tier];

	if (table == BY_TIER || table == BY_THREAD) {
		put_string(object, "name", escape(tier->name).text);
		put_string(object, "program", escape(tier->program).text);
	}
	if (table == BY_THREAD) {
		put_number(object, "tid", row->id);
		put_number(object, "tgid", row->tgid);
		put_string(object, "policy", policy_str(row).text);
		put_number(object, "prio", row->prio);
	}
	if (table == BY_CPU) {
		put_number(object, "cpu", row->id);
	} else {
		put_string(object, "cgroup", escape(tier->cgroup).text);
		put_number(object, "due_ns", row->due_ns);
	}
	if (row->weight)
		put_number(object, "weight", row->weight);
	put_figures(object, sched, &row->figures);
}

static void put_preemption(json_t *object, const struct capture *capture, const struct preemption *pair)
{
	put_string(object, "victim", tier_str(capture, pair->victim).text);
	put_string(object, "victim_cgroup", escape(capture->tiers[pair->victim].cgroup).text);
	put_string(object, "by", tier_str(capture, pair->by).text);
	put_string(object, "by_cgroup", escape(capture->tiers[pair->by].cgroup).text);
	put_number(object, "count", pair->count);
	put_number(object, "delay_ns", pair->delay_ns);
}

static void put_delay(json_t *object, const struct capture *capture, const struct delay *delay)
{
	json_t *runners;

	put_string(object, "kind", delay_kind_name(delay->kind));
	put_string(object, "tier", tier_str(capture, delay->tier).text);
	put_number(object, "tid", delay->tid);
	put_number(object, "cpu", delay->cpu);
	put_number(object, "start_ns", delay->from_ns);
	put_number(object, "delay_ns", delay->ns);
	runners = put_child(object, "meanwhile", json_array());
	for (unsigned int i = 0; i < delay->nr_runners; i++) {
		json_t *runner = add_object(runners);

		put_string(runner, "tier", tier_str(capture, delay->runners[i].tier).text);
		put_number(runner, "tid", delay->runners[i].tid);
		put_number(runner, "cpu_ns", delay->runners[i].ns);
	}
	put_number(object, "others_ns", delay->others_ns);
	put_number(object, "rest_ns", delay_rest_ns(delay));
	put(object, "forgotten", json_boolean(delay->forgotten));
}

static void put_limit(json_t *object, const struct limit *limit)
{
	put_string(object, "limit", limit_str(limit).text);
	put(object, "holds", json_boolean(limit->holds));
	if (limit->doubt[0])
		put_string(object, "doubt", limit->doubt);
	else
		put_number(object, limit_is_on_time(limit) ? "value_ns" : "value", limit->value);
}

static void put_caps(json_t *object, const struct sched *sched)
{
	for (unsigned int table = 0; table < SCHED_TABLES; table++)
		put_number(object, table_names[table], sched->folded[table]);
	put_number(object, "preempted", sched->folded_preemptions);
	put_number(object, "runs", sched->unplaced);
}

void print_sched_json(FILE *out, const struct sched *sched, const struct limit *limits, size_t count)
{
	const struct capture *capture = sched->capture;
	json_t *root = begin_json(capture, &sched->losses), *list;
	const struct preemption *pair;
	const struct sched_row *row;

	put_string(root, "command", escape(capture->facts.command).text);
	put_caps(put_child(root, "left_out", json_object()), sched);
	list = put_child(root, "limits", json_array());
	for (size_t i = 0; i < count; i++)
		put_limit(add_object(list), &limits[i]);
	put_figures(put_child(root, "total", json_object()), sched, &sched->total);
	list = put_child(root, "worst", json_array());
	for (unsigned int i = 0; i < sched->worst.count; i++)
		put_delay(add_object(list), capture, &sched->worst.delays[i]);
	list = put_child(root, "preempted", json_array());
	map_for_each(pair, &sched->preemptions)
		put_preemption(add_object(list), capture, pair);
	for (unsigned int table = 0; table < SCHED_TABLES; table++) {
		list = put_child(root, table_names[table], json_array());
		map_for_each(row, &sched->rows[table])
			put_row(add_object(list), sched, table, row);
	}
	end_json(out, root, false);
}
