// SPDX-License-Identifier: GPL-2.0
/*
 * Numbers the tiers. Entries only go while no probe runs, so the table needs no lock:
 * whoever wins a key fills in its entry, and publishes that last.
 */
#include <linux/cgroup.h>

#include "params.h"
#include "tasks.h"

#define MAX_PROBES	64
/* Real keys are odd. A search goes on past a key that was freed, but ends at 0. */
#define KEY_FIXED	2
#define KEY_FREED	4

static u64 *keys __read_mostly;
static struct sketch_tier *tiers __read_mostly;
static bool *gone;
static atomic_t added;	/* since the last were forgotten */
static unsigned int kept;	/* then */
static atomic_t published;	/* ever */

static void publish(struct sketch_tier *tier)
{
	tier->id = tier - tiers;
	tier->header.size = sizeof(*tier);
	sk_store_release(&tier->header.type, SKETCH_REC_TIER);
	atomic_inc_return_release(&published);
}

unsigned int sk_tiers_published(void)
{
	return atomic_read_acquire(&published);
}

/* No probe may be running. */
void sk_tiers_reset(void)
{
	unsigned int i;

	memset(keys, 0, sk_params.tiers * sizeof(*keys));
	memset(tiers, 0, sk_params.tiers * sizeof(*tiers));
	strscpy(tiers[SKETCH_TIER_OTHER].name, "[other]", SKETCH_NAME_LEN);
	strscpy(tiers[SKETCH_TIER_REMOTE].name, "[remote]", SKETCH_NAME_LEN);
	for (i = 0; i < SKETCH_FIXED_TIERS; i++) {
		keys[i] = KEY_FIXED;
		publish(&tiers[i]);
	}
	atomic_set(&added, 0);
	kept = SKETCH_FIXED_TIERS;
}

int sk_tiers_init(void)
{
	keys = sk_zalloc(sk_params.tiers, sizeof(*keys));
	tiers = sk_zalloc(sk_params.tiers, sizeof(*tiers));
	gone = sk_zalloc(sk_params.tiers, sizeof(*gone));
	if (!keys || !tiers || !gone)
		return -ENOMEM;
	sk_tiers_reset();
	return 0;
}

void sk_tiers_exit(void)
{
	sk_zfree(keys);
	sk_zfree(tiers);
	sk_zfree(gone);
}

/* Is half of the room that was last made used up? A search fails well before all of it is. */
bool sk_tiers_are_crowded(void)
{
	unsigned int room = max(sk_params.tiers - kept, sk_params.tiers / 8);

	return atomic_read(&added) >= room / 2;
}

/* Free the tiers that no thread had when the probes came off, and say for each id if it went. */
const bool *sk_tiers_forget_unused(void)
{
	unsigned long i;

	for (i = 0; i < sk_params.tiers; i++)
		gone[i] = keys[i] & 1;
	for (i = 0; i <= sk_tasks.mask; i++) {
		if (sk_tasks.keys[i])
			gone[sk_tasks.slots[i].thread.ctx.tier] = false;
		sk_give_way(i);
	}
	atomic_set(&added, 0);
	kept = 0;
	for (i = 0; i < sk_params.tiers; i++) {
		if (gone[i]) {
			keys[i] = KEY_FREED;
			memset(&tiers[i], 0, sizeof(*tiers));
		}
		kept += !!tiers[i].header.type;
	}
	return gone;
}

const struct sketch_tier *sk_tier(unsigned int id)
{
	if (id >= sk_params.tiers || !sk_load_acquire(&tiers[id].header.type))
		return NULL;
	return &tiers[id];
}

/*
 * cgroup_path() takes a lock that probes may not. Version 2 cgroups cannot be
 * renamed, so their names are stable. A path that is too long keeps its end.
 */
static void write_path(char *path, struct cgroup *cgroup)
{
	size_t at = SKETCH_CGROUP_LEN - 1, length;

	for (; cgroup_parent(cgroup) && at; cgroup = cgroup_parent(cgroup)) {
		const char *name = (const char __force *)READ_ONCE(cgroup->kn->name);

		for (length = strlen(name); length && at;)
			path[--at] = name[--length];
		if (at)
			path[--at] = '/';
	}
	if (at == SKETCH_CGROUP_LEN - 1)
		path[--at] = '/';
	else if (!at)
		memset(path, '.', 3);
	length = SKETCH_CGROUP_LEN - 1 - at;
	memmove(path, path + at, length);
	memset(path + length, 0, at);
}

static u64 mix_name(u64 key, const char *name)
{
	u64 words[SKETCH_NAME_LEN / 8];

	memcpy(words, name, sizeof(words));
	return sk_mix(sk_mix(key, words[0]), words[1]);
}

/*
 * The place of @key, or else the first free one on its way, or -1. @found is what is there.
 * Each key has its own stride: neighbours would clump, and turn keys away from a roomy table.
 */
static int search(u64 key, u64 *found)
{
	u32 home = key >> 40, stride = key >> 24 | 1;
	int i, id, vacant = -1;

	for (i = 0; i < MAX_PROBES; i++) {
		u64 there;

		id = (home + i * stride) & (sk_params.tiers - 1);
		there = READ_ONCE(keys[id]);
		if (there == key || (vacant < 0 && (!there || there == KEY_FREED))) {
			vacant = id;
			*found = there;
		}
		if (!there || there == key)
			break;
	}
	return vacant;
}

/* Both names are padded with NULs. Returns SKETCH_TIER_OTHER if the table is full. */
u16 sk_tier_intern(const char *name, const char *program, struct cgroup *cgroup)
{
	u64 key = mix_name(mix_name(sk_stir(cgroup_id(cgroup)), name), program) | 1, found;
	int id;

	/* Each turn that is lost leaves one place fewer, so this ends. */
	do {
		id = search(key, &found);
		if (id < 0)
			return SKETCH_TIER_OTHER;
		if (found == key)
			return id;
	} while (cmpxchg(&keys[id], found, key) != found);
	memcpy(tiers[id].name, name, SKETCH_NAME_LEN - 1);
	memcpy(tiers[id].program, program, SKETCH_NAME_LEN - 1);
	write_path(tiers[id].cgroup, cgroup);
	publish(&tiers[id]);
	atomic_inc(&added);
	return id;
}
