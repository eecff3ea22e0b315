// SPDX-License-Identifier: GPL-2.0
/* Memory, disks and the network. */
#include "use/rows.h"

#define SECTOR_BYTES	512
#define HOT_DEVICE	80	/* per cent: queues form before a device is quite full */
#define HOT_REQUESTS	2
/* Every network drops a stray packet and repeats a segment now and then. */
#define FEW_PACKETS	10
#define HOT_DROPS	0.001
#define HOT_RETRANSMITS	0.02

#define increase(key)	increase_of(meter_reading(meter, key))
#define rate(key)	rate_of(meter_reading(meter, key))
#define level(key)	level_of(meter_reading(meter, key))

static void add_memory(struct use *use, const struct meter *meter)
{
	struct use_row *row = row_add(use, USE_MEMORY, "all", "sketch why FILE");
	double stalled = stall_percent(meter_reading(meter, "stalled_us"));
	double scanned = rate("scanned_ahead") + rate("scanned_in_need");

	row_set(row, USE_UTILISATION,
		percent_of(level("total_kib") - level("available_kib"), level("total_kib")), "% used",
		HOT_PERCENT);
	/* Stalls under a cgroup's limit count here too, but only the machine's own reclaim scans. */
	if (!isnan(stalled))
		row_set(row, USE_SATURATION, stalled, "% stalled", scanned > 0 ? HOT_STALL : NEVER_HOT);
	else
		row_set(row, USE_SATURATION, scanned, "pages scanned/s",
			rate("scanned_in_need") > 0 ? 0 : NEVER_HOT);
	row_set(row, USE_ERRORS, increase("oom_kills"), "OOM kills", 1);
	row_figure(row, "total_bytes", 1024 * level("total_kib"));
	row_figure(row, "free_bytes", 1024 * level("free_kib"));
	row_figure(row, "available_bytes", 1024 * level("available_kib"));
	row_figure(row, "scanned_per_s", scanned);
	row_figure(row, "swapped_in_per_s", rate("swapped_in"));
	row_figure(row, "swapped_out_per_s", rate("swapped_out"));
	row_figure(row, "major_faults_per_s", rate("major_faults"));
}

static void add_disk(struct use *use, const struct meter *meter)
{
	double errors = increase("errors");
	struct use_row *row;

	/* Such as a spare loop device. */
	if (level("reads") + level("writes") == 0)
		return;
	row = row_add(use, USE_DISK, escape(meter->name).text, "sketch why FILE");
	row_set(row, USE_UTILISATION, percent_of(rate("busy_ms"), 1000), "% busy", HOT_DEVICE);
	row_set(row, USE_SATURATION, rate("queue_ms") / 1000, "requests", HOT_REQUESTS);
	row_set(row, USE_ERRORS, isnan(errors) ? traced_disk_errors(use, meter->name) : errors,
		"failed", 1);
	row_figure(row, "reads_per_s", rate("reads"));
	row_figure(row, "writes_per_s", rate("writes"));
	row_figure(row, "read_bytes_per_s", SECTOR_BYTES * rate("read_sectors"));
	row_figure(row, "write_bytes_per_s", SECTOR_BYTES * rate("write_sectors"));
	row_figure(row, "read_wait_ns", MSEC * increase("read_ms") / increase("reads"));
	row_figure(row, "write_wait_ns", MSEC * increase("write_ms") / increase("writes"));
}

static void add_interface(struct use *use, const struct meter *meter)
{
	struct use_row *row = row_add(use, USE_INTERFACE, escape(meter->name).text,
				      "ip -s -s link");
	double packets = increase("rx_packets") + increase("tx_packets");

	/* Each direction has the whole speed. */
	row_set(row, USE_UTILISATION,
		percent_of(8 * fmax(rate("rx_bytes"), rate("tx_bytes")), 1e6 * level("megabits")),
		"% of link", HOT_DEVICE);
	row_set(row, USE_SATURATION,
		increase("rx_drops") + increase("tx_drops") + increase("rx_overruns") +
		increase("tx_overruns"), "dropped", fmax(FEW_PACKETS, HOT_DROPS * packets));
	row_set(row, USE_ERRORS, increase("rx_errors") + increase("tx_errors"), "bad packets", 1);
	row_figure(row, "rx_bytes_per_s", rate("rx_bytes"));
	row_figure(row, "tx_bytes_per_s", rate("tx_bytes"));
	row_figure(row, "rx_packets_per_s", rate("rx_packets"));
	row_figure(row, "tx_packets_per_s", rate("tx_packets"));
	row_figure(row, "speed_bits_per_s", 1e6 * level("megabits"));
}

static void add_tcp(struct use *use, const struct meter *meter)
{
	struct use_row *row = row_add(use, USE_TCP, "all",
				      increase("refused") > 0 ? "ss -ltnp" : "ss -tinp");

	row->measures[USE_UTILISATION].state = USE_NONE;
	row_set(row, USE_SATURATION, increase("refused"), "backlog drops", 1);
	row_set(row, USE_ERRORS, increase("retransmits"), "retransmits",
		fmax(FEW_PACKETS, HOT_RETRANSMITS * increase("sent")));
	row_figure(row, "segments_per_s", rate("sent"));
}

void devices_add_rows(struct use *use)
{
	const struct facts *facts = &use->capture->facts;

	add_memory(use, facts_meter(facts, "memory", ""));
	if (!each_meter(use, "disk", add_disk))
		row_add(use, USE_DISK, "any", "iostat -x 1");
	if (!each_meter(use, "interface", add_interface))
		row_add(use, USE_INTERFACE, "any", "ip -s -s link");
	add_tcp(use, facts_meter(facts, "tcp", ""));
}
