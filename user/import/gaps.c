// SPDX-License-Identifier: GPL-2.0
/* Opens and closes the gaps that the survey found, as the replay comes to them. */
#include "import/replay.h"

static void open_gap(struct replay *replay, struct cpu *cpu, enum gap_cause gap, bool is_filtered)
{
	cpu_forget_task(replay, cpu);
	cpu->gap = gap;
	cpu->is_filtered = is_filtered;
	replay->open_gaps += !is_filtered;
}

void open_first_gaps(struct replay *replay)
{
	const struct survey *survey = &replay->survey;

	replay->counters[LOST_CPUS] = survey->untraced_cpus;
	for (__u32 id = 0; id < TRACE_MAX_CPUS; id++)
		if (survey->cpus[id] && survey->cpus[id]->first_gap)
			open_gap(replay, cpu_get(replay, id), survey->cpus[id]->first_gap, false);
}

/* Call after each event. */
void open_next_gap(struct replay *replay, struct cpu *cpu)
{
	const struct survey *survey = &replay->survey;
	enum gap_cause gap = survey_gap_after(survey, replay->played++);

	if (gap == GAP_LOST || (gap && !survey->is_filtered))
		open_gap(replay, cpu, gap, false);
	else if (!survey_sees_runs(survey, tid_on(cpu)))
		open_gap(replay, cpu, GAP_SWITCH, true);
	replay->counters[LOST_SWITCHES] += gap == GAP_SWITCH;
}

/* Call before the CPU's next event. */
void close_gap(struct replay *replay, struct cpu *cpu)
{
	struct event event = { .type = SKETCH_EV_LOST, .args = { cpu->gap_events } };
	bool is_late = cpu->gap == GAP_START && replay->now_ns > replay->first_ns;

	if (!cpu->gap)
		return;
	if (cpu->is_filtered) {
		event.data = "filter";
		event.size = strlen(event.data);
	} else {
		replay->open_gaps--;
		replay->gap_ns = replay->now_ns;
	}
	if (cpu->gap != GAP_START || is_late)
		write_event(replay, cpu, event);
	replay->counters[LOST_CPUS] += is_late;
	cpu->gap = GAP_NONE;
	cpu->gap_events = 0;
	cpu->seen_from = replay->now_ns;
}

/* With no further switch, a CPU's last task ran to the end, unless switches go missing. */
void close_last_gaps(struct replay *replay)
{
	const struct survey *survey = &replay->survey;

	for (__u32 id = 0; id < replay->hello.cpus; id++) {
		struct cpu *cpu = replay->cpus[id];

		if (!cpu)
			continue;
		if (!cpu->gap && survey->missed_switches && !survey->is_filtered &&
		    cpu->last_ns < replay->now_ns)
			open_gap(replay, cpu, GAP_SWITCH, false);
		close_gap(replay, cpu);
		if (survey->switches)
			cpu->last_ns = replay->now_ns;
	}
}
