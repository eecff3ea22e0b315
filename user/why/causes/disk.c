// SPDX-License-Identifier: GPL-2.0
/* Blocked on a device, or on a thread that is. */
#include "why/detector.h"

/* More than any real stack of devices has. */
#define MOST_LAYERS	16

struct device {
	__u32 key;
	struct loss loss, direct;
	const struct blame *worst, *chain;
};

static bool limits_io(const struct cgroup_facts *cgroup)
{
	return cgroup->io_limited;
}

static const struct device_facts *device_of(const struct facts *facts, __u32 number)
{
	return hashmap_find(&facts->devices, number);
}

/* The mean time of its requests, by the kernel's counters. Below 0 if it had none. */
static double latency_of(const struct facts *facts, __u32 number)
{
	const struct device_facts *device = device_of(facts, number);
	const struct meter *meter = device ? facts_meter(facts, "disk", device->name) : NULL;
	double requests = growth_of(meter_reading(meter, "reads")) +
			  growth_of(meter_reading(meter, "writes"));

	return requests ? (growth_of(meter_reading(meter, "read_ms")) +
			   growth_of(meter_reading(meter, "write_ms"))) / requests : -1;
}

/* From the top of a stack, go down for as long as half of a request's time is spent below. */
static __u32 slow_layer(const struct facts *facts, __u32 number)
{
	for (unsigned int depth = 0; depth < MOST_LAYERS; depth++) {
		const struct device_facts *device = device_of(facts, number);
		double most = latency_of(facts, number) / 2;
		__u32 slowest = 0;

		for (size_t i = 0; device && i < device->nr_lower; i++) {
			if (latency_of(facts, device->lower[i]) > most) {
				slowest = device->lower[i];
				most = latency_of(facts, slowest);
			}
		}
		if (!slowest)
			break;
		number = slowest;
	}
	return number;
}

static void describe(const struct evidence *evidence, const struct device *device,
		     struct finding *finding)
{
	const struct facts *facts = &evidence->capture->facts;
	const struct device_facts *named = device_of(facts, device->key);
	const struct device_facts *top = device_of(facts, device->worst->end.device);
	const struct blame *chain = device->chain;
	__u16 user = device->worst->end.tier;
	const struct cgroup_facts *limited =
		facts_cgroup(facts, cgroup_of(evidence, user), limits_io);

	replace(&finding->object, object_str(SKETCH_KIND_BLOCK, device->key).text);
	finding_blame(finding, named ? escape(named->name).text :
			       device->key ? finding->object : "[unknown device]");
	if (chain)
		append(&finding->evidence, "%s waited %s %s %s, while %s waited for %s. ",
		       threads_str(evidence, chain->victim).text, time_str(chain->ns).text,
		       chain->reason == SKETCH_WHY_FULL ? "for room in" : "for",
		       is_kernel_tier(evidence->capture, chain->holder) ? "the kernel" :
		       awaited_str(chain).text,
		       strf("%s%s", chain->reason == SKETCH_WHY_LOCK ? "its holder " : "",
			    name_of(evidence, chain->end.tier).text).text, finding->culprit);
	if (device->direct.count)
		append(&finding->evidence, "%s for %s took %s each.",
		       count_str(device->direct.count, "wait").text,
		       finding->culprit, time_str(device->direct.ns / device->direct.count).text);
	if (top && top != named)
		append(&finding->evidence, "%sThey went through %s, which added little.",
		       device->direct.count ? " " : "", escape(top->name).text);
	if (chain && chain->reason == SKETCH_WHY_LOCK)
		append(&finding->next, "Move the I/O out of the lock. ");
	if (limited)
		append(&finding->next, "Raise io.max of %s, which limits it.",
		       cgroup_label(evidence->capture, escape(limited->key).text).text);
	else
		append(&finding->next, "Wait for fewer, larger transfers, or use a faster device; "
				       "'iostat -x 1' shows its load.");
	finding_figure(finding, "waits", device->loss.count);
	finding_time(finding, "wait_ns", device->loss.ns / max(device->loss.count, 1));
	finding->given = "if the device took no time";
	finding->explains = " slow-stage ";
}

static void conclude(const struct evidence *evidence, void *state, struct findings *findings)
{
	DECLARE_HASHMAP(struct device) devices = {};
	const struct blame *blame;
	struct device *device;
	__u32 layer;

	hashmap_for_each(blame, &evidence->blames) {
		if (blame->end.type != END_DEVICE || thrashing_cgroup(evidence, blame->end.tier))
			continue;
		layer = slow_layer(&evidence->capture->facts, blame->end.device);
		device = hashmap_get(&devices, layer);
		loss_add_blame(&device->loss, blame);
		if (!device->worst || blame->ns > device->worst->ns)
			device->worst = blame;
		if (blame->holder == SKETCH_TIER_NONE)
			loss_add_blame(&device->direct, blame);
		else if (!device->chain || blame->ns > device->chain->ns)
			device->chain = blame;
	}
	hashmap_for_each(device, &devices) {
		if (!loss_matters(evidence, &device->loss, device->worst->victim))
			continue;
		if (device->chain && device->chain->ns < device->loss.ns / 10)
			device->chain = device->direct.count ? NULL : device->chain;
		describe(evidence, device,
			 finding_add(findings, evidence, "disk", device->worst->end.tier,
				     device->worst->victim, device->loss.ns));
	}
	hashmap_free(&devices);
}

const struct detector disk_detector = { .conclude = conclude };
