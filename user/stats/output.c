// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "model/output.h"
#include "stats/stats.h"

#define BAR_COLUMNS	10

static struct cell time_if(bool known, __u64 ns)
{
	return known_if(known, shown_as(cell_time(ns), ns ? NULL : "0"));
}

static bool knows_cpu(const struct stats *stats, __u64 ns)
{
	return stats->knows[STAT_CPU_NS] && is_measured(&stats->model->losses, ON_SWITCHES, ns);
}

static bool knows_waited(const struct stats *stats, __u64 ns)
{
	return stats->knows_waits && is_measured(&stats->model->losses, ON_WAKEUPS, ns);
}

static struct cell sum_cell(const struct stats *stats, const struct stats_row *row,
			    enum stats_sum sum)
{
	if (sum > STAT_INTERRUPT_NS)
		return known_if(stats->knows[sum], cell_count(row->sums[sum]));
	return time_if(stats->knows[sum] && knows_cpu(stats, row->sums[STAT_CPU_NS]),
		       row->sums[sum]);
}

static struct cell waited_cell(const struct stats *stats, __u64 ns)
{
	return time_if(knows_waited(stats, ns), ns);
}

static void add_times(struct table *table, const struct durations *durations, bool timed)
{
	column(table, "total_ns", "total", 9, time_if(timed, durations->total_ns));
	column(table, NULL, "mean", 9,
	       time_if(timed && durations->count, durations->total_ns / max(durations->count, 1)));
	column(table, "max_ns", "max", 9, time_if(timed, durations->max_ns));
}

static void add_syscalls(struct table table, const struct stats *stats, const struct stats_row *row)
{
	bool timed = stats->knows_call_times;
	const struct syscall_stats *call;

	hashmap_for_each(call, &row->calls) {
		if (!table_row(&table))
			continue;
		column(&table, "name", "SYSTEM CALL", -22,
		       cell_text(event_str(stats->capture, call->key.call).text));
		column(&table, "count", "count", 10, cell_count(call->durations.count));
		column(&table, "errors", "errors", 8, known_if(timed, cell_count(call->errors)));
		add_times(&table, &call->durations, timed);
		column(&table, "cpu_ns", "on CPU", 9,
		       time_if(stats->knows[STAT_KERNEL_NS], call->cpu_ns));
		if (call->errors)
			column(&table, "last_error", "", 0,
			       shown_as(cell_text(errno_str(call->last_error).text),
					strf(" %s", errno_str(call->last_error).text).text));
	}
	table_end(&table);
}

/* In JSON these are an object, with a key for each reason. */
static void add_waits(FILE *out, json_t *object, const struct stats_row *row)
{
	static const char *const names[SKETCH_REASONS] = {
		[SKETCH_WHY_EMPTY] = "input",	[SKETCH_WHY_FULL] = "room to write",
		[SKETCH_WHY_LOCK] = "a lock",	[SKETCH_WHY_IO] = "I/O or the kernel",
		[SKETCH_WHY_SLEEP] = "time",	[SKETCH_WHY_CPU] = "a CPU",
		[SKETCH_WHY_MEMORY] = "memory",
	};
	struct table table = { .out = out };

	for (unsigned int i = 0; i < SKETCH_REASONS; i++) {
		if (!row->waits[i].count)
			continue;
		if (out)
			table_row(&table);
		else
			table.row = put_child(object, ske_reason_name(i), json_object());
		column(&table, NULL, "WAITS for", -22, cell_text(names[i]));
		column(&table, "count", "count", 10, cell_count(row->waits[i].count));
		add_times(&table, &row->waits[i], true);
	}
	table_end(&table);
}

static void add_sums(struct table *table, const struct stats *stats, const struct stats_row *row)
{
	const struct durations *waits = row->waits;
	json_t *by_reason;

	column(table, "threads", NULL, 0, cell_count(row->threads));
	column(table, "cpu_ns", "CPU", 8, sum_cell(stats, row, STAT_CPU_NS));
	column(table, "user_ns", "user", 8, sum_cell(stats, row, STAT_USER_NS));
	column(table, "kernel_ns", "kernel", 8, sum_cell(stats, row, STAT_KERNEL_NS));
	column(table, "interrupt_ns", "irq", 8, sum_cell(stats, row, STAT_INTERRUPT_NS));
	column(table, NULL, "queued", 8, waited_cell(stats, waits[SKETCH_WHY_CPU].total_ns));
	column(table, NULL, "stalled", 8, waited_cell(stats,
		waits[SKETCH_WHY_LOCK].total_ns + waits[SKETCH_WHY_IO].total_ns +
		waits[SKETCH_WHY_MEMORY].total_ns + waits[SKETCH_WHY_FULL].total_ns));
	column(table, "calls", "calls", 8, sum_cell(stats, row, STAT_CALLS));
	column(table, "errors", NULL, 0, sum_cell(stats, row, STAT_ERRORS));
	column(table, "faults", "faults", 7, sum_cell(stats, row, STAT_FAULTS));
	column(table, "switches", NULL, 0, sum_cell(stats, row, STAT_SWITCHES));
	if (!table->row)
		return;
	by_reason =
		put_child(table->row, "waits", stats->knows_waits ? json_object() : json_null());
	if (stats->knows_waits)
		add_waits(NULL, by_reason, row);
}

static void add_processes(struct table table, const struct stats *stats)
{
	const struct stats_row *row;

	hashmap_for_each(row, &stats->processes) {
		if (!table_row(&table))
			continue;
		column(&table, "name", "PROCESS", -16, cell_text(escape(row->name).text));
		column(&table, "pid", "pid", 7, cell_count(row->key.pid));
		add_sums(&table, stats, row);
		if (table.row)
			add_syscalls(json_table(table.row, "syscalls"), stats, row);
	}
	table_end(&table);
}

/* In text, a program is only worth a line if it is several processes. */
static void add_programs(struct table table, const struct stats *stats)
{
	const struct stats_row *row;
	struct str where;

	hashmap_for_each(row, &stats->programs) {
		if ((table.out && row->processes < 2) || !table_row(&table))
			continue;
		column(&table, "name", "PROGRAM", -16, cell_text(escape(row->name).text));
		column(&table, "processes", "pids", 7, cell_count(row->processes));
		add_sums(&table, stats, row);
		where = row_where(stats, row);
		if (table.row || where.text[0])
			column(&table, "where", "", 0,
			       shown_as(cell_text(where.text),
					strf(" %s", readable(where.text).text).text));
	}
	table_end(&table);
}

static void add_interrupts(struct table table, const struct stats *stats)
{
	const struct stats_interrupt *interrupt;

	hashmap_for_each(interrupt, &stats->interrupts) {
		struct interrupt_key key = interrupt->key;
		struct str name = key.soft	     ? softirq_str(key.number) :
				  interrupt->name[0] ? escape(interrupt->name) :
						       strf("irq %lld", key.number);

		if (!table_row(&table))
			continue;
		column(&table, "name", "INTERRUPT", -22,
		       shown_as(cell_text(name.text),
				strf("%s%s", key.soft ? "soft " : "", name.text).text));
		column(&table, "count", "count", 10, cell_count(interrupt->durations.count));
		add_times(&table, &interrupt->durations, true);
		put(table.row, "soft", json_boolean(key.soft));
		put(table.row, "number", json_integer(key.number));
	}
	table_end(&table);
}

/* JSON has the amount, and text its rate. */
static void add_rate(struct table *table, const char *key, const char *title, int width, bool known,
		     __u64 amount, const char *format, double rate)
{
	column(table, key, title, width,
	       known_if(known, shown_as(cell_count(amount), strf(format, rate).text)));
}

static void add_period(struct table *table, const struct stats *stats, unsigned int index)
{
	const struct stats_period *period = &stats->total.periods[index];
	const struct stats_row *busiest = stats->busiest[index];
	double length = max(period_length(stats, index), 1);
	/* Time that only slices show is spread evenly, which can overfill a period. */
	double busy = fmin(percent(period->cpu_ns, length * stats->capture->hello.cpus), 100);
	__u64 from_ns = index * stats->period_ns;

	table_row(table);
	add_rate(table, "from_ns", "FROM", 9, true, from_ns, "%.3f s", (double)from_ns / SEC);
	column(table, "length_ns", NULL, 0, cell_time(period_length(stats, index)));
	column(table, NULL, "", -11,
	       cell_printf(" %.*s", (int)lround(busy * BAR_COLUMNS / 100), "##########"));
	add_rate(table, "cpu_ns", "CPU", 6, knows_cpu(stats, period->cpu_ns), period->cpu_ns,
		 "%.0f%%", busy);
	add_rate(table, "queued_ns", "queued", 7, knows_waited(stats, period->queued_ns),
		 period->queued_ns, "%.2f", period->queued_ns / length);
	add_rate(table, "calls", "calls/s", 10, stats->knows[STAT_CALLS], period->calls, "%.0f",
		 period->calls / length * SEC);
	add_rate(table, "switches", "switches/s", 11, stats->knows[STAT_SWITCHES], period->switches,
		 "%.0f", period->switches / length * SEC);
	column(table, "busiest", " busiest", 0,
	       shown_as(known_if(busiest, cell_text(escape(busiest->name).text)),
			!busiest ? " -" : strf(" %s %.0f%%", escape(busiest->name).text,
					       percent(busiest->periods[index].cpu_ns, period->cpu_ns)).text));
}

/* In text, rates over a last sliver of time would be noise. */
static void add_periods(struct table table, const struct stats *stats)
{
	for (unsigned int i = 0; i < stats->nr_periods; i++)
		if (!table.out || !i || period_length(stats, i) >= stats->period_ns / 4)
			add_period(&table, stats, i);
	table_end(&table);
}

static struct str share_if(const struct stats *stats, bool known, __u64 ns)
{
	return known ? strf("%.1f%%", percent(ns, stats->capacity_ns)) : strf("unknown");
}

static void print_overview(FILE *out, const struct stats *stats)
{
	const struct capture *capture = stats->capture;
	const __u64 *sums = stats->total.sums;

	fprintf(out, "%s: %u processes, %u threads", capture_str(capture).text,
		stats->total.processes, stats->total.threads);
	fprintf(out, capture->trace.classes ? ", %llu events\n" : "\n", capture->trace.kept);
	fprintf(out, "CPUs %s busy, %s idle",
		share_if(stats, knows_cpu(stats, stats->busy_ns), stats->busy_ns).text,
		share_if(stats, stats->idle_ns || !stats->unknown_ns, stats->idle_ns).text);
	if (stats->knows[STAT_CPU_NS] && percent(stats->unknown_ns, stats->capacity_ns) >= 0.05)
		fprintf(out, ", %s not seen", share_if(stats, true, stats->unknown_ns).text);
	fprintf(out, "; interrupts %s, %s %s, kernel %s\n",
		share_if(stats, stats->knows[STAT_INTERRUPT_NS], stats->interrupt_ns).text,
		focus_is_set(&stats->model->focus) ? "in focus: user" : "user",
		share_if(stats, stats->knows[STAT_USER_NS], sums[STAT_USER_NS]).text,
		share_if(stats, stats->knows[STAT_KERNEL_NS], sums[STAT_KERNEL_NS]).text);
}

static void print_notes(FILE *out, const struct stats *stats)
{
	const struct trace *trace = &stats->capture->trace;

	fputc('\n', out);
	if (!trace->classes)
		fputs("NOTE ? is unknown without single events: see 'sketch record --events'\n", out);
	else if (memchr(stats->knows, false, sizeof(stats->knows)))
		fprintf(out, "NOTE ? is unknown with only these events: %s\n",
			class_list(trace->classes).text);
	if (stats->knows_call_times && !(trace->classes & CLASS_BIT(SKETCH_CLASS_SYSCALL)))
		fputs("NOTE only the system calls of the recorded classes are counted\n", out);
	if (stats->calls_open)
		fprintf(out, "NOTE %llu calls with no entry or no exit in the capture are left out\n",
			stats->calls_open);
	if (stats->events[SKETCH_EV_LOST])
		fprintf(out, "NOTE events were lost in %llu places; %llu calls across those are left out\n",
			stats->events[SKETCH_EV_LOST], stats->calls_in_doubt);
	if (stats->folded)
		fprintf(out, "NOTE %llu records did not fit the analysis, and count as [other]\n",
			stats->folded);
	print_losses(out, &stats->model->losses);
}

static struct table text_table(FILE *out, size_t most, bool all)
{
	return (struct table){ .out = out, .most = all ? 0 : most, .rest = "with --all" };
}

void print_stats_text(FILE *out, const struct stats *stats, bool all)
{
	print_overview(out, stats);
	add_processes(text_table(out, 10, all), stats);
	add_programs(text_table(out, 4, all), stats);
	if (stats->knows_waits)
		add_waits(out, NULL, &stats->total);
	add_syscalls(text_table(out, 12, all), stats, &stats->total);
	if (!focus_is_set(&stats->model->focus))
		add_interrupts(text_table(out, 4, all), stats);
	add_periods((struct table){ .out = out }, stats);
	print_notes(out, stats);
}

json_t *stats_json(const struct stats *stats)
{
	json_t *root = begin_json(stats->capture, &stats->model->losses), *child;

	put_string(root, "classes", class_list(stats->capture->trace.classes).text);
	child = put_child(root, "machine", json_object());
	put_number(child, "capacity_ns", stats->capacity_ns);
	put_number(child, "busy_ns", stats->busy_ns);
	put_number(child, "idle_ns", stats->idle_ns);
	put_number(child, "unknown_ns", stats->unknown_ns);
	put_cell(child, "interrupt_ns",
		 time_if(stats->knows[STAT_INTERRUPT_NS], stats->interrupt_ns));
	add_interrupts(json_table(root, "interrupts"), stats);
	child = put_child(root, "events", json_object());
	for (unsigned int type = 0; type < SKETCH_EV_TYPES; type++)
		if (stats->events[type])
			put_number(child, event_types[type].name, stats->events[type]);
	add_sums(&(struct table){ .row = put_child(root, "total", json_object()) }, stats,
		 &stats->total);
	add_syscalls(json_table(root, "syscalls"), stats, &stats->total);
	add_processes(json_table(root, "processes"), stats);
	add_programs(json_table(root, "programs"), stats);
	add_periods(json_table(root, "periods"), stats);
	put_cell(root, "calls_open",
		 known_if(stats->knows_call_times, cell_count(stats->calls_open)));
	put_cell(root, "calls_in_doubt",
		 known_if(stats->knows_call_times, cell_count(stats->calls_in_doubt)));
	put_number(root, "reused_ids", stats->reused_ids);
	put_number(root, "folded", stats->folded);
	return root;
}
