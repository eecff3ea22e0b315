-- SPDX-License-Identifier: GPL-2.0
-- Run on every server of a cluster called "sketch". The columns are the keys of
-- "sketch export --format jsonl".
--
-- A row is known by its host, boot and monotonic time, and a host's rows all go to one shard. So
-- a row that is loaded twice meets its twin, and queries that say FINAL count it once.

CREATE DATABASE IF NOT EXISTS sketch;

CREATE TABLE IF NOT EXISTS sketch.local_captures (
	host String, boot String, time DateTime, ns UInt64,
	duration_ns UInt64, release String, arch String, cpus UInt32,
	complete UInt8, sketches UInt64, losses Array(String), lost Array(UInt64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(time) ORDER BY (host, boot, ns);

CREATE TABLE IF NOT EXISTS sketch.local_sketches (
	host String, boot String, time DateTime, ns UInt64,
	sketch UInt64, path String, whole UInt8, latency_ns UInt64,
	tiers Array(String), cgroups Array(String), true_ns Array(UInt64),
	run_ns Array(UInt64), queued_ns Array(UInt64), lock_ns Array(UInt64), io_ns Array(UInt64),
	sleep_ns Array(UInt64), full_ns Array(UInt64), peer_ns Array(UInt64)
) ENGINE = ReplacingMergeTree PARTITION BY toDate(time) ORDER BY (host, boot, ns, sketch);

CREATE TABLE IF NOT EXISTS sketch.local_messages (
	host String, boot String, time DateTime, ns UInt64,
	sketch UInt64, source String, target String, sent UInt8, request UInt8,
	sequence UInt32, length UInt32, arrived_ns UInt64, arrived UInt32, doubt_ns UInt32
) ENGINE = ReplacingMergeTree PARTITION BY toDate(time) ORDER BY (host, boot, ns, source, target);

CREATE TABLE IF NOT EXISTS sketch.captures AS sketch.local_captures
ENGINE = Distributed(sketch, sketch, local_captures, cityHash64(host));

CREATE TABLE IF NOT EXISTS sketch.sketches AS sketch.local_sketches
ENGINE = Distributed(sketch, sketch, local_sketches, cityHash64(host));

CREATE TABLE IF NOT EXISTS sketch.messages AS sketch.local_messages
ENGINE = Distributed(sketch, sketch, local_messages, cityHash64(host));
