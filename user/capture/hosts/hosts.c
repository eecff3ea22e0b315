// SPDX-License-Identifier: GPL-2.0
/* Finding the host behind a part of a joined capture. */
#include <stdlib.h>

#include "capture/hosts/hosts.h"

void hosts_free(struct hosts *hosts)
{
	struct host_link *link;

	if (!hosts)
		return;
	for (size_t i = 0; i < hosts->count; i++)
		capture_free(hosts->hosts[i].capture);
	map_for_each(link, &hosts->links)
		free(link->times_ns);
	map_free(&hosts->links);
	free(hosts->hosts);
	free(hosts);
}
