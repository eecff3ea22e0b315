// SPDX-License-Identifier: GPL-2.0
/* Finding the host behind a part of a joined capture. */
#include <stdlib.h>

#include "capture/hosts.h"

void hosts_free(struct hosts *hosts)
{
	struct host_link *link;

	if (!hosts)
		return;
	for (size_t i = 0; i < hosts->count; i++)
		capture_free(hosts->hosts[i].capture);
	hashmap_for_each(link, &hosts->links)
		free(link->times_ns);
	hashmap_free(&hosts->links);
	free(hosts->hosts);
	free(hosts);
}

const struct host *host_of_tier(const struct capture *capture, __u16 tier)
{
	const struct hosts *hosts = capture->hosts;
	size_t i = 0;

	if (!hosts || tier < SKETCH_FIXED_TIERS || tier >= hosts->first_link_tier)
		return NULL;
	while (i + 1 < hosts->count && hosts->hosts[i + 1].first_tier <= tier)
		i++;
	return &hosts->hosts[i];
}

const struct host_link *link_of_tier(const struct capture *capture, __u16 tier)
{
	const struct hosts *hosts = capture->hosts;

	if (!hosts || tier < hosts->first_link_tier)
		return NULL;
	return hosts->links.entries[tier - hosts->first_link_tier];
}

__u32 own_tid(const struct capture *capture, __u32 tid)
{
	return capture->hosts ? tid % (1U << HOST_TID_BITS) : tid;
}

__u32 own_cpu(const struct capture *capture, __u32 cpu)
{
	for (size_t i = capture->hosts ? capture->hosts->count : 0; i--;)
		if (capture->hosts->hosts[i].first_cpu <= cpu)
			return cpu - capture->hosts->hosts[i].first_cpu;
	return cpu;
}
