-- SPDX-License-Identifier: GPL-2.0
-- The paths that took the most time, over all hosts. Quantiles are estimates.
SELECT
	path, uniqExact(host) AS hosts, count() AS requests,
	round(sum(latency_ns) / 1e9, 3) AS total_s,
	round(quantileTDigest(0.5)(latency_ns) / 1e6, 3) AS p50_ms,
	round(quantileTDigest(0.99)(latency_ns) / 1e6, 3) AS p99_ms
FROM sketch.sketches FINAL
WHERE whole AND time >= toDateTime({since})
GROUP BY path
ORDER BY total_s DESC, path
LIMIT 50
