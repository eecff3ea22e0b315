// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "lib/util.h"
#include "capture/trace_threads.h"

static struct trace_thread *get(struct trace_threads *threads, __u32 tid)
{
	struct trace_thread **recent = &threads->recent[tid % ARRAY_SIZE(threads->recent)];

	if (*recent && (*recent)->tid == tid)
		return *recent;
	*recent = map_get(&threads->map, (struct key){ .a = tid }, sizeof(**recent));
	(*recent)->tid = tid;
	(*recent)->tgid = (*recent)->tgid ?: tid;
	if (!tid)
		memcpy((*recent)->comm, "idle", sizeof("idle"));
	return *recent;
}

static void set_comm(struct trace_thread *thread, const char *name, size_t size)
{
	memset(thread->comm, 0, sizeof(thread->comm));
	if (size)
		memcpy(thread->comm, name, earlier(size, sizeof(thread->comm) - 1));
}

static void inherit(struct trace_thread *heir, const struct trace_thread *from, __u32 tgid)
{
	memmove(heir->comm, from->comm, sizeof(heir->comm));
	heir->tier = from->tier;
	heir->tgid = tgid ?: heir->tid;
}

static void see_thread(struct trace_thread *thread, const struct event *event)
{
	thread->tgid = (__u32)event->args[1] ?: thread->tid;
	thread->tier = event->args[2];
	set_comm(thread, event->data, event->size);
}

/* Whichever thread of a process calls exec, it goes on as the leader. */
static void see_exec(struct trace_threads *threads, const struct event *event)
{
	struct trace_thread *thread = get(threads, event->tid);
	const char *path = event->data, *name;

	inherit(thread, get(threads, event->args[0] ?: event->tid), event->tid);
	if (!event->size)
		return;
	name = memrchr(path, '/', event->size);
	name = name ? name + 1 : path;
	set_comm(thread, name, path + event->size - name);
}

void trace_threads_see(struct trace_threads *threads, const struct event *event)
{
	/* Every CPU has an idle task of its own, and all have the tid 0. */
	__u32 tid = event->type == SKETCH_EV_EXEC ? event->tid : event->args[0];

	if (!tid)
		return;
	if (event->type == SKETCH_EV_THREAD) {
		see_thread(get(threads, tid), event);
	} else if (event->type == SKETCH_EV_FORK) {
		inherit(get(threads, tid), get(threads, event->tid), event->args[1]);
		get(threads, tid)->life++;
	} else if (event->type == SKETCH_EV_EXEC) {
		see_exec(threads, event);
	}
}

const struct trace_thread *trace_thread(struct trace_threads *threads, __u32 tid)
{
	return get(threads, tid);
}

void trace_threads_free(struct trace_threads *threads)
{
	map_free(&threads->map);
	memset(threads, 0, sizeof(*threads));
}
