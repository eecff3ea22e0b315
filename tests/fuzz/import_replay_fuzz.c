// SPDX-License-Identifier: GPL-2.0
/*
 * The input is a list of events such as a library might make of a damaged trace.dat or CTF: a few
 * tasks on a few CPUs, doing anything in any order. Those libraries run in a child process, and
 * tests/host/import.sh gives them damaged files.
 */
#include "lib/util.h"
#include "import/import.h"
#include "import_check.h"

struct bytes {
	uint8_t type, place, time, name, args[RAW_ARGS];
};

static __s64 argument_of(uint8_t byte)
{
	static const __s64 odd[] = { UNKNOWN, INT64_MIN, INT64_MAX, 1LL << 32, 128, 129, 0x10000, -11 };

	return byte < 224 ? byte % 5 : odd[byte % ARRAY_SIZE(odd)];
}

static void make_event(const struct bytes *bytes, __u64 *now, struct raw_event *event)
{
	static const unsigned int common[] = {
		SKETCH_EV_SWITCH, SKETCH_EV_SWITCH, SKETCH_EV_WAKING, SKETCH_EV_ENTER, SKETCH_EV_EXIT,
		SKETCH_EV_FORK,
	};
	static const char *const syscalls[] = { "futex", "futex", "wait4", "read", "write", "clone", "" };
	static const char *const comms[] = { "", "a", "b-1", "kworker/0:1", "\xff =\n" };
	unsigned int tid = bytes->place / 3 % 12;

	raw_event_init(event, bytes->type < 128 ? bytes->type % RAW_TYPES :
						  common[bytes->type % ARRAY_SIZE(common)], 1);
	*now += 1ULL << bytes->time % 36;
	event->time_ns = *now - (bytes->time > 240 ? MSEC : 0);
	event->cpu = bytes->place % 3;
	event->tid = tid < 5 ? tid : EVENT_NO_TID;
	event->tgid = bytes->place > 200 ? 1 : EVENT_NO_TID;
	event->context = bytes->name % 3;
	for (unsigned int i = 0; i < RAW_ARGS; i++)
		event->args[i] = argument_of(bytes->args[i]);
	event->number = event->args[5];
	copy_name(event->syscall, sizeof(event->syscall), syscalls[bytes->name % ARRAY_SIZE(syscalls)], SIZE_MAX);
	copy_name(event->comms[0], sizeof(event->comms[0]), comms[bytes->name % ARRAY_SIZE(comms)], SIZE_MAX);
	copy_name(event->comms[1], sizeof(event->comms[1]), comms[bytes->name / 8 % ARRAY_SIZE(comms)], SIZE_MAX);
	raw_event_set_text(event, (const char *)bytes, bytes->name % sizeof(*bytes));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes *bytes = (const struct bytes *)data;
	struct check check;
	struct sink sink = check_begin(&check);
	struct replay *replay = replay_new(sink, &check.summary, NULL, "input");
	struct raw_event event;
	struct error error;
	__u64 now = SEC;
	int result = 0;

	for (size_t i = 0; !result && i < size / sizeof(*bytes); i++) {
		make_event(&bytes[i], &now, &event);
		result = replay_put(replay, &event, &error);
	}
	result = result ?: replay_finish(replay, &error);
	replay_free(replay);
	check_end(&check, result, &error);
	return 0;
}
