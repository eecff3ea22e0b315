// SPDX-License-Identifier: GPL-2.0
/* Plain C, so that the reader spells everything as the views do. */
#include "text.h"

/* The length of the UTF-8 sequence at @s, or 0 if it is not the shortest form of a character. */
static unsigned int decode(const unsigned char *s, u32 *character)
{
	static const u32 least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	unsigned int length, i;

	*character = *s;
	if (*s < 0x80)
		return 1;
	if (*s < 0xc0 || *s >= 0xf8)
		return 0;
	length = 2 + (*s >= 0xe0) + (*s >= 0xf0);
	*character &= 0x7f >> length;
	for (i = 1; i < length; i++) {
		if ((s[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (s[i] & 0x3f);
	}
	if (*character < least[length] || *character > 0x10ffff ||
	    (*character >= 0xd800 && *character <= 0xdfff))
		return 0;
	return length;
}

/* Separators of the views, controls, and what Unicode takes for a space or turns round. */
static bool is_unsafe(u32 c)
{
	return c <= ' ' || c == '=' || c == '>' || c == '\\' || (c >= 0x7f && c <= 0xa0) ||
	       c == 0x61c || c == 0x1680 || (c >= 0x2000 && c <= 0x200f) ||
	       (c >= 0x2028 && c <= 0x202f) || (c >= 0x205f && c <= 0x2069) || c == 0x3000;
}

/**
 * sk_escape - make a name safe for a key=value line and for a terminal
 * @out: the result, always terminated
 * @size: of @out, at least 1. The name is cut between characters if it is too long.
 * @name: any bytes up to a NUL
 *
 * Return: the length of the result.
 */
size_t sk_escape(char *out, size_t size, const char *name)
{
	const unsigned char *s = (const unsigned char *)name;
	size_t used = 0;

	while (*s) {
		u32 character;
		unsigned int length = decode(s, &character);

		if (length && !is_unsafe(character)) {
			if (used + length >= size)
				break;
			memcpy(out + used, s, length);
			used += length;
			s += length;
		} else {
			if (used + 4 >= size)
				break;
			snprintf(out + used, 5, "\\x%02x", *s++);
			used += 4;
		}
	}
	out[used] = '\0';
	return used;
}

/* The name of an untraced server's tier. */
char *sk_peer_name(char out[SK_TIER_NAME_LEN], const char *address)
{
	snprintf(out, SK_TIER_NAME_LEN, "[remote:%.53s]", address);
	return out;
}

const char *sk_kind_name(unsigned int kind)
{
	static const char * const names[SKETCH_KINDS] = {
		"other", "futex", "pipe", "tcp", "udp", "unix", "eventfd", "sysv", "signal", "fork",
		"exit", "timer", "block", "irq",
	};

	return names[kind < SKETCH_KINDS ? kind : SKETCH_KIND_OTHER];
}

const char *sk_reason_name(unsigned int reason)
{
	static const char * const names[SKETCH_REASONS] = {
		"empty", "full", "lock", "io", "sleep", "cpu", "memory",
	};

	return reason < SKETCH_REASONS ? names[reason] : "other";
}

const char *sk_queue_reason_name(unsigned int reason)
{
	static const char * const names[SKETCH_QUEUE_REASONS] = {
		"quota", "idle-cpu", "affinity", "neighbour", "saturation", "waking",
	};

	return reason < SKETCH_QUEUE_REASONS ? names[reason] : "other";
}

char *sk_object_text(char out[SK_OBJECT_TEXT], unsigned int kind, u64 object)
{
	/* 0 stands for an unknown object, but System V ids do start there. */
	switch (object || kind == SKETCH_KIND_SYSV ? kind : SKETCH_KIND_OTHER) {
	case SKETCH_KIND_FUTEX:
		snprintf(out, SK_OBJECT_TEXT, "0x%llx", object);
		break;
	case SKETCH_KIND_PIPE:
		snprintf(out, SK_OBJECT_TEXT, "pipe:[%llu]", object);
		break;
	case SKETCH_KIND_TCP:
	case SKETCH_KIND_UDP:
		snprintf(out, SK_OBJECT_TEXT, "%s:%u", sk_kind_name(kind), (u32)object);
		break;
	case SKETCH_KIND_UNIX:
		snprintf(out, SK_OBJECT_TEXT, "socket:[%llu]", object);
		break;
	case SKETCH_KIND_EVENTFD:
		snprintf(out, SK_OBJECT_TEXT, "eventfd:[%llu]", object);
		break;
	case SKETCH_KIND_SYSV:
		snprintf(out, SK_OBJECT_TEXT, "%s:%u", object & SKETCH_SYSV_SEM ? "sem" : "msg",
			 (u32)object);
		break;
	case SKETCH_KIND_BLOCK:
		snprintf(out, SK_OBJECT_TEXT, "dev:%u:%u", (u32)object >> 20, (u32)object & 0xfffff);
		break;
	default:
		snprintf(out, SK_OBJECT_TEXT, "-");
	}
	return out;
}

/* Three digits at most, such as "850 ns", "1.2 ms" or "312 s". */
char *sk_duration_text(char out[SK_DURATION_TEXT], u64 ns)
{
	static const char * const units[] = { "ns", "us", "ms", "s" };
	u64 scale = 1, tenths;
	unsigned int unit = 0;

	while (unit + 1 < ARRAY_SIZE(units) && ns >= 1000 * scale - scale / 2) {
		scale *= 1000;
		unit++;
	}
	tenths = unit ? (ns / (scale / 20) + 1) / 2 : 0;
	if (unit && tenths < 1000)
		snprintf(out, SK_DURATION_TEXT, "%u.%u %s", (u32)tenths / 10, (u32)tenths % 10,
			 units[unit]);
	else
		snprintf(out, SK_DURATION_TEXT, "%llu %s", unit ? (ns / (scale / 2) + 1) / 2 : ns,
			 units[unit]);
	return out;
}

static const char * const counter_names[SK_COUNTERS] = {
	[SK_EVENTS] = "events",
	[SK_SLICES] = "slices",
	[SK_SLICES_KEPT] = "slices_kept",
	[SK_SKETCHES] = "sketches",
	[SK_PARTIAL] = "partial",
	[SK_UNLINKED] = "unlinked",
	[SK_UNATTRIBUTED] = "unattributed",
	[SK_MERGED] = "merged",
	[SK_REMOTE_REQUESTS] = "remote_requests",
	[SK_LINKS_SEEN] = "links_seen",
	[SK_LINKS_INFERRED] = "links_inferred",
	[SK_LINKS_GUESSED] = "links_guessed",
	[SK_HANDSHAKES] = "handshakes",
	[SK_HOUSEKEEPING] = "housekeeping",
	[SK_LOST_RING] = "lost_ring",
	[SK_LOST_WAITS] = "lost_waits",
	[SK_LOST_STREAM] = "lost_stream",
	[SK_LOST_BUDGET_NS] = "lost_budget_ns",
	[SK_FOLDED_THREADS] = "folded_threads",
	[SK_FOLDED_EDGES] = "folded_edges",
	[SK_FOLDED_SHAPES] = "folded_shapes",
	[SK_FOLDED_TIERS] = "folded_tiers",
	[SK_FOLDED_OBJECTS] = "folded_objects",
	[SK_FOLDED_MESSAGES] = "folded_messages",
	[SK_FOLDED_PENDING] = "folded_pending",
	[SK_FOLDED_STAGES] = "folded_stages",
	[SK_FOLDED_EVENTS] = "folded_events",
	[SK_FOLDED_EXEMPLARS] = "folded_exemplars",
	[SK_FOLDED_SLICES] = "folded_slices",
	[SK_FOLDED_PEERS] = "folded_peers",
	[SK_CAPPED_AGE] = "capped_age",
	[SK_CAPPED_SIZE] = "capped_size",
	[SK_CAPPED_DEPTH] = "capped_depth",
	[SK_CAPPED_PATHS] = "capped_paths",
	[SK_CAPPED_LINKS] = "capped_links",
	[SK_MULTIPLEXED] = "multiplexed",
};

const char *sk_counter_name(enum sk_counter counter)
{
	return counter_names[counter];
}

/* "pool-2-thread-14" becomes "pool-2-thread", and "kworker/u8:3" "kworker". */
void sk_strip_index(char name[SKETCH_NAME_LEN], bool kernel)
{
	size_t end = strlen(name), cut = end;
	const char *slash = kernel ? strchr(name, '/') : NULL;

	while (cut && name[cut - 1] >= '0' && name[cut - 1] <= '9')
		cut--;
	if (slash && slash != name)
		cut = slash - name;
	else if (cut < end && cut > 1 && strchr("-_/:#. ", name[cut - 1]))
		cut--;
	else
		return;
	memset(name + cut, 0, SKETCH_NAME_LEN - cut);
}
