-- SPDX-License-Identifier: GPL-2.0
-- Each path before and after a moment, the most slowed first. It needs 20 requests on each side.
-- This describes the change, and is no test of it: "sketch diff" is.
SELECT
	path, before, after,
	round(before_p50 / 1e6, 3) AS before_p50_ms, round(after_p50 / 1e6, 3) AS after_p50_ms,
	round(before_p99 / 1e6, 3) AS before_p99_ms, round(after_p99 / 1e6, 3) AS after_p99_ms,
	round(after_p50 / before_p50, 2) AS times
FROM (
	SELECT
		path,
		countIf(time < toDateTime({rollout})) AS before, count() - before AS after,
		quantileTDigestIf(0.5)(latency_ns, time < toDateTime({rollout})) AS before_p50,
		quantileTDigestIf(0.5)(latency_ns, time >= toDateTime({rollout})) AS after_p50,
		quantileTDigestIf(0.99)(latency_ns, time < toDateTime({rollout})) AS before_p99,
		quantileTDigestIf(0.99)(latency_ns, time >= toDateTime({rollout})) AS after_p99
	FROM sketch.sketches FINAL
	WHERE whole AND time >= toDateTime({since})
	GROUP BY path
	HAVING before >= 20 AND after >= 20
)
ORDER BY times DESC, path
LIMIT 50
