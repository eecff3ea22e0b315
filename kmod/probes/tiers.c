// SPDX-License-Identifier: GPL-2.0
/*
 * Numbers the tiers. The table only grows until a reset, so it needs no lock:
 * whoever wins a key fills in its entry, and publishes that last.
 */
#include <linux/cgroup.h>

#include "internal.h"
#include "params.h"

#define MAX_PROBES	64

static u64 *keys;
static struct sketch_tier *tiers;

static void publish(struct sketch_tier *tier)
{
	tier->id = tier - tiers;
	tier->header.size = sizeof(*tier);
	sk_store_release(&tier->header.type, SKETCH_REC_TIER);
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
		/* Real keys are odd. */
		keys[i] = 2;
		publish(&tiers[i]);
	}
}

int sk_tiers_init(void)
{
	keys = sk_zalloc(sk_params.tiers, sizeof(*keys));
	tiers = sk_zalloc(sk_params.tiers, sizeof(*tiers));
	if (!keys || !tiers)
		return -ENOMEM;
	sk_tiers_reset();
	return 0;
}

void sk_tiers_exit(void)
{
	sk_zfree(keys);
	sk_zfree(tiers);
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

/* Both names are padded with NULs. Returns SKETCH_TIER_OTHER if the table is full. */
u16 sk_tier_intern(const char *name, const char *program, struct cgroup *cgroup)
{
	u64 key = mix_name(mix_name(sk_stir(cgroup_id(cgroup)), name), program) | 1, old;
	unsigned int i, id;

	for (i = 0; i < MAX_PROBES; i++) {
		id = ((key >> 40) + i) & (sk_params.tiers - 1);
		old = READ_ONCE(keys[id]) ?: cmpxchg(&keys[id], 0, key);
		if (!old) {
			memcpy(tiers[id].name, name, SKETCH_NAME_LEN - 1);
			memcpy(tiers[id].program, program, SKETCH_NAME_LEN - 1);
			write_path(tiers[id].cgroup, cgroup);
			publish(&tiers[id]);
		}
		if (!old || old == key)
			return id;
	}
	return SKETCH_TIER_OTHER;
}
