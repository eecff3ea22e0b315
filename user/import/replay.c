// SPDX-License-Identifier: GPL-2.0
/* Hosts the module's engine, in place of its probes and workers, and dispatches each event. */
#include <stdlib.h>

#include "capture/event.h"
#include "import/replay.h"
#include "kmod/engine/objects.h"

#define RING_BYTES		(1 << 20)
#define MAX_AGE_NS		(30 * SEC)
#define MAX_TIME_NS		(1ULL << 62)
#define MAX_TID			(1 << 30)
/* CPUs' clocks differ by far less. More means that recordings were joined, or a time is damaged. */
#define MAX_BACKWARDS_NS	SEC
#define MAX_LEADING_UNREADABLE	1000

_Static_assert(RAW_TYPES <= 64, "replay.seen has a bit for each");

void *ske_zalloc(size_t count, size_t size)
{
	return must_zalloc(count, size);
}

void ske_zfree(void *memory)
{
	free(memory);
}

/* No pipe or socket is ever named. */
bool ske_ref_is_empty(const struct ske_ref *ref)
{
	return true;
}

/* The ring is looked at after every event instead. */
static void ignore_kick(struct ske_cpu *cpu)
{
}

static void free_task(struct replay *replay, struct task *task)
{
	free(task);
}

/* All CPUs write to one ring, which keeps their records in order. */
struct cpu *cpu_get(struct replay *replay, __u32 id)
{
	struct cpu *cpu = replay->cpus[id];

	if (cpu)
		return cpu;
	cpu = must_zalloc(1, sizeof(*cpu));
	ske_cpu_init(&cpu->engine, id, 1, 1);
	ske_cpu_destroy(&cpu->engine);
	cpu->engine.rings = replay->shared.rings;
	cpu->engine.default_ring = replay->shared.default_ring;
	cpu->engine.objects = replay->shared.objects;
	cpu->engine.kick = ignore_kick;
	cpu->engine.max_age_ns = MAX_AGE_NS;
	replay->cpus[id] = cpu;
	return cpu;
}

void engine_stitch(struct replay *replay, bool only_if_filling)
{
	const struct ske_ring *ring = replay->shared.default_ring;

	if (only_if_filling && ring->head - ring->tail < RING_BYTES / 8)
		return;
	for (__u32 passes = ske_stitcher_begin(replay->stitcher, replay->now_ns); passes; passes--)
		ske_stitcher_pass(replay->stitcher, passes);
}

static void engine_sweep(struct replay *replay)
{
	engine_stitch(replay, false);
	ske_stitcher_expire(replay->stitcher);
	for (struct ske_list *node = replay->busy.next, *next; node != &replay->busy; node = next) {
		struct task *task = container_of(node, struct task, busy);
		struct ske_thread *thread = &task->thread;
		struct cpu *cpu = replay->cpus[thread->cpu];

		next = node->next;
		/* A gap on its CPU may yet be reported, so charge only the time that was seen. */
		ske_thread_flush(&cpu->engine, thread, false,
				 thread->state == SKE_RUNNING ? cpu->last_ns : replay->now_ns);
		if (thread->state != SKE_RUNNING && ske_thread_is_flushed(thread)) {
			ske_list_remove(node);
			ske_list_init(node);
		}
		engine_stitch(replay, true);
	}
}

void write_event(struct replay *replay, const struct cpu *cpu, struct event event)
{
	event.time_ns = replay->now_ns;
	event.cpu = cpu->engine.id;
	event.tid = tid_on(cpu);
	stream_event(&replay->stream, &event);
}

struct replay *replay_new(struct sink sink, struct import_summary *summary, const char *arch,
			  const char *path)
{
	struct replay *replay = must_zalloc(1, sizeof(*replay));

	replay->summary = summary;
	replay->path = path;
	replay->hello.header = (struct sketch_header){ SKETCH_REC_HELLO, 0, sizeof(replay->hello) };
	replay->hello.version = SKETCH_ABI_VERSION;
	snprintf(replay->hello.release, sizeof(replay->hello.release), "[unknown]");
	if (arch)
		copy_name(replay->hello.arch, sizeof(replay->hello.arch), arch, strlen(arch));
	stream_init(&replay->stream, sink);
	ske_list_init(&replay->busy);
	ske_cpu_init(&replay->shared, 0, 1, RING_BYTES);
	replay->shared.objects = ske_objects_create(64);
	replay->stitcher = ske_stitcher_create(&(struct ske_stitcher_config){
		.pending = 4096, .shapes = 256, .edges = 256, .tiers = STREAM_TIERS, .nr_rings = 1,
		.max_age_ns = MAX_AGE_NS,
	});
	replay->stitcher->rings[0] = replay->shared.default_ring;
	replay->stitcher->sink = &replay->stream.stitched;
	return replay;
}

void replay_free(struct replay *replay)
{
	tasks_visit(replay, free_task);
	for (size_t i = 0; i < TRACE_MAX_CPUS; i++)
		free(replay->cpus[i]);
	ske_stitcher_destroy(replay->stitcher);
	ske_objects_destroy(replay->shared.objects);
	ske_cpu_destroy(&replay->shared);
	stream_free(&replay->stream);
	survey_free(&replay->survey);
	spool_free(&replay->spool);
	hashmap_free(&replay->syscalls);
	free(replay);
}

static void count_cpus(struct replay *replay, __s64 cpus)
{
	if (cpus > replay->hello.cpus && cpus <= TRACE_MAX_CPUS)
		replay->hello.cpus = cpus;
}

static void take_system(struct replay *replay, const struct raw_event *event)
{
	struct sketch_hello *hello = &replay->hello;

	if (!hello->arch[0])
		copy_name(hello->arch, sizeof(hello->arch), event->comms[0], SKETCH_NAME_LEN);
	if (event->size)
		copy_name(hello->release, sizeof(hello->release), event->text, event->size);
	count_cpus(replay, event->args[0]);
	replay->survey.has_overrun |= event->args[1] > 0;
	replay->survey.has_no_overrun |= !event->args[1];
	replay->counters[LOST_EVENTS] += event->args[1] > 0 ? event->args[1] : 0;
	replay->counters[LOST_BUFFERS] += event->args[2] > 0 ? event->args[2] : 0;
}

static bool is_tid(__s64 value)
{
	return value >= 0 && value < MAX_TID;
}

static bool is_valid(const struct raw_event *event)
{
	const __u64 *args = (const __u64 *)event->args;

	if (event->cpu >= TRACE_MAX_CPUS || event->time_ns >= MAX_TIME_NS ||
	    (event->tid != EVENT_NO_TID && !is_tid(event->tid)))
		return false;
	switch (event->type) {
	case SKETCH_EV_SWITCH:
		return is_tid(args[0]) && is_tid(args[3]) && args[1] <= SKETCH_STATE_OTHER;
	case SKETCH_EV_LOST:
		return event->args[0] >= 0;
	case SKETCH_EV_WAKING:
	case SKETCH_EV_FORK:
	case RAW_WAKEUP:
	case RAW_WAKEUP_NEW:
	case RAW_STATEDUMP:
		return is_tid(args[0]);
	case SKETCH_EV_SOFTIRQ_ENTRY:
	case SKETCH_EV_SOFTIRQ_EXIT:
		return args[0] < TRACE_SOFTIRQS;
	case SKETCH_EV_MIGRATE:
		return is_tid(args[0]) && args[1] < TRACE_MAX_CPUS && args[2] < TRACE_MAX_CPUS;
	default:
		return event->type != SKETCH_EV_THREAD && event->type != SKETCH_EV_STACK &&
		       event->type != RAW_UNREADABLE;
	}
}

static void start(struct replay *replay)
{
	replay->first_ns = replay->now_ns;
	replay->hello.now_ns = replay->now_ns;
	replay->hello.since_ns = replay->now_ns;
	stream_record(&replay->stream, &replay->hello.header);
	name_kernel_events(replay);
	write_counters(replay);
	open_first_gaps(replay);
}

/* Time never goes back. To the engine and the reader, 0 is no time. */
static __u64 time_after(const struct raw_event *event, __u64 last_ns)
{
	return max(max(event->time_ns, last_ns), 1);
}

static void advance(struct replay *replay, const struct raw_event *event)
{
	replay->now_ns = time_after(event, replay->now_ns);
	replay->stream.now_ns = replay->now_ns;
	if (!replay->first_ns)
		start(replay);
	if (replay->now_ns >= replay->sweep_ns) {
		engine_sweep(replay);
		replay->sweep_ns = replay->now_ns + SKE_FLUSH_NS;
	}
}

static void track_cpu(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	switch (event->type) {
	case SKETCH_EV_IRQ_ENTRY:
	case SKETCH_EV_IRQ_EXIT:
		cpu->in_irq = event->type == SKETCH_EV_IRQ_ENTRY;
		replay->saw_handler |= cpu->in_irq && event->args[0] >= 0;
		break;
	case SKETCH_EV_SOFTIRQ_ENTRY:
	case SKETCH_EV_SOFTIRQ_EXIT:
		cpu->in_softirq = event->type == SKETCH_EV_SOFTIRQ_ENTRY;
		break;
	case SKETCH_EV_TIMER:
	case RAW_TIMER_EXIT:
		cpu->in_timer = event->type == SKETCH_EV_TIMER;
		replay->saw_hrtimer |= cpu->in_timer && event->args[0] == 1;
		break;
	case SKETCH_EV_BLOCK_DONE:
		cpu->device = event->args[0];
		cpu->device_ns = replay->now_ns;
		break;
	}
}

static void track_task(struct cpu *cpu, struct task *task, const struct raw_event *event)
{
	switch (event->type) {
	case SKETCH_EV_FAULT:
		ske_count(&cpu->engine, &task->thread, SKE_EVENT_FAULT);
		task->thread.op.type = SKE_OP_FAULT;
		break;
	case RAW_SIGNAL_DELIVER:
		ske_count(&cpu->engine, &task->thread, SKE_EVENT_SIGNAL);
		break;
	case SKETCH_EV_RECLAIM_BEGIN:
	case SKETCH_EV_RECLAIM_END:
		task->is_reclaiming = event->type == SKETCH_EV_RECLAIM_BEGIN;
		break;
	case SKETCH_EV_TASK_EXIT:
		task->is_exiting = true;
		break;
	case RAW_NEW_TASK:
		task->clone_flags = event->args[0];
		break;
	}
}

/* An event that moves no thread from one state to another. */
static void play_plain(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	struct event kept = { .type = event->type, .data = event->text, .size = event->size };

	track_cpu(replay, cpu, event);
	if (cpu->running)
		track_task(cpu, cpu->running, event);
	if (event->type >= SKETCH_EV_TYPES)
		return;
	for (unsigned int i = 0; i < SKETCH_TRACE_ARGS && event_types[event->type].args[i]; i++)
		kept.args[i] = event->args[i];
	if (event->type == SKETCH_EV_TASK_EXIT && cpu->running)
		kept.args[0] = cpu->running->exit_status;
	write_event(replay, cpu, kept);
}

static void (*const players[RAW_TYPES])(struct replay *, struct cpu *, const struct raw_event *) = {
	[SKETCH_EV_ENTER] = play_enter,
	[SKETCH_EV_EXIT] = play_exit,
	[SKETCH_EV_SWITCH] = play_switch,
	[SKETCH_EV_WAKING] = play_wakeup,
	[SKETCH_EV_MIGRATE] = play_migration,
	[SKETCH_EV_FORK] = play_fork,
	[SKETCH_EV_EXEC] = play_exec,
	[RAW_WAKEUP] = play_wakeup,
	[RAW_WAKEUP_NEW] = play_first_wakeup,
	[RAW_STATEDUMP] = play_statedump,
};

static void take_process(struct replay *replay, struct cpu *cpu, __u32 tgid)
{
	struct task *task = cpu->running;

	if (!task || !tgid || !is_tid(tgid))
		return;
	replay->saw_tgid = true;
	task->has_tgid = true;
	if (task->thread.tgid == tgid)
		return;
	task->thread.tgid = tgid;
	task_publish(replay, cpu, task);
}

static void play(struct replay *replay, struct cpu *cpu, const struct raw_event *event)
{
	advance(replay, event);
	tasks_make_room(replay);
	replay->seen |= 1ULL << event->type;
	close_gap(replay, cpu);
	cpu_sync_task(replay, cpu, event);
	take_process(replay, cpu, event->tgid);
	cpu->last_ns = replay->now_ns;
	/* With no switches, a task that seems to have the CPU may be asleep. */
	if (!saw(replay, SKETCH_EV_SWITCH)) {
		if (cpu->running)
			cpu->running->thread.charged_ns = replay->now_ns;
		cpu->since = replay->now_ns;
	}
	replay->saw_context |= event->context != CONTEXT_UNKNOWN;
	replay->counters[CAPPED_TEXT] += event->is_cut;
	cpu->engine.slicing = saw(replay, SKETCH_EV_ENTER);
	(players[event->type] ?: play_plain)(replay, cpu, event);
	track_wakeup(replay, event);
	open_next_gap(replay, cpu);
	engine_stitch(replay, true);
}

static int no_events(const struct replay *replay, struct error *error)
{
	const struct import_summary *summary = replay->summary;

	if (!summary->unreadable)
		return fail(error, STATUS_INPUT, "%s holds no events", replay->path);
	return fail(error, STATUS_INPUT,
		    "%s, %s %llu: this is no event of ftrace, trace-cmd, perf or LTTng, and none follows",
		    replay->path, summary->unit, summary->places[0]);
}

static int check_stream(const struct replay *replay, struct error *error)
{
	if (!stream_failed(&replay->stream))
		return 0;
	*error = replay->stream.error;
	return -1;
}

static void summary_count(struct import_summary *summary, const struct raw_event *event)
{
	bool is_syscall = event->type == SKETCH_EV_ENTER || event->type == SKETCH_EV_EXIT;
	const char *name = event->name;
	struct kind_count *kind;

	if (is_syscall && event->syscall[0])
		name = event->type == SKETCH_EV_ENTER ? "sys_enter_*" : "sys_exit_*";
	kind = hashmap_get_within(&summary->kinds, SUMMARY_KINDS, name) ?:
	       hashmap_get(&summary->kinds, "[other]");
	kind->count++;
	kind->is_used |= event->type != RAW_UNUSED;
	summary->events++;
	summary->unused += event->type == RAW_UNUSED;
}

static int take_event(struct replay *replay, const struct raw_event *event, struct error *error)
{
	struct survey *survey = &replay->survey;
	__u64 backwards_ns = span(event->time_ns, survey->now_ns);

	if (backwards_ns > MAX_BACKWARDS_NS)
		return fail(error, STATUS_INPUT,
			    "%s, %s %llu: the time goes back by %.3f s; import one recording at a time, in order",
			    replay->path, replay->summary->unit, event->position,
			    backwards_ns / 1e9);
	if (survey->events == SURVEY_MAX_EVENTS)
		return fail(error, STATUS_INPUT,
			    "%s passes the limit of %llu events; import a part", replay->path,
			    SURVEY_MAX_EVENTS);
	if (!survey_event(survey, event, time_after(event, survey->now_ns))) {
		replay->summary->duplicates++;
		return 0;
	}
	replay->counters[CAPPED_ORDER] += backwards_ns && event->time_ns;
	count_cpus(replay, event->cpu + 1);
	summary_count(replay->summary, event);
	return spool_put(&replay->spool, event, error);
}

/* The tracer's mark has no time of its own. The gap ends at its CPU's next event. */
static int take_gap(struct replay *replay, const struct raw_event *event, struct error *error)
{
	count_cpus(replay, event->cpu + 1);
	survey_lost_events(&replay->survey, event->cpu);
	replay->counters[LOST_EVENTS] += event->args[0];
	replay->counters[LOST_GAPS]++;
	return spool_put(&replay->spool, event, error);
}

int replay_put(void *target, const struct raw_event *event, struct error *error)
{
	struct replay *replay = target;
	struct import_summary *summary = replay->summary;

	if (!is_valid(event)) {
		if (summary->unreadable < SUMMARY_PLACES)
			summary->places[summary->unreadable] = event->position;
		summary->unreadable++;
		if (!summary->events && summary->unreadable == MAX_LEADING_UNREADABLE)
			return no_events(replay, error);
	} else if (event->type == RAW_NO_NEWLINE) {
		summary->unended = event->position;
	} else if (event->type == RAW_SYSTEM_INFO) {
		take_system(replay, event);
	} else if (event->type == SKETCH_EV_LOST) {
		return take_gap(replay, event, error);
	} else {
		return take_event(replay, event, error);
	}
	return 0;
}

static int play_spooled(void *target, const struct raw_event *event, struct error *error)
{
	struct replay *replay = target;
	struct cpu *cpu = cpu_get(replay, event->cpu);

	if (event->type == SKETCH_EV_LOST)
		cpu->gap_events = min(cpu->gap_events + event->args[0], ~0U);
	else
		play(replay, cpu, event);
	return check_stream(replay, error);
}

/* Passes on the spooled events of one stretch, and all of the tracer's marks of gaps. */
struct stretch {
	struct event_sink events;
	__u64 from_ns, until_ns, now_ns;
};

static int put_within(void *target, const struct raw_event *event, struct error *error)
{
	struct stretch *stretch = target;

	if (event->type != SKETCH_EV_LOST) {
		stretch->now_ns = time_after(event, stretch->now_ns);
		if (stretch->now_ns < stretch->from_ns || stretch->now_ns > stretch->until_ns)
			return 0;
	}
	return stretch->events.put(stretch->events.target, event, error);
}

static int survey_spooled(void *target, const struct raw_event *event, struct error *error)
{
	struct survey *survey = target;

	if (event->type == SKETCH_EV_LOST)
		survey_lost_events(survey, event->cpu);
	else
		survey_event(survey, event, time_after(event, survey->now_ns));
	return 0;
}

static int read_stretch(struct replay *replay, struct stretch stretch, struct event_sink events,
			struct error *error)
{
	stretch.events = events;
	return spool_read(&replay->spool, (struct event_sink){ put_within, &stretch }, error);
}

/* Only the time in which all CPUs were traced is played. What the rest lacks is then no loss. */
static int play_all(struct replay *replay, struct error *error)
{
	struct survey *survey = &replay->survey;
	struct stretch stretch = {};

	survey_finish(survey);
	if (survey_find_common(survey, &stretch.from_ns, &stretch.until_ns)) {
		survey_restart(survey);
		if (read_stretch(replay, stretch, (struct event_sink){ survey_spooled, survey },
				 error))
			return -1;
		survey_finish(survey);
		replay->summary->trimmed = replay->summary->events - survey->events;
	} else {
		stretch = (struct stretch){ .until_ns = ~0ULL };
	}
	replay->shared.counters[SKE_FOLDED_THREADS] += survey->folded;
	return read_stretch(replay, stretch, (struct event_sink){ play_spooled, replay }, error);
}

static int commonest_first(const void *left, const void *right)
{
	const struct kind_count *a = left, *b = right;

	return compare(b->count, a->count) ?: strcmp(a->key, b->key);
}

int replay_finish(struct replay *replay, struct error *error)
{
	if (!replay->summary->events)
		return no_events(replay, error);
	if (play_all(replay, error))
		return -1;
	close_last_gaps(replay);
	hashmap_sort(&replay->summary->kinds, commonest_first);
	write_threads(replay);
	tasks_visit(replay, task_suspend);
	engine_stitch(replay, false);
	ske_stitcher_finish_all(replay->stitcher);
	write_cpus(replay);
	stream_record(&replay->stream, &replay->hello.header);
	write_counters(replay);
	stream_end(&replay->stream);
	return check_stream(replay, error);
}
