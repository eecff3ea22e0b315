// SPDX-License-Identifier: GPL-2.0
#include "clusters/output.h"
#include "lib/util.h"

struct str feature_str(const struct capture *capture, const struct difference *item)
{
	struct str tier = tier_str(capture, item->tier);

	if (item->kind == DIFFERS_IN_OVERLAP)
		return strf("[all]:overlap");
	if (item->kind == DIFFERS_IN_EVENT)
		return strf("%s:%s", tier.text, event_str(capture, item->what).text);
	return strf("%s:%s", tier.text,
		    item->what == PART_INBOX ? "inbox" :
		    item->what == PART_REST	 ? "rest" : time_name(item->what));
}

struct str period_str(const struct capture *capture, const struct period *period)
{
	struct str from = time_str(span(capture->first_ns, period->from_ns));

	if (!period->found)
		return strf("throughout");
	if (!period->ended)
		return strf("since %s", from.text);
	return strf("from %s to %s", from.text,
		    time_str(span(capture->first_ns, period->until_ns)).text);
}
