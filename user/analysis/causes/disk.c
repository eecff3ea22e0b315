// SPDX-License-Identifier: GPL-2.0
/* Blocked on a device, or on a thread that is. */
#include "analysis/why/detector.h"

struct device {
	struct key key;
	struct loss loss, direct;
	const struct blame *worst, *chain;
};

static bool limits_io(const struct cgroup_facts *cgroup)
{
	return cgroup->io_limited;
}

static void describe(const struct evidence *evidence, const struct device *device,
		     struct finding *finding)
{
	const struct facts *facts = &evidence->capture->facts;
	const struct device_facts *named = map_find(&facts->devices, device->key);
	const struct blame *chain = device->chain;
	__u16 user = device->worst->end.tier;
	const struct cgroup_facts *limited = facts_cgroup(facts, cgroup_of(evidence, user), limits_io);

	replace(&finding->object, object_words(SKETCH_KIND_BLOCK, device->key.a).text);
	replace(&finding->culprit, named ? name_words(named->name).text :
				   device->key.a ? finding->object : "[unknown device]");
	if (chain)
		append(&finding->evidence, "%s waited %s %s %s, while %s waited for %s. ",
		       threads_words(evidence, chain->victim).text, time_words(chain->ns).text,
		       chain->reason == SKETCH_WHY_FULL ? "for room in" : "for",
		       is_kernel_tier(evidence->capture, chain->holder) ? "the kernel" :
		       awaited_words(chain).text,
		       words_of("%s%s", chain->reason == SKETCH_WHY_LOCK ? "its holder " : "",
				name_of(evidence, chain->end.tier).text).text, finding->culprit);
	if (device->direct.count)
		append(&finding->evidence, "%llu waits for %s took %s each.", device->direct.count,
		       finding->culprit, time_words(device->direct.ns / device->direct.count).text);
	if (chain && chain->reason == SKETCH_WHY_LOCK)
		append(&finding->next, "Move the I/O out of the lock. ");
	if (limited)
		append(&finding->next, "Raise io.max of %s, which limits it.",
		       name_words(limited->path).text);
	else
		append(&finding->next, "Wait for fewer, larger transfers, or use a faster device; "
				       "'iostat -x 1' shows its load.");
	finding->given = "if the device took no time";
	finding->explains = " slow-stage ";
}

static void conclude(const struct evidence *evidence, struct map *notes, struct findings *findings)
{
	const struct blame *blame;
	struct device *device;

	map_for_each(blame, &evidence->blames) {
		if (!blame->harmful || blame->end.type != END_DEVICE ||
		    thrashing_cgroup(evidence, blame->end.tier))
			continue;
		device = map_get(notes, (struct key){ .a = blame->end.device }, sizeof(*device));
		loss_add_blame(&device->loss, blame);
		if (!device->worst || blame->ns > device->worst->ns)
			device->worst = blame;
		if (blame->holder == SKETCH_TIER_NONE)
			loss_add_blame(&device->direct, blame);
		else if (!device->chain || blame->ns > device->chain->ns)
			device->chain = blame;
	}
	map_for_each(device, notes) {
		if (!loss_matters(evidence, &device->loss, device->worst->victim))
			continue;
		if (device->chain && device->chain->ns < device->loss.ns / 10)
			device->chain = device->direct.count ? NULL : device->chain;
		describe(evidence, device,
			 finding_add(findings, evidence, "disk", device->worst->end.tier,
				     device->worst->victim, device->loss.ns));
	}
}

const struct detector disk_detector = { .conclude = conclude };
