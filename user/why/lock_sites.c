// SPDX-License-Identifier: GPL-2.0
/* Where in a program a lock is waited for and released, and where a tier spends its time. */
#include <fnmatch.h>
#include <string.h>

#include "why/detector.h"

/* A lock's own code, in C, C++, Rust, Go and the JVM. Older captures are not demangled. */
static const char *const user_locking[] = {
	"pthread_*", "__pthread_*", "___pthread_*", "__lll_*", "futex_*", "__futex_*", "syscall",
	"*__gthread_*", "_ZNSt*", "_ZNKSt*", "std::*", "<std::*",
	"_ZN3std*", "*parking_lot*", "*lock_api::*", "core::ptr::drop_in_place*Guard*",
	"runtime.*", "sync.*",
	"*PlatformEvent::*", "Parker::*", "Unsafe_*ark", "ObjectMonitor::*",
	"ObjectSynchronizer::*", "*Runtime*::*monitor*", "_complete_monitor_*",
	"* jdk.internal.misc.Unsafe.*", "* java.util.concurrent.locks.*", NULL
};

static const char *const kernel_locking[] = {
	"*schedule*", "*mutex*", "*rwsem*", "*rwbase*", "down*", "__down*", "up", "up_*", "__up*",
	"*wake_up*", "*_wake_function", "*rtlock*", "rt_spin_*", NULL
};

struct stack_time {
	__u32 key;
	__u64 ns;
};

DEFINE_HASHMAP(stack_times, struct stack_time);

struct site_time {
	struct site_key {
		const void *function, *in_kernel;	/* equal names have one address */
	} __packed key;
	struct lock_site site;
};

static bool fits_any(const char *name, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, name, 0))
			return true;
	return false;
}

/* Under one of Python's functions, the interpreter's own say little. */
static unsigned int keep_python(const struct symbols *symbols, __u32 *names, unsigned int count)
{
	unsigned int kept = 0;
	bool any = false;

	for (unsigned int i = 0; i < count; i++)
		any |= !!after_prefix(symbols->names[names[i]].text, PYTHON_PREFIX);
	for (unsigned int i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols->names[names[i]];

		if (!any || symbol->kind == SYMBOL_KERNEL || symbol->kind == SYMBOL_GAP ||
		    after_prefix(symbol->text, PYTHON_PREFIX))
			names[kept++] = names[i];
	}
	return kept;
}

/* The frame past a gap is not the one that called the lock, so it is not named. */
static struct lock_site site_of(const struct symbols *symbols, __u32 stack, bool of_kernel)
{
	__u32 names[STACK_MAX_DEPTH];
	unsigned int count = keep_python(symbols, names, stack_names(symbols, stack, names));
	struct lock_site site = {};

	for (unsigned int i = 0; i < count; i++) {
		const struct symbol *symbol = &symbols->names[names[i]];

		if (site.function || symbol->kind == SYMBOL_GAP) {
			site.caller =
				site.function && symbol->kind == SYMBOL_USER ? symbol->text : NULL;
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

/* Frees @stacks. A caller is given only if the function had no other. */
static struct lock_site heaviest(const struct symbols *symbols, union stack_times *stacks,
				 bool of_kernel)
{
	struct lock_site best = {};
	DECLARE_HASHMAP(struct site_time) sites = {};
	const struct stack_time *stack;

	hashmap_for_each(stack, stacks) {
		struct lock_site site = site_of(symbols, stack->key, of_kernel);
		struct site_time *sum =
			hashmap_get(&sites, (struct site_key){ site.function, site.in_kernel });

		if (sum->site.ns && sum->site.caller != site.caller)
			site.caller = NULL;
		site.ns = sum->site.ns + stack->ns;
		sum->site = site;
		if (site.ns > best.ns && (site.function || site.in_kernel))
			best = site;
	}
	best.advice = best.function ? naming_advice(symbols, best.function) : NULL;
	hashmap_free(&sites);
	hashmap_free(stacks);
	return best;
}

static bool waits_for(const struct stack_sample *sample, const struct lock_query *query)
{
	if (query->futex)
		return sample->futex == query->futex &&
		       (!query->space || sample->tgid == query->space);
	return sample->tier == query->tier && sample->kind == query->kind &&
	       sample->reason == query->reason;
}

struct lock_sites lock_sites_of(const struct profile *profile, const struct lock_query *query)
{
	const struct capture *capture = profile->capture;
	union stack_times waits = {}, releases = {};
	struct lock_sites sites = {};

	for (size_t i = 0; i < profile->nr_samples; i++) {
		const struct stack_sample *sample = &profile->samples[i];

		if (sample->type == SAMPLE_ON_CPU || !sample->ns || !waits_for(sample, query) ||
		    !focus_matches(&profile->model->focus, &capture->tiers[sample->tier],
				   sample->tid, sample->tgid))
			continue;
		sites.ns += sample->ns;
		hashmap_get(&waits, sample->stack)->ns += sample->ns;
		hashmap_get(&releases, sample->waker_stack)->ns += sample->ns;
	}
	sites.waits = heaviest(&capture->symbols, &waits, query->kind == SKETCH_KIND_OTHER);
	sites.releases = heaviest(&capture->symbols, &releases, query->kind == SKETCH_KIND_OTHER);
	return sites;
}

struct lock_sites work_sites_of(const struct profile *profile, __u16 tier, bool asleep)
{
	union stack_times stacks = {};
	struct lock_sites sites = {};

	for (size_t i = 0; i < profile->nr_samples; i++) {
		const struct stack_sample *sample = &profile->samples[i];

		if (sample->tier != tier || (sample->type != SAMPLE_ON_CPU) != asleep ||
		    (asleep && (sample->reason != SKETCH_WHY_SLEEP || sample->idle)) ||
		    (sample->sketch && profile->sketches[sample->sketch - 1].latency_ns < SLOW_NS))
			continue;
		sites.ns += sample->ns;
		hashmap_get(&stacks, sample->stack)->ns += sample->ns;
	}
	sites.waits = heaviest(&profile->capture->symbols, &stacks, false);
	return sites;
}

void describe_site(struct finding *finding, const char *verb, const struct lock_site *site,
		   __u64 all_ns)
{
	if (!site->ns)
		return;
	append(&finding->evidence, " It was %s in ", verb);
	if (site->in_kernel)
		append(&finding->evidence, "the kernel's %s%s", site->in_kernel,
		       site->function ? ", for " : "");
	if (site->function)
		append(&finding->evidence, "%s%s",
		       site->function[0] == '[' ? "unnamed code of " : "", site->function);
	if (site->caller)
		append(&finding->evidence, ", called by %s", site->caller);
	append(&finding->evidence, " (%.0f%% of the time).", share_of(site->ns, all_ns));
	if (site->advice && !strstr(finding->evidence, site->advice))
		append(&finding->evidence, " %s", site->advice);
}
