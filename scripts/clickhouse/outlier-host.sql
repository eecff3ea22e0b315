-- SPDX-License-Identifier: GPL-2.0
-- Hosts on which a path's median is at least twice that of the median host, with the tier that
-- has most of their time. A host counts from 20 requests on, and a path from three such hosts.
SELECT
	host, path, requests, round(p50 / 1e6, 3) AS p50_ms, round(usual / 1e6, 3) AS usual_ms,
	round(p50 / usual, 1) AS times, tier
FROM (
	SELECT
		path, quantileExact(0.5)(own_p50) AS usual, groupArray(name) AS names,
		groupArray(own_requests) AS counts, groupArray(own_p50) AS medians,
		groupArray(own_tier) AS worst_tiers
	FROM (
		SELECT
			path, host AS name, count() AS own_requests,
			quantileTDigest(0.5)(latency_ns) AS own_p50, sumForEach(true_ns) AS totals,
			if(empty(totals), 'unknown',
			   any(tiers)[indexOf(totals, arrayReduce('max', totals))]) AS own_tier
		FROM sketch.sketches FINAL
		WHERE whole AND time >= toDateTime({since})
		GROUP BY path, host
		HAVING own_requests >= 20
	)
	GROUP BY path
	HAVING count() >= 3
)
ARRAY JOIN names AS host, counts AS requests, medians AS p50, worst_tiers AS tier
WHERE p50 >= 2 * usual
ORDER BY times DESC, host
LIMIT 50
