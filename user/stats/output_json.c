// SPDX-License-Identifier: GPL-2.0
#include "capture/event.h"
#include "events/fields.h"
#include "lib/json.h"
#include "stats/output.h"

static void put_known(json_t *object, const char *key, bool known, __u64 value)
{
	if (known)
		put_number(object, key, value);
	else
		put(object, key, json_null());
}

static void put_durations(json_t *object, const struct durations *durations, bool timed)
{
	put_number(object, "count", durations->count);
	put_known(object, "total_ns", timed, durations->total_ns);
	put_known(object, "max_ns", timed, durations->max_ns);
}

static void put_calls(json_t *parent, const struct stats *stats, const struct stats_row *row)
{
	json_t *list = put_child(parent, "syscalls", json_array());
	const struct stats_call *call;

	map_for_each(call, &row->calls) {
		json_t *object = add_object(list);

		put_string(object, "name", event_str(stats->capture, call->call).text);
		put_durations(object, &call->durations, stats->knows_call_times);
		put_known(object, "cpu_ns", stats->knows_call_times && stats->knows[STAT_KERNEL_NS],
			  call->cpu_ns);
		put_known(object, "errors", stats->knows[STAT_ERRORS], call->errors);
		if (call->errors)
			put_string(object, "last_error", errno_str(call->last_error).text);
	}
}

static void put_row(json_t *object, const struct stats *stats, const struct stats_row *row)
{
	static const char *const names[STAT_SUMS] = {
		"cpu_ns", "user_ns", "kernel_ns", "interrupt_ns", "calls", "errors", "faults", "switches",
	};
	json_t *waits;

	put_number(object, "threads", row->threads);
	for (unsigned int i = 0; i < STAT_SUMS; i++)
		put_known(object, names[i], stats->knows[i], row->sums[i]);
	waits = put_child(object, "waits", stats->knows_waits ? json_object() : json_null());
	for (unsigned int i = 0; stats->knows_waits && i < SKETCH_REASONS; i++)
		if (row->waits[i].count)
			put_durations(put_child(waits, ske_reason_name(i), json_object()), &row->waits[i], true);
}

static void put_rows(json_t *root, const struct stats *stats)
{
	json_t *list = put_child(root, "processes", json_array()), *object;
	const struct stats_row *row;

	map_for_each(row, &stats->processes) {
		object = add_object(list);
		put_number(object, "pid", row->pid);
		put_string(object, "name", escape(row->name).text);
		put_row(object, stats, row);
		put_calls(object, stats, row);
	}
	list = put_child(root, "programs", json_array());
	map_for_each(row, &stats->programs) {
		object = add_object(list);
		put_string(object, "name", escape(row->name).text);
		put_number(object, "processes", row->processes);
		put_row(object, stats, row);
	}
}

static void put_machine(json_t *root, const struct stats *stats)
{
	json_t *machine = put_child(root, "machine", json_object()), *child;
	const struct stats_interrupt *interrupt;

	put_number(machine, "capacity_ns", stats->capacity_ns);
	put_number(machine, "busy_ns", stats->busy_ns);
	put_number(machine, "idle_ns", stats->idle_ns);
	put_number(machine, "unknown_ns", stats->unknown_ns);
	put_known(machine, "interrupt_ns", stats->knows[STAT_INTERRUPT_NS], stats->interrupt_ns);
	child = put_child(root, "interrupts", json_array());
	map_for_each(interrupt, &stats->interrupts) {
		json_t *object = add_object(child);

		put_string(object, "name", interrupt_str(interrupt).text);
		put(object, "soft", json_boolean(interrupt->soft));
		put(object, "number", json_integer(interrupt->number));
		put_durations(object, &interrupt->durations, true);
	}
	child = put_child(root, "events", json_object());
	for (unsigned int type = 0; type < SKETCH_EV_TYPES; type++)
		if (stats->events[type])
			put_number(child, event_types[type].name, stats->events[type]);
}

static void put_periods(json_t *list, const struct stats *stats)
{
	for (unsigned int i = 0; i < stats->nr_periods; i++) {
		const struct stats_period *period = &stats->total.periods[i];
		json_t *object = add_object(list);

		put_number(object, "from_ns", i * stats->period_ns);
		put_number(object, "length_ns", period_length(stats, i));
		put_known(object, "cpu_ns", stats->knows[STAT_CPU_NS], period->cpu_ns);
		put_known(object, "queued_ns", stats->knows_waits, period->queued_ns);
		put_known(object, "calls", stats->knows[STAT_CALLS], period->calls);
		put_known(object, "switches", stats->knows[STAT_SWITCHES], period->switches);
		put(object, "busiest",
		    stats->busiest[i] ? json_string(escape(stats->busiest[i]->name).text) : json_null());
	}
}

void print_stats_json(FILE *out, const struct stats *stats)
{
	json_t *root = begin_json(stats->capture, &stats->losses);

	put_string(root, "classes", class_list(stats->capture->trace.classes).text);
	put_machine(root, stats);
	put_row(put_child(root, "total", json_object()), stats, &stats->total);
	put_calls(root, stats, &stats->total);
	put_rows(root, stats);
	put_periods(put_child(root, "periods", json_array()), stats);
	put_known(root, "calls_open", stats->knows_call_times, stats->calls_open);
	put_known(root, "calls_in_doubt", stats->knows_call_times, stats->calls_in_doubt);
	put_number(root, "reused_ids", stats->reused_ids);
	put_number(root, "folded", stats->folded);
	end_json(out, root, false);
}
