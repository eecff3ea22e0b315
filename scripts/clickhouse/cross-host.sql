-- SPDX-License-Identifier: GPL-2.0
-- Which path on which host calls which path on which other, and the median latency of each.
-- A send and a read are joined if they alone begin at one sequence number of one connection.
-- The joins are LEFT ones, since ANY INNER JOIN has changed its meaning between releases.
SELECT
	caller_host, caller_path, host AS callee_host, path AS callee_path, count() AS calls,
	round(quantileTDigest(0.5)(caller_ns) / 1e6, 3) AS caller_p50_ms,
	round(quantileTDigest(0.5)(latency_ns) / 1e6, 3) AS callee_p50_ms
FROM (
	SELECT host AS caller_host, path AS caller_path, latency_ns AS caller_ns, callee
	FROM (
		SELECT DISTINCT
			anyIf(cityHash64(host, boot, sketch), sent) AS caller,
			anyIf(cityHash64(host, boot, sketch), NOT sent) AS callee
		FROM sketch.messages FINAL
		WHERE request AND time >= toDateTime({since})
		GROUP BY source, target, sequence
		HAVING countIf(sent) = 1 AND count() = 2
	) AS pairs ANY LEFT JOIN (
		SELECT cityHash64(host, boot, sketch) AS caller, host, path, latency_ns
		FROM sketch.sketches FINAL
		WHERE whole AND time >= toDateTime({since}) AND arrayExists(tier -> startsWith(tier, '[remote'), tiers)
	) AS callers USING caller
	WHERE host != ''
) AS called ANY LEFT JOIN (
	SELECT cityHash64(host, boot, sketch) AS callee, host, path, latency_ns
	FROM sketch.sketches FINAL
	WHERE whole AND time >= toDateTime({since})
) AS callees USING callee
WHERE host != ''
GROUP BY caller_host, caller_path, callee_host, callee_path
ORDER BY calls DESC, caller_host, callee_host
LIMIT 50
