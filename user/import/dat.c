// SPDX-License-Identifier: GPL-2.0
/* Reading trace-cmd's trace.dat through libtracecmd. */
#include "import/readers.h"

#define PURPOSE	"read trace.dat (the text of 'trace-cmd report -l -t' will do instead)"

#ifdef HAVE_TRACECMD

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "lib/hashmap.h"
#include "lib/util.h"

/* Of common_flags: in a hard interrupt, a soft one, or an NMI. */
#define INTERRUPT_FLAGS	0x58
/* While it only counts, the reader sends an empty event this often, for the watchdog. */
#define SIGN_OF_LIFE	256
#define APART_NS	(10 * SEC)
/* By one clock, the copies of an event in two buffers are no further apart than this. */
#define COPY_NS		MSEC

/* The last record that was read of a CPU. */
struct position {
	__u64 time_ns, offset;
};

/* The top buffer, or an instance. */
struct buffer {
	struct tracecmd_input *input;
	struct dat *dat;
	__u32 index;
	__u64 nr_switches, nr_events, nr_read;
	__u64 first_ns, last_ns;
	bool is_used, has_other_clock;
	struct position *positions;	/* by CPU */
};

/* How many events of one kind a buffer has of one task on one CPU. */
struct share {
	struct share_key {
		__u32 type, tid, cpu, buffer;
	} __packed key;
	__u64 count, last_ns;
};

struct dat {
	const char *path;
	struct event_sink events;
	struct error *error;
	struct tep_handle *tep;
	struct tep_event *format;
	struct tep_record *record;
	struct buffer buffers[SUMMARY_BUFFERS];
	__u32 nr_buffers;
	DECLARE_HASHMAP(struct share) shares;
	int result;
};

static const char *bytes_at(const struct dat *dat, __s64 offset, __s64 size)
{
	if (offset < 0 || size < 0 || offset + size > dat->record->size)
		return NULL;
	return (const char *)dat->record->data + offset;
}

static bool read_number(const struct dat *dat, int offset, int size, bool is_signed, __s64 *value)
{
	const char *bytes = bytes_at(dat, offset, size);
	unsigned int spare;

	if (!bytes || (size != 1 && size != 2 && size != 4 && size != 8))
		return false;
	spare = 64 - 8 * size;
	*value = LIB(tep_read_number)(dat->tep, bytes, size);
	if (is_signed)
		*value = (__s64)((__u64)*value << spare) >> spare;
	return true;
}

static bool read_field(const struct dat *dat, const struct tep_format_field *field, __s64 *value)
{
	return field && !(field->flags & TEP_FIELD_IS_ARRAY) &&
	       read_number(dat, field->offset, field->size, field->flags & TEP_FIELD_IS_SIGNED,
			   value);
}

static bool number_of(const void *source, const char *name, __s64 *value)
{
	const struct dat *dat = source;

	return read_field(dat, LIB(tep_find_field)(dat->format, name), value);
}

static const char *text_of(const void *source, const char *name, size_t *size)
{
	const struct dat *dat = source;
	const struct tep_format_field *field = LIB(tep_find_field)(dat->format, name);
	__s64 offset, length, place;

	if (!field)
		return NULL;
	offset = field->offset;
	length = field->size ?: dat->record->size - offset;
	if (field->flags & TEP_FIELD_IS_DYNAMIC) {
		if (!read_number(dat, field->offset, field->size, false, &place))
			return NULL;
		offset = (place & 0xffff) +
			 (field->flags & TEP_FIELD_IS_RELATIVE ? offset + length : 0);
		length = place >> 16 & 0xffff;
	}
	*size = length;
	return bytes_at(dat, offset, length);
}

static unsigned int take_raw_syscall(const struct dat *dat, bool enters, struct raw_event *event)
{
	const struct tep_format_field *args = LIB(tep_find_field)(dat->format, "args");

	if (!number_of(dat, "id", &event->number))
		return RAW_UNREADABLE;
	if (!enters)
		return number_of(dat, "ret", &event->args[0]) ? SKETCH_EV_EXIT : RAW_UNREADABLE;
	for (int i = 0; args && i < RAW_ARGS; i++)
		read_number(dat, args->offset + i * (args->size / RAW_ARGS),
			    args->size / RAW_ARGS, false, &event->args[i]);
	return SKETCH_EV_ENTER;
}

static void take_common(const struct dat *dat, struct raw_event *event)
{
	const char *comm;
	__s64 value;

	event->time_ns = dat->record->ts;
	copy_name(event->name, sizeof(event->name), dat->format->name, sizeof(event->name));
	if (read_field(dat, LIB(tep_find_common_field)(dat->format, "common_flags"), &value))
		event->context = value & INTERRUPT_FLAGS ? CONTEXT_INTERRUPT : CONTEXT_TASK;
	if (!read_field(dat, LIB(tep_find_common_field)(dat->format, "common_pid"), &value))
		return;
	event->tid = value;
	comm = LIB(tep_data_comm_from_pid)(dat->tep, value);
	if (comm && strcmp(comm, "<...>"))
		copy_name(event->comm, sizeof(event->comm), comm, sizeof(event->comm));
}

static void take_record(const struct dat *dat, struct raw_event *event)
{
	const struct fields fields = { number_of, text_of, dat };
	const char *entered, *syscall;

	take_common(dat, event);
	entered = after_prefix(event->name, "sys_enter");
	syscall = entered ?: after_prefix(event->name, "sys_exit");
	event->type = RAW_UNUSED;
	if (syscall && *syscall)
		fields_take_syscall(&fields, entered ? SKETCH_EV_ENTER : SKETCH_EV_EXIT,
				    syscall + 1, event);
	else if (syscall)
		event->type = take_raw_syscall(dat, entered, event);
	else
		fields_take(&fields, format_find(event->name), event);
}

static int put(struct dat *dat, const struct raw_event *event)
{
	dat->result = dat->result ?: dat->events.put(dat->events.target, event, dat->error);
	return dat->result;
}

static struct share_key share_of(const struct buffer *buffer, struct tep_record *record, int cpu)
{
	struct tep_handle *tep = buffer->dat->tep;

	return (struct share_key){ LIB(tep_data_type)(tep, record), LIB(tep_data_pid)(tep, record),
				   cpu, buffer->index };
}

/*
 * Buffers may hold the same events, with times that differ a little, or be filtered by task or by
 * CPU. So each share is read from the one buffer that has the most of it.
 */
static bool is_largest(const struct dat *dat, struct share_key key)
{
	__u32 own = key.buffer, best = own;
	__u64 most = 0;

	for (key.buffer = 0; key.buffer < dat->nr_buffers; key.buffer++) {
		const struct share *share = hashmap_find(&dat->shares, key);

		if (share && share->count > most && !dat->buffers[key.buffer].has_other_clock) {
			most = share->count;
			best = key.buffer;
		}
	}
	return best == own;
}

static int count_record(struct tracecmd_input *input, struct tep_record *record, int cpu,
			void *data)
{
	struct buffer *buffer = data;
	struct dat *dat = buffer->dat;
	const struct tep_event *format = LIB(tep_find_event_by_record)(dat->tep, record);
	struct share *share = hashmap_get(&dat->shares, share_of(buffer, record, cpu));
	struct raw_event event;

	share->count++;
	share->last_ns = record->ts;
	buffer->first_ns = buffer->first_ns ?: record->ts;
	buffer->last_ns = record->ts;
	buffer->nr_switches += format && !strcmp(format->name, "sched_switch");
	if (++buffer->nr_events % SIGN_OF_LIFE)
		return 0;
	raw_event_init(&event, RAW_SYSTEM_INFO, record->offset);
	return put(dat, &event);
}

/* @place counts the CPUs of all the buffers. */
static int on_record(struct tracecmd_input *input, struct tep_record *record, int place, void *data)
{
	int cpu = record->cpu;
	struct buffer *buffer = LIB(tracecmd_get_private)(input);
	struct dat *dat = data;
	struct raw_event event;

	if (record->missed_events) {
		raw_event_init(&event, SKETCH_EV_LOST, record->offset);
		event.cpu = cpu;
		event.args[0] = record->missed_events < 0 ? 0 : record->missed_events;
		put(dat, &event);
	}
	if ((unsigned int)cpu < TRACE_MAX_CPUS)
		buffer->positions[cpu] = (struct position){ record->ts, record->offset };
	if (dat->nr_buffers > 1 && !is_largest(dat, share_of(buffer, record, cpu)))
		return dat->result;
	buffer->nr_read++;
	raw_event_init(&event, RAW_UNREADABLE, record->offset);
	event.cpu = cpu;
	dat->record = record;
	dat->format = LIB(tep_find_event_by_record)(dat->tep, record);
	if (dat->format)
		take_record(dat, &event);
	return put(dat, &event);
}

/* The library has these functions, but its header does not promise them. */
static const char *ask(const char *name, struct tracecmd_input *input)
{
	const char *(*function)(struct tracecmd_input *input);

	function = dlsym(RTLD_DEFAULT, name);
	return (function ? function(input) : NULL) ?: "";
}

static const char *clock_of(const struct buffer *buffer)
{
	return ask("tracecmd_get_trace_clock", buffer->input);
}

static int describe_system(struct dat *dat, const char *clock)
{
	struct tracecmd_input *input = dat->buffers[0].input;
	char release[72] = "";
	struct raw_event event;

	if (!strcmp(clock, "counter") || !strcmp(clock, "x86-tsc") || !strcmp(clock, "uptime") ||
	    !strcmp(clock, "ppc-tb"))
		return fail(dat->error, STATUS_INPUT,
			    "%s: the clock %s counts ticks, not time; record with -C local, global or mono",
			    dat->path, clock);
	raw_event_init(&event, RAW_SYSTEM_INFO, 0);
	event.args[0] = LIB(tep_get_cpus)(dat->tep);
	if (sscanf(ask("tracecmd_get_uname", input), "%*s %*s %71s %15s", release,
		   event.comms[0]) == 2)
		raw_event_set_text(&event, release, strlen(release));
	return put(dat, &event);
}

/* At a damaged page the library ends that CPU's events, and says nothing. */
static int check_ends(struct dat *dat, const struct buffer *buffer)
{
	struct tep_record *(*read_last)(struct tracecmd_input *input, int cpu);

	read_last = dlsym(RTLD_DEFAULT, "tracecmd_read_cpu_last");
	for (int cpu = 0; read_last && cpu < TRACE_MAX_CPUS; cpu++) {
		const struct position *mark = &buffer->positions[cpu];
		const struct tep_record *last =
			mark->offset ? read_last(buffer->input, cpu) : NULL;

		if (mark->offset && (!last || last->ts > mark->time_ns))
			return fail(dat->error, STATUS_INPUT,
				    "%s is damaged after offset %llu: the rest of CPU %d cannot be read",
				    dat->path, mark->offset, cpu);
	}
	return 0;
}

static void keep_warnings(void)
{
	dup2(memfd_create("warnings", 0), STDERR_FILENO);
	LIB(tracecmd_set_loglevel)(TEP_LOG_WARNING);
}

/* If it is a CPU's last page that is damaged, only a warning tells. */
static int check_warnings(struct dat *dat)
{
	char text[4096] = "";

	if (pread(STDERR_FILENO, text, sizeof(text) - 1, 0) <= 0 || !strstr(text, "bad page"))
		return 0;
	return fail(dat->error, STATUS_INPUT, "%s is damaged: a CPU's last page cannot be read",
		    dat->path);
}

static int open_buffers(struct dat *dat)
{
	struct tracecmd_input *top = LIB(tracecmd_open)(dat->path, TRACECMD_FL_LOAD_NO_PLUGINS);
	int instances = top ? LIB(tracecmd_buffer_instances)(top) : 0;

	if (instances >= SUMMARY_BUFFERS)
		return fail(dat->error, STATUS_INPUT, "%s has %d instances, and the limit is %d",
			    dat->path, instances, SUMMARY_BUFFERS - 1);
	for (int i = 0; i <= instances; i++) {
		struct buffer *buffer = &dat->buffers[i];

		buffer->input = i ? LIB(tracecmd_buffer_instance_handle)(top, i - 1) : top;
		if (!buffer->input)
			return fail(dat->error, STATUS_INPUT,
				    "%s is cut short or damaged before the first event: libtracecmd cannot open %s",
				    dat->path, i ? "one of its instances" : "it");
		buffer->dat = dat;
		buffer->index = i;
		LIB(tracecmd_set_private)(buffer->input, buffer);
	}
	dat->nr_buffers = instances + 1;
	dat->tep = LIB(tracecmd_get_tep)(top);
	return 0;
}

/* A share that is as large in both buffers is taken to be the same events. */
static bool copies_are_apart(const struct dat *dat, const struct buffer *a, const struct buffer *b)
{
	const struct share *share, *copy;
	__u64 apart = 0, together = 0;

	hashmap_for_each(share, &dat->shares) {
		struct share_key key = share->key;

		key.buffer = b->index;
		copy = hashmap_find(&dat->shares, key);
		if (share->key.buffer != a->index || !copy || copy->count != share->count)
			continue;
		if (llabs((__s64)(share->last_ns - copy->last_ns)) > (__s64)COPY_NS)
			apart += share->count;
		else
			together += share->count;
	}
	return apart > together;
}

/* trace-cmd may write the top buffer's clock for every instance, so the times are compared too. */
static bool clocks_differ(const struct dat *dat, const struct buffer *a, const struct buffer *b)
{
	return strcmp(clock_of(a), clock_of(b)) || copies_are_apart(dat, a, b) ||
	       span(min(a->last_ns, b->last_ns), max(a->first_ns, b->first_ns)) > APART_NS;
}

/* Events of different clocks have no order. That of the buffer with the most switches is kept. */
static const char *choose_buffers(struct dat *dat)
{
	const struct buffer *main = dat->buffers;
	const struct share *share;

	for (struct buffer *buffer = dat->buffers; buffer < dat->buffers + dat->nr_buffers;
	     buffer++) {
		LIB(tracecmd_iterate_events)(buffer->input, NULL, 0, count_record, buffer);
		if ((compare(buffer->nr_switches, main->nr_switches) ?:
		     compare(buffer->nr_events, main->nr_events)) > 0)
			main = buffer;
	}
	for (__u32 i = 0; i < dat->nr_buffers; i++)
		dat->buffers[i].has_other_clock = clocks_differ(dat, &dat->buffers[i], main);
	hashmap_for_each(share, &dat->shares) {
		struct buffer *buffer = &dat->buffers[share->key.buffer];

		buffer->is_used |= !buffer->has_other_clock && is_largest(dat, share->key);
	}
	return clock_of(main);
}

static int describe_buffer(struct dat *dat, const struct buffer *buffer)
{
	const char *name = NULL;
	struct raw_event event;

	if (buffer->index)
		name = LIB(tracecmd_buffer_instance_name)(dat->buffers[0].input, buffer->index - 1);
	raw_event_init(&event, RAW_SYSTEM_INFO, 0);
	copy_name(event.name, sizeof(event.name), name && *name ? name : "[top]",
		  sizeof(event.name));
	event.args[2] = buffer->has_other_clock && buffer->nr_events;
	event.args[3] = buffer->nr_read;
	event.args[4] = buffer->has_other_clock ? 0 : span(buffer->nr_read, buffer->nr_events);
	event.args[5] = buffer->has_other_clock ? buffer->nr_events : 0;
	return put(dat, &event);
}

static int read_buffers(struct dat *dat)
{
	struct tracecmd_input *inputs[SUMMARY_BUFFERS];
	int count = 0;

	for (__u32 i = 0; i < dat->nr_buffers; i++) {
		dat->buffers[i].positions = must_zalloc(TRACE_MAX_CPUS, sizeof(struct position));
		if (dat->buffers[i].is_used)
			inputs[count++] = dat->buffers[i].input;
	}
	LIB(tracecmd_iterate_events_multi)(inputs, count, on_record, dat);
	for (__u32 i = 0; i < dat->nr_buffers; i++)
		if (dat->result || check_ends(dat, &dat->buffers[i]) ||
		    (dat->nr_buffers > 1 && describe_buffer(dat, &dat->buffers[i])))
			return -1;
	return check_warnings(dat);
}

int read_dat(const char *path, struct event_sink events, struct error *error)
{
	struct dat dat = { .path = path, .events = events, .error = error };

	if (library_load("libtracecmd.so.1", "tracecmd_iterate_events_multi", PURPOSE, error) ||
	    open_buffers(&dat))
		return -1;
	keep_warnings();
	if (dat.nr_buffers == 1) {
		dat.buffers[0].is_used = true;
		return describe_system(&dat, clock_of(dat.buffers)) ?: read_buffers(&dat);
	}
	/* Opening the file again is the library's only way back to the start. */
	return describe_system(&dat, choose_buffers(&dat)) ?: open_buffers(&dat) ?:
	       read_buffers(&dat);
}

#else

int read_dat(const char *path, struct event_sink events, struct error *error)
{
	return library_left_out("libtracecmd", PURPOSE, error);
}

#endif
