// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "capture/event.h"
#include "events/fields.h"
#include "model/text.h"
#include "stats/output.h"

#define UNKNOWN		"?"
#define ROW		"%-16s %7s %8s %8s %8s %8s %8s %8s %8s %7s\n"
#define CALL		"%-22s %10s %8s %9s %9s %9s %9s%s%s\n"
#define SPELLS		"%-22s %10s %9s %9s %9s\n"
#define PERIOD		"%9s  %-10s %6s %7s %10s %11s  %s\n"
#define BAR_COLUMNS	10

struct str interrupt_str(const struct stats_interrupt *interrupt)
{
	if (interrupt->soft)
		return softirq_str(interrupt->number);
	return interrupt->name[0] ? escape(interrupt->name) :
				    strf("irq %lld", interrupt->number);
}

static struct str time_if(bool known, __u64 ns)
{
	return !known ? strf(UNKNOWN) : ns ? time_str(ns) : strf("0");
}

static struct str count_if(bool known, __u64 count)
{
	return known ? strf("%llu", count) : strf(UNKNOWN);
}

static struct str sum_str(const struct stats *stats, const struct stats_row *row,
			  enum stats_sum sum)
{
	return (sum <= STAT_INTERRUPT_NS ? time_if : count_if)(stats->knows[sum], row->sums[sum]);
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
	fprintf(out, "CPUs %s busy, %s idle", share_if(stats, stats->knows[STAT_CPU_NS], stats->busy_ns).text,
		share_if(stats, stats->idle_ns || !stats->unknown_ns, stats->idle_ns).text);
	if (stats->knows[STAT_CPU_NS] && percent(stats->unknown_ns, stats->capacity_ns) >= 0.05)
		fprintf(out, ", %s not seen", share_if(stats, true, stats->unknown_ns).text);
	fprintf(out, "; interrupts %s, %s %s, kernel %s\n",
		share_if(stats, stats->knows[STAT_INTERRUPT_NS], stats->interrupt_ns).text,
		focus_is_set(&stats->focus) ? "in focus: user" : "user",
		share_if(stats, stats->knows[STAT_USER_NS], sums[STAT_USER_NS]).text,
		share_if(stats, stats->knows[STAT_KERNEL_NS], sums[STAT_KERNEL_NS]).text);
}

/* Programs are only worth a line if they are several processes. */
static void print_rows(FILE *out, const struct stats *stats, bool programs, size_t most)
{
	const struct stats_row *row;
	size_t count = 0;

	map_for_each(row, programs ? &stats->programs : &stats->processes) {
		const struct durations *waits = row->waits;

		if ((programs && row->processes < 2) || count++ >= most)
			continue;
		if (count == 1)
			fprintf(out, "\n" ROW, programs ? "PROGRAM" : "PROCESS", programs ? "pids" : "pid",
				"CPU", "user", "kernel", "irq", "queued", "stalled", "calls", "faults");
		fprintf(out, ROW, escape(row->name).text,
			count_if(true, programs ? row->processes : row->pid).text,
			sum_str(stats, row, STAT_CPU_NS).text, sum_str(stats, row, STAT_USER_NS).text,
			sum_str(stats, row, STAT_KERNEL_NS).text,
			sum_str(stats, row, STAT_INTERRUPT_NS).text,
			time_if(stats->knows_waits, waits[SKETCH_WHY_CPU].total_ns).text,
			time_if(stats->knows_waits,
				waits[SKETCH_WHY_LOCK].total_ns + waits[SKETCH_WHY_IO].total_ns +
				waits[SKETCH_WHY_MEMORY].total_ns + waits[SKETCH_WHY_FULL].total_ns).text,
			sum_str(stats, row, STAT_CALLS).text, sum_str(stats, row, STAT_FAULTS).text);
	}
	print_more(out, most, count, "with --all");
}

static void print_durations(FILE *out, const char *name, const struct durations *durations)
{
	fprintf(out, SPELLS, name, count_if(true, durations->count).text,
		time_if(true, durations->total_ns).text,
		time_if(durations->count, durations->total_ns / max(durations->count, 1)).text,
		time_if(durations->count, durations->max_ns).text);
}

static void print_waits(FILE *out, const struct stats *stats)
{
	static const char *const names[SKETCH_REASONS] = {
		[SKETCH_WHY_EMPTY] = "input",	[SKETCH_WHY_FULL] = "room to write",
		[SKETCH_WHY_LOCK] = "a lock",	[SKETCH_WHY_IO] = "I/O or the kernel",
		[SKETCH_WHY_SLEEP] = "time",	[SKETCH_WHY_CPU] = "a CPU",
		[SKETCH_WHY_MEMORY] = "memory",
	};

	if (!stats->total.waits[SKETCH_WHY_CPU].count)
		return;
	fprintf(out, "\n" SPELLS, "WAITS for", "count", "total", "mean", "max");
	for (unsigned int i = 0; i < SKETCH_REASONS; i++)
		if (stats->total.waits[i].count)
			print_durations(out, names[i], &stats->total.waits[i]);
}

static void print_calls(FILE *out, const struct stats *stats, size_t most)
{
	const struct map *calls = &stats->total.calls;
	bool timed = stats->knows_call_times;

	if (calls->count)
		fprintf(out, "\n" CALL, "SYSTEM CALL", "count", "errors", "total", "mean", "max", "on CPU",
			"", "");
	for (size_t i = 0; i < calls->count && i < most; i++) {
		const struct stats_call *call = calls->entries[i];
		const struct durations *durations = &call->durations;

		fprintf(out, CALL, event_str(stats->capture, call->call).text,
			count_if(true, durations->count).text, count_if(timed, call->errors).text,
			time_if(timed, durations->total_ns).text,
			time_if(timed, durations->total_ns / max(durations->count, 1)).text,
			time_if(timed, durations->max_ns).text,
			time_if(stats->knows[STAT_KERNEL_NS], call->cpu_ns).text, call->errors ? "  " : "",
			call->errors ? errno_str(call->last_error).text : "");
	}
	print_more(out, most, calls->count, "with --all");
}

static void print_interrupts(FILE *out, const struct map *interrupts, size_t most)
{
	if (interrupts->count)
		fprintf(out, "\n" SPELLS, "INTERRUPT", "count", "total", "mean", "max");
	for (size_t i = 0; i < interrupts->count && i < most; i++) {
		const struct stats_interrupt *interrupt = interrupts->entries[i];

		print_durations(out, strf("%s%s", interrupt->soft ? "soft " : "",
					  interrupt_str(interrupt).text).text, &interrupt->durations);
	}
	print_more(out, most, interrupts->count, "with --all");
}

static void print_period(FILE *out, const struct stats *stats, unsigned int index)
{
	const struct stats_period *period = &stats->total.periods[index];
	const struct stats_row *busiest = stats->busiest[index];
	double length = max(period_length(stats, index), 1);
	/* A slice's time is spread evenly over its length, which can overfill a period. */
	double busy = fmin(percent(period->cpu_ns, length * stats->capture->hello.cpus), 100);
	int bar = lround(busy * BAR_COLUMNS / 100);

	fprintf(out, PERIOD, strf("%.3f s", (double)index * stats->period_ns / SEC).text,
		strf("%.*s", bar, "##########").text,
		stats->knows[STAT_CPU_NS] ? strf("%.0f%%", busy).text : UNKNOWN,
		stats->knows_waits ? strf("%.2f", period->queued_ns / length).text : UNKNOWN,
		stats->knows[STAT_CALLS] ? strf("%.0f", period->calls / length * SEC).text : UNKNOWN,
		stats->knows[STAT_SWITCHES] ? strf("%.0f", period->switches / length * SEC).text :
					      UNKNOWN,
		busiest ? strf("%s %.0f%%", escape(busiest->name).text,
			       percent(busiest->periods[index].cpu_ns, period->cpu_ns)).text : "-");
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
	if (stats->reused_ids)
		fprintf(out, "NOTE %llu ids were given out again, and are counted with their last owner\n",
			stats->reused_ids);
	if (stats->folded)
		fprintf(out, "NOTE %llu records did not fit the analysis, and count as [other]\n",
			stats->folded);
	print_losses(out, &stats->losses);
}

void print_stats_text(FILE *out, const struct stats *stats, bool all)
{
	size_t more = all ? ~0UL / 2 : 0;

	print_overview(out, stats);
	print_rows(out, stats, false, 10 + more);
	print_rows(out, stats, true, 4 + more);
	print_waits(out, stats);
	print_calls(out, stats, 12 + more);
	if (!focus_is_set(&stats->focus))
		print_interrupts(out, &stats->interrupts, 4 + more);
	fprintf(out, "\n" PERIOD, "FROM", "", "CPU", "queued", "calls/s", "switches/s", "busiest");
	/* Rates over a last sliver of time would be noise. */
	for (unsigned int i = 0; i < stats->nr_periods; i++)
		if (!i || period_length(stats, i) >= stats->period_ns / 4)
			print_period(out, stats, i);
	print_notes(out, stats);
}
