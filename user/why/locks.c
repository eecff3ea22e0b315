// SPDX-License-Identifier: GPL-2.0
#include <fnmatch.h>

#include "model/profile.h"
#include "why/locks.h"

/* A lock's own code, where that is linked into the program: C, C++, Rust and Go. */
static const char *const user_locking[] = {
	"pthread_*", "__pthread_*", "___pthread_*", "__lll_*", "futex_*", "__futex_*", "syscall",
	"*__gthread_*", "_ZNSt*", "_ZNKSt*", "_ZN3std*", "_ZN*parking_lot*", "runtime.*", "sync.*",
	NULL
};

static const char *const kernel_locking[] = {
	"*schedule*", "*mutex*", "*rwsem*", "*rwbase*", "down*", "__down*", "up", "up_*", "__up*",
	"*wake_up*", "*_wake_function", "*rtlock*", "rt_spin_*", NULL
};

struct tally {
	struct key key;
	struct lock_site site;
};

static bool fits_any(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

/* The frame past a gap is not the one that called the lock, so it is not named. */
static struct lock_site site_of(const struct symbols *symbols, __u32 stack, bool of_kernel)
{
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = stack_names(symbols, stack, names);
	struct lock_site site = {};

	for (unsigned int i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols->names[names[i]];

		if (site.function || symbol->kind == SYMBOL_GAP) {
			site.caller = site.function && symbol->kind == SYMBOL_USER ? symbol->text : NULL;
			break;
		}
		if (symbol->kind == SYMBOL_KERNEL && of_kernel && !site.in_kernel &&
		    !fits_any(symbol->text, kernel_locking))
			site.in_kernel = symbol->text;
		if (symbol->kind == SYMBOL_UNNAMED ||
		    (symbol->kind == SYMBOL_USER && !fits_any(symbol->text, user_locking)))
			site.function = symbol->text;
	}
	return site;
}

static void count_stack(struct map *stacks, __u32 stack, __u64 ns)
{
	struct tally *tally = map_get(stacks, (struct key){ .a = stack }, sizeof(*tally));

	tally->site.ns += ns;
}

/* Frees @stacks. A caller is given only if the function had no other. */
static struct lock_site heaviest(const struct symbols *symbols, struct map *stacks, bool of_kernel)
{
	struct lock_site best = {};
	const struct tally *stack;
	struct map sites = {};

	map_for_each(stack, stacks) {
		struct lock_site site = site_of(symbols, stack->key.a, of_kernel);
		struct key key = { (size_t)site.function, (size_t)site.in_kernel, 0 };
		struct tally *tally = map_get(&sites, key, sizeof(*tally));

		if (tally->site.ns && tally->site.caller != site.caller)
			site.caller = NULL;
		site.ns = tally->site.ns + stack->site.ns;
		tally->site = site;
		if (site.ns > best.ns && (site.function || site.in_kernel))
			best = site;
	}
	map_free(&sites);
	map_free(stacks);
	return best;
}

static bool waits_for(const struct piece *piece, const struct lock_query *query)
{
	if (query->futex)
		return piece->futex == query->futex && (!query->space || piece->tgid == query->space);
	return piece->tier == query->tier && piece->kind == query->kind &&
	       piece->reason == query->reason;
}

struct lock_sites lock_sites_of(const struct profile *profile, const struct lock_query *query)
{
	const struct capture *capture = profile->capture;
	struct map waits = {}, releases = {};
	struct lock_sites sites = {};

	for (size_t i = 0; i < profile->nr_pieces; i++) {
		const struct piece *piece = &profile->pieces[i];

		if (piece->type == PIECE_SAMPLE || !piece->ns || !waits_for(piece, query) ||
		    !focus_matches(&query->focus, &capture->tiers[piece->tier], piece->tid, piece->tgid))
			continue;
		sites.ns += piece->ns;
		count_stack(&waits, piece->stack, piece->ns);
		count_stack(&releases, piece->waker_stack, piece->ns);
	}
	sites.waits = heaviest(&capture->symbols, &waits, query->kind == SKETCH_KIND_OTHER);
	sites.releases = heaviest(&capture->symbols, &releases, query->kind == SKETCH_KIND_OTHER);
	return sites;
}
