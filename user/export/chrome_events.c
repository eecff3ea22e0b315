// SPDX-License-Identifier: GPL-2.0
/* Single events: calls as spans of their thread, tasks and interrupts as spans of their CPU. */
#include "capture/event.h"
#include "export/chrome_tracks.h"
#include "lib/json.h"
#include "lib/util.h"

static json_t *args_of(struct chrome *chrome, const struct event *event, json_t *args)
{
	event_fields_of(&chrome->fields, chrome->capture, &chrome->names, event);
	put_event_fields(args, &chrome->fields);
	return args;
}

static void begin_span(struct open_span *open, const char *name, __u64 ns, json_t *args)
{
	snprintf(open->name, sizeof(open->name), "%.*s", (int)sizeof(open->name) - 1, name);
	open->since_ns = ns;
	open->args = args;
}

/* @doubt says why it may not really have ended then, or is NULL. */
static void end_span(struct chrome *chrome, struct track track, struct open_span *open, __u64 ns,
		     const char *doubt)
{
	if (!open->args)
		return;
	if (doubt)
		put_string(open->args, "doubt", doubt);
	draw_span(chrome, track, open->name, open->since_ns, ns, open->args);
	open->args = NULL;
}

/* Whatever is nested in it ends too. */
static void end_level(struct chrome *chrome, struct chrome_cpu *cpu, enum cpu_level level, __u64 ns,
		      const char *doubt)
{
	for (unsigned int i = LEVELS; i-- > level;)
		end_span(chrome, (struct track){ LANE_CPU, cpu->key.a }, &cpu->levels[i], ns,
			 doubt ?: i > level ? "no exit was seen" : NULL);
}

static void begin_task(struct chrome *chrome, struct chrome_cpu *cpu, __u32 tid, __u64 ns)
{
	if (tid && tid != EVENT_NO_TID)
		begin_span(&cpu->levels[LEVEL_TASK],
			   strf("%s %u", escape(trace_thread(&chrome->names, tid)->comm).text,
				tid).text, ns, json_object());
}

static void begin_handler(struct chrome *chrome, struct chrome_cpu *cpu, enum cpu_level level,
			  const struct event *event)
{
	json_t *args = args_of(chrome, event, json_object());
	const char *name = json_string_value(json_object_get(args, level == LEVEL_IRQ ? "name" : "vector"));

	end_level(chrome, cpu, level, event->time_ns, "no exit was seen");
	begin_span(&cpu->levels[level], name ?: "irq", event->time_ns, args);
}

/* Returns false if the event is none of the CPU's own. */
static bool draw_on_cpu(struct chrome *chrome, struct chrome_cpu *cpu, const struct event *event)
{
	switch (event->type) {
	case SKETCH_EV_SWITCH:
		end_level(chrome, cpu, LEVEL_TASK, event->time_ns, NULL);
		begin_task(chrome, cpu, event->args[0], event->time_ns);
		return true;
	case SKETCH_EV_IRQ_ENTRY:
	case SKETCH_EV_SOFTIRQ_ENTRY:
		begin_handler(chrome, cpu, event->type == SKETCH_EV_IRQ_ENTRY ? LEVEL_IRQ : LEVEL_SOFTIRQ,
			      event);
		return true;
	case SKETCH_EV_IRQ_EXIT:
	case SKETCH_EV_SOFTIRQ_EXIT:
		end_level(chrome, cpu, event->type == SKETCH_EV_IRQ_EXIT ? LEVEL_IRQ : LEVEL_SOFTIRQ,
			  event->time_ns, NULL);
		return true;
	case SKETCH_EV_LOST:
		chrome->gaps++;
		end_level(chrome, cpu, LEVEL_TASK, cpu->last_ns, "events were lost");
		draw_span(chrome, (struct track){ LANE_CPU, event->cpu }, "events lost",
			  cpu->last_ns ?: event->time_ns, event->time_ns,
			  args_of(chrome, event, json_object()));
		return true;
	default:
		return false;
	}
}

/* Returns false if the event neither begins nor ends a call. */
static bool draw_call(struct chrome *chrome, const struct event *event)
{
	struct chrome_thread *thread = chrome_thread(chrome, event->tid);
	struct track track = { LANE_CALLS, event->tid };

	if (event->type == SKETCH_EV_ENTER) {
		end_span(chrome, track, &thread->call, thread->call.since_ns, "no exit was seen");
		begin_span(&thread->call, event_str(chrome->capture, event->args[0]).text,
			   event->time_ns, args_of(chrome, event, json_object()));
		thread->gaps = chrome->gaps;
		return true;
	}
	if (event->type == SKETCH_EV_TASK_EXIT)
		end_span(chrome, track, &thread->call, event->time_ns, NULL);
	if (event->type != SKETCH_EV_EXIT || !thread->call.args)
		return false;
	args_of(chrome, event, thread->call.args);
	end_span(chrome, track, &thread->call, event->time_ns,
		 thread->gaps == chrome->gaps ? NULL : "events were lost meanwhile");
	return true;
}

static void draw_other(struct chrome *chrome, const struct chrome_cpu *cpu, const struct event *event)
{
	bool by_thread = event->tid && event->tid != EVENT_NO_TID;

	if (by_thread && draw_call(chrome, event))
		return;
	/* What an interrupt does is no deed of the thread that it interrupted. */
	by_thread &= !cpu->levels[LEVEL_SOFTIRQ].args && !cpu->levels[LEVEL_IRQ].args;
	draw_instant(chrome,
		     by_thread ? (struct track){ LANE_CALLS, event->tid } :
				 (struct track){ LANE_CPU, event->cpu },
		     event_types[event->type].name, event->time_ns, args_of(chrome, event, json_object()));
}

void draw_event(void *data, const struct event *event)
{
	struct chrome *chrome = data;
	struct chrome_cpu *cpu = chrome_cpu(chrome, event->cpu);

	trace_threads_see(&chrome->names, event);
	if (event->type == SKETCH_EV_THREAD || event->type == SKETCH_EV_STACK)
		return;
	/* With no switches to end it, a task would seem to keep the CPU. */
	if ((!cpu->last_ns || cpu->after_loss) && event->type != SKETCH_EV_LOST &&
	    chrome->capture->trace.classes & CLASS_BIT(SKETCH_CLASS_SCHED))
		begin_task(chrome, cpu, event->tid, event->time_ns);
	if (!draw_on_cpu(chrome, cpu, event))
		draw_other(chrome, cpu, event);
	cpu->after_loss = event->type == SKETCH_EV_LOST;
	cpu->last_ns = event->time_ns;
	chrome->last_event_ns = event->time_ns;
}

void draw_unfinished(struct chrome *chrome)
{
	const char *doubt = "the capture ended first";
	struct chrome_thread *thread;
	struct chrome_cpu *cpu;

	map_for_each(cpu, &chrome->cpus)
		end_level(chrome, cpu, LEVEL_TASK, chrome->last_event_ns, doubt);
	map_for_each(thread, &chrome->threads)
		end_span(chrome, (struct track){ LANE_CALLS, thread->key.a }, &thread->call,
			 chrome->last_event_ns, doubt);
}
