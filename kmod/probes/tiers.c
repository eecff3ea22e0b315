// SPDX-License-Identifier: GPL-2.0
/*
 * The tier table, which is lockless: whoever wins the cmpxchg on a key fills in the
 * entry, and then publishes it.
 *
 * Tiers are forgotten while the probes run. An id has the entry's index in its low
 * bits, and a generation count above them. So a stale id in a message or a record
 * refers to nothing, and not to the entry's next tier.
 */
#include <linux/cgroup.h>
#include <linux/jiffies.h>
#include <net/ipv6.h>

#include "export/labels.h"
#include "export/text.h"
#include "params.h"
#include "tasks.h"

#define MAX_PROBES	64
/* Of the entries, this share may go to untraced servers. */
#define PEERS_ONE_IN	16
#define PART_BYTES	208
#define MAX_PARTS	DIV_ROUND_UP(SKETCH_CGROUP_LEN, PART_BYTES)

/* A key is a hash above a 16-bit id. A search continues past a freed key, and stops at 0. */
#define ID_MASK		0xffffULL
#define HASH_FREED	BIT_ULL(16)
#define HASH_TAKEN	BIT_ULL(17)	/* by a fixed tier, or by a further part of a path */
#define HASH_REAL	BIT_ULL(63)

struct tier {
	char name[SKETCH_NAME_LEN];
	char program[SKETCH_NAME_LEN];
	u64 program_key;	/* of the program, its script and the cgroup */
	u16 id;
	u16 next;		/* the entry that continues a long path, or 0 */
	bool published;
	bool is_peer;		/* an untraced server, whose address is in @path */
	char path[PART_BYTES];	/* and what follows it in struct sketch_tier */
};

/* Separate from struct tier, so that the scan for unused tiers touches few cache lines. */
struct use {
	unsigned long last;	/* in jiffies: when it was looked up, or had a thread at work */
	bool has_threads;
};

static u64 *keys __read_mostly;
static struct tier *tiers __read_mostly;
static struct use *uses __read_mostly;
static atomic_t taken;		/* entries in use */
static atomic_t peers;		/* of those, for untraced servers */
static atomic_t published;	/* tiers ever published */
static unsigned int kept;	/* entries left after tiers were last forgotten */
static bool refused;		/* a tier found no room since then */

static u32 index_of(u32 id)
{
	return id & (ske_params.tiers - 1);
}

static void publish(struct tier *tier, u16 id)
{
	WRITE_ONCE(tier->id, id);
	ske_store_release(&tier->published, true);
	atomic_inc_return_release(&published);
}

unsigned int ske_tiers_published(void)
{
	return atomic_read_acquire(&published);
}

/* No probe may be running. */
void ske_tiers_reset(void)
{
	unsigned int i;

	memset(keys, 0, ske_params.tiers * sizeof(*keys));
	memset(tiers, 0, ske_params.tiers * sizeof(*tiers));
	strscpy(tiers[SKETCH_TIER_OTHER].name, "[other]", SKETCH_NAME_LEN);
	strscpy(tiers[SKETCH_TIER_REMOTE].name, SKETCH_REMOTE_NAME, SKETCH_NAME_LEN);
	for (i = 0; i < SKETCH_FIXED_TIERS; i++) {
		keys[i] = HASH_TAKEN | i;
		publish(&tiers[i], i);
	}
	atomic_set(&taken, SKETCH_FIXED_TIERS);
	atomic_set(&peers, 0);
	kept = SKETCH_FIXED_TIERS;
}

int ske_tiers_init(void)
{
	keys = ske_zalloc(ske_params.tiers, sizeof(*keys));
	tiers = ske_zalloc(ske_params.tiers, sizeof(*tiers));
	uses = ske_zalloc(ske_params.tiers, sizeof(*uses));
	if (!keys || !tiers || !uses)
		return -ENOMEM;
	ske_tiers_reset();
	return 0;
}

void ske_tiers_exit(void)
{
	ske_zfree(keys);
	ske_zfree(tiers);
	ske_zfree(uses);
}

/* The id of the tier in entry @index, or -1. */
int ske_tier_at(unsigned int index)
{
	return ske_load_acquire(&tiers[index].published) ? READ_ONCE(tiers[index].id) : -1;
}

bool ske_tier_is_gone(u16 id)
{
	return ske_tier_at(index_of(id)) != id;
}

/* The result is valid until the next call. Needs the tracer's lock. */
const char *ske_tier_name(u16 id)
{
	const struct tier *tier = &tiers[ske_tier_is_gone(id) ? SKETCH_TIER_OTHER : index_of(id)];
	static char name[SKE_TIER_NAME_LEN];

	return tier->is_peer ? ske_peer_name(name, tier->path) : tier->name;
}

bool ske_tiers_share_program(u16 id, u16 other)
{
	u64 key = READ_ONCE(tiers[index_of(id)].program_key);

	return id == other || (key && key == READ_ONCE(tiers[index_of(other)].program_key));
}

/* Returns false if the tier is gone, or went meanwhile. Needs no lock. */
bool ske_tier_record(u16 id, struct sketch_tier *record)
{
	const struct tier *tier = &tiers[index_of(id)];
	size_t at = 0, size;

	if (ske_tier_is_gone(id))
		return false;
	memset(record, 0, sizeof(*record));
	record->id = id;
	record->place = index_of(id);
	memcpy(record->name, tier->name, SKETCH_NAME_LEN - 1);
	memcpy(record->program, tier->program, SKETCH_NAME_LEN - 1);
	do {
		size = min_t(size_t, PART_BYTES, SKETCH_CGROUP_LEN - 1 - at);
		memcpy(record->cgroup + at, tier->path, size);
		at += size;
		tier = &tiers[READ_ONCE(tier->next)];
	} while (tier != tiers && size);
	record->header.type = SKETCH_REC_TIER;
	record->header.size = SKETCH_TIER_SIZE(ske_tier_text_length(record));
	/* The copying comes before this check. Pairs with forget(). */
	smp_rmb();
	return !ske_tier_is_gone(id);
}

/*
 * Returns the index of @hash, or else of the first free entry, or -1. @found gets the
 * key there. Uses double hashing, since linear probing would cluster and reject keys
 * while there is room.
 */
static int search(u64 hash, u64 *found)
{
	u32 home = hash >> 40, stride = hash >> 24 | 1;
	int i, index, vacant = -1;

	for (i = 0; i < MAX_PROBES; i++) {
		u64 key, there;

		index = index_of(home + i * stride);
		key = READ_ONCE(keys[index]);
		there = key & ~ID_MASK;
		if (there == hash || (vacant < 0 && there <= HASH_FREED)) {
			vacant = index;
			*found = key;
		}
		if (!there || there == hash)
			break;
	}
	return vacant;
}

/*
 * Find the id of @hash, or take an entry and store @as in its key. Returns -1 if there
 * is no room.
 */
static int find_or_take(u64 hash, u64 as, bool *is_new)
{
	u64 found;
	int index;
	u16 id;

	*is_new = false;
	/* Each lost race leaves one free entry fewer, so the loop ends. */
	do {
		index = search(hash, &found);
		if (index < 0)
			return -1;
		if ((found & ~ID_MASK) == hash)
			return found & ID_MASK;
		id = found ? found + ske_params.tiers : index;
	} while (cmpxchg(&keys[index], found, as | id) != found);
	atomic_inc(&taken);
	*is_new = true;
	return id;
}

static u64 as_hash(u64 value)
{
	return (value & ~ID_MASK) | HASH_REAL;
}

/* Take extra entries for a long path, as far as possible. Returns the room for the path. */
static size_t take_parts(struct tier **parts, u64 hash, size_t length)
{
	unsigned int count = 1;
	bool is_new;
	int id;

	for (; count * PART_BYTES < length && count < MAX_PARTS; count++) {
		id = find_or_take(as_hash(ske_mix(hash, count)), HASH_TAKEN, &is_new);
		if (!is_new)
			break;
		parts[count] = &tiers[index_of(id)];
		WRITE_ONCE(parts[count - 1]->next, index_of(id));
	}
	return min3(length, (size_t)count * PART_BYTES, (size_t)SKETCH_CGROUP_LEN - 1);
}

/*
 * cgroup_path() takes a lock that probes may not. Version 2 cgroups cannot be renamed, so
 * their names are stable. Returns false if the path is too long, and keeps only its end.
 * The @size bytes of @names follow it, if there is room for them all.
 */
static bool write_path(struct tier *tier, u64 hash, struct cgroup *cgroup, const char *names,
		       size_t size)
{
	struct tier *parts[MAX_PARTS] = { tier };
	size_t whole = 0, room, at, length;
	struct cgroup *level;

	for (level = cgroup; cgroup_parent(level) && whole < SKETCH_CGROUP_LEN;
	     level = cgroup_parent(level))
		whole += 1 + strlen(ske_cgroup_name(level));
	length = whole ?: strlen("/");
	room = take_parts(parts, hash, length + size);
	for (at = length; room == length + size && at < room; at++)
		parts[at / PART_BYTES]->path[at % PART_BYTES] = names[at - length];
	room = min(room, whole);
	tier->path[0] = '/';
	for (at = room; at; cgroup = cgroup_parent(cgroup)) {
		const char *name = ske_cgroup_name(cgroup);

		for (length = strlen(name) + 1; length && at; length--) {
			at--;
			parts[at / PART_BYTES]->path[at % PART_BYTES] =
				length > 1 ? name[length - 2] : '/';
		}
	}
	if (room < whole)
		memset(tier->path, '.', 3);
	return room == whole;
}

static u64 mix_name(u64 key, const char *name)
{
	u64 words[SKETCH_NAME_LEN / 8];

	memcpy(words, name, sizeof(words));
	return ske_mix(ske_mix(key, words[0]), words[1]);
}

static void note_use(u16 id)
{
	unsigned long now = jiffies;

	if (READ_ONCE(uses[index_of(id)].last) != now)
		WRITE_ONCE(uses[index_of(id)].last, now);
}

static u64 program_key(const struct ske_slot *slot, struct cgroup *cgroup)
{
	u64 key = mix_name(ske_hash64(cgroup_id(cgroup)), slot->program);
	unsigned int at;

	for (at = 0; at < SKE_SCRIPT_LEN && slot->script[at]; at += SKETCH_NAME_LEN)
		key = mix_name(key, slot->script + at);
	return key;
}

/* The names are padded with NULs. Returns SKETCH_TIER_OTHER if the table is full. */
u16 ske_tier_intern(struct ske_cpu *cpu, const char *name, const struct ske_slot *slot,
		    struct task_struct *task, struct cgroup *cgroup)
{
	u64 key = program_key(slot, cgroup), hash = as_hash(mix_name(key, name));
	char names[SKE_NAMES_LEN] ske_unzeroed;
	bool is_new;
	int id = find_or_take(hash, hash, &is_new);
	struct tier *tier;

	if (id < 0) {
		cpu->counters[SKE_FOLDED_TIERS]++;
		if (!READ_ONCE(refused))
			WRITE_ONCE(refused, true);
		return SKETCH_TIER_OTHER;
	}
	note_use(id);
	if (!is_new)
		return id;
	tier = &tiers[index_of(id)];
	memcpy(tier->name, name, SKETCH_NAME_LEN - 1);
	memcpy(tier->program, slot->program, SKETCH_NAME_LEN - 1);
	WRITE_ONCE(tier->program_key, key);
	if (!write_path(tier, hash, cgroup, names, ske_identity_names(names, slot, task, cgroup)))
		cpu->counters[SKE_CAPPED_PATHS]++;
	publish(tier, id);
	return id;
}

/* The tier of an untraced server. Returns SKETCH_TIER_REMOTE if there are too many of those. */
u16 ske_tier_intern_peer(struct ske_cpu *cpu, const struct in6_addr *address, u16 port)
{
	u64 hash = as_hash(mix_name(ske_hash64(~(u64)port), (const char *)address)), found = 0;
	bool is_new = false;
	struct tier *tier;
	int id = -1;

	if (atomic_read(&peers) < ske_params.tiers / PEERS_ONE_IN)
		id = find_or_take(hash, hash, &is_new);
	else if (search(hash, &found) >= 0 && (found & ~ID_MASK) == hash)
		id = found & ID_MASK;
	if (id < 0) {
		cpu->counters[SKE_FOLDED_PEERS]++;
		return SKETCH_TIER_REMOTE;
	}
	note_use(id);
	if (!is_new)
		return id;
	atomic_inc(&peers);
	tier = &tiers[index_of(id)];
	strscpy_pad(tier->name, SKETCH_REMOTE_NAME, SKETCH_NAME_LEN);
	memset(tier->program, 0, SKETCH_NAME_LEN);
	WRITE_ONCE(tier->program_key, 0);
	if (ipv6_addr_v4mapped(address))
		snprintf(tier->path, PART_BYTES, "%pI4:%u", &address->s6_addr32[3], port);
	else
		snprintf(tier->path, PART_BYTES, "[%pI6c]:%u", address, port);
	tier->is_peer = true;
	publish(tier, id);
	return id;
}

/* A search fails well before the table is full. */
bool ske_tiers_are_crowded(void)
{
	unsigned int count = atomic_read(&taken);

	return READ_ONCE(refused) ||
	       (count >= ske_params.tiers / 8 * 5 && count >= kept + ske_params.tiers / 16);
}

static void forget(u32 index)
{
	WRITE_ONCE(tiers[index].published, false);
	/* Pairs with ske_tier_record(). */
	smp_wmb();
	atomic_sub(tiers[index].is_peer, &peers);
	tiers[index].is_peer = false;
	do {
		u32 next = tiers[index].next;

		memset(tiers[index].path, 0, PART_BYTES);
		WRITE_ONCE(tiers[index].next, 0);
		ske_store_release(&keys[index], HASH_FREED | (keys[index] & ID_MASK));
		atomic_dec(&taken);
		index = next;
	} while (index);
}

/*
 * Forget the oldest tiers until @goal entries are left, sparing those used within
 * @least jiffies.
 */
static void forget_oldest(bool with_threads, unsigned int goal, unsigned long least)
{
	unsigned long age;
	u32 i;

	for (age = least << 16; age >= least; age /= 2) {
		for (i = SKETCH_FIXED_TIERS; i < ske_params.tiers && atomic_read(&taken) > goal;
		     i++)
			if (uses[i].has_threads == with_threads &&
			    time_after_eq(jiffies, READ_ONCE(uses[i].last) + age) &&
			    ske_tier_at(i) >= 0)
				forget(i);
		cond_resched();
	}
}

static void note_thread(u16 id, u64 idle_ns)
{
	struct use *use = &uses[index_of(id)];
	unsigned long active = jiffies - nsecs_to_jiffies(idle_ns);

	if (ske_tier_is_gone(id))
		return;
	use->has_threads = true;
	if (time_after(active, READ_ONCE(use->last)))
		WRITE_ONCE(use->last, active);
}

/*
 * Make room by forgetting tiers with no thread, and if necessary tiers whose threads
 * are all idle. Needs the tracer's lock. ske_tiers_renew() must follow.
 */
void ske_tiers_forget_unused(void)
{
	u64 now = ktime_get_ns();
	u32 i;

	WRITE_ONCE(refused, false);
	for (i = 0; i < ske_params.tiers; i++)
		uses[i].has_threads = false;
	for (i = 0; i <= ske_tasks.mask; i++) {
		const struct ske_slot *slot = &ske_tasks.slots[i];

		ske_cond_resched(i);
		if (!READ_ONCE(ske_tasks.keys[i]))
			continue;
		note_thread(READ_ONCE(slot->thread.ctx.tier),
			    ske_slot_is_idle(slot) ?
				    ske_elapsed(READ_ONCE(slot->thread.since), now) :
				    0);
		note_thread(READ_ONCE(slot->pinned_by), now);
	}
	forget_oldest(false, ske_params.tiers / 8 * 3, HZ / 10);
	forget_oldest(true, ske_params.tiers / 4 * 3, HZ);
	kept = atomic_read(&taken);
}

/* Make each thread without a tier look one up when it next runs. */
void ske_tiers_renew(void)
{
	u32 i;

	for (i = 0; i <= ske_tasks.mask; i++) {
		struct ske_slot *slot = &ske_tasks.slots[i];
		u16 id;

		ske_cond_resched(i);
		if (!READ_ONCE(ske_tasks.keys[i]))
			continue;
		id = READ_ONCE(slot->thread.ctx.tier);
		if (id == SKETCH_TIER_OTHER || ske_tier_is_gone(id))
			WRITE_ONCE(slot->cgroups, NULL);
	}
}
