-- SPDX-License-Identifier: GPL-2.0
-- The network's time between each caller and callee, there and back. Each way is timed by two
-- clocks, so only the sum of the two means says anything: in that, their offset cancels. It is
-- taken for each pair of boots, and uses only arrivals that were dated precisely.
SELECT
	caller.1 AS caller_host, callee.1 AS callee_host, countIf(is_request) AS requests,
	round((avgIf(transit, is_request) + avgIf(transit, NOT is_request)) / 1e6, 3) AS network_ms
FROM (
	SELECT
		any(request) AS is_request,
		anyIf((host, boot), sent = request) AS caller,
		anyIf((host, boot), sent != request) AS callee,
		toFloat64(toInt64(max(arrived_ns)) - toInt64(maxIf(ns, sent))) AS transit
	FROM sketch.messages FINAL
	WHERE time >= toDateTime({since})
	GROUP BY source, target, sequence
	HAVING countIf(sent) = 1 AND count() = 2 AND max(doubt_ns) = 0 AND
		max(arrived) <= maxIf(length, sent)
)
GROUP BY caller, callee
HAVING requests > 0 AND requests < count()
ORDER BY network_ms DESC, caller_host, callee_host
LIMIT 50
