// SPDX-License-Identifier: GPL-2.0
#include "lib/util.h"
#include "clusters/output.h"

struct words feature_words(const struct capture *capture, const struct difference *item)
{
	struct words tier = tier_words(capture, item->tier);

	if (item->kind == DIFFERS_IN_OVERLAP)
		return words_of("[all]:overlap");
	if (item->kind == DIFFERS_IN_EVENT)
		return words_of("%s:%s", tier.text, event_words(capture, item->what).text);
	return words_of("%s:%s", tier.text,
			item->what == PART_INBOX ? "inbox" :
			item->what == PART_REST	 ? "rest" : time_name(item->what));
}

struct words period_words(const struct capture *capture, const struct period *period)
{
	struct words from = time_words(span(capture->first_ns, period->from_ns));

	if (!period->found)
		return words_of("throughout");
	if (!period->ended)
		return words_of("since %s", from.text);
	return words_of("from %s to %s", from.text,
			time_words(span(capture->first_ns, period->until_ns)).text);
}
