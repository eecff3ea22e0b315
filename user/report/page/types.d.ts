// SPDX-License-Identifier: GPL-2.0
// What the page uses of its data, which the C files above this folder write. For tsc only.

interface Source {
	files: string[];
	files_b: string[];
	focus: string[];
	notes: { section: string, text: string }[];
}

interface CaptureData extends Source {
	origin_ns: number;
	read: Record<'sketches' | 'unfinished' | 'slices' | 'waits' | 'events', number>;
	gaps: string[];
	why: { findings: Finding[], time_spent: string, caveats: string[] };
	show: {
		release: string, arch: string, cpus: number, duration_ns: number, shapes: Shape[],
		hosts?: Host[], links?: HostLink[], calls?: Record<string, number>,
	};
	sketches: Sketch[];
	clusters: Cluster[];
	heat: Heat;
	waits: WaitEdge[];
	timeline: TimelineData;
	sched?: Sched;
	use?: { resources: Resource[], notes: string[] };
	flames?: Flame[];
}

interface DiffData extends Source {
	diff: Record<'end_to_end' | 'scheduler' | 'parts' | 'totals', Change[]> &
		Record<'came' | 'went', { path: string, count: number }[]> &
		{ verdict: string, reason: string, runs_needed?: number, notes: string[] };
}

interface Finding {
	cause: string;
	culprit: string;
	victim: string;
	culprit_tier: string;
	victim_tier: string;
	object: string;
	evidence: string;
	next: string;
	lost_ns: number;
	estimate: { speedup: number, given: string };
}

type Account = Record<`${'run' | 'queued' | 'lock' | 'io' | 'sleep' | 'full' | 'peer'}_ns`, number> &
	{ vector: Record<string, number> };

interface Shape {
	shape: number;
	path: string;
	background: boolean;
	count: number;
	uncertain: number;
	partial: number;
	p50_ns: number;
	p99_ns: number;
	max_ns: number;
	total_ns: number;
	slowest?: string;
	typical?: string;
	tiers: (Account & { name: string, true_ns: number | null })[];
}

interface Slice extends Account {
	id: number;
	depth: number;
	tier: string;
	tid: number;
	start_ns: number;
	end_ns: number;
	flags: string[];
}

interface Step {
	state: string;
	start_ns: number;
	duration_ns: number;
	tier: string;
	tid: number;
	slice: number;
	reason?: string;
	kind?: string;
	object?: string;
	behind?: string;
	via?: { tier: string };
}

interface Sketch {
	id: string;
	path: string;
	start_ns: number;
	latency_ns: number;
	unfinished: boolean;
	tiers: { name: string, true_ns: number | null }[];
	slices: Slice[];
	critical_path: Step[];
}

interface Difference {
	feature: string;
	kind: string;
	gap_ns?: number;
	mean?: number;
	fast_mean?: number;
}

interface Contrast {
	when: string;
	gap_ns: number;
	equal_work: boolean;
	differs: Difference[];
}

interface Cluster extends Contrast {
	id: number;
	fast_id: number;
	path: string;
	count: number;
	p50_ns: number;
	p99_ns: number;
	mean_ns: number;
	typical?: string;
	tiers: { name: string, mean_ns: Record<string, number> }[];
	drift?: Contrast & { p50_ns: number, fast_p50_ns: number };
}

type Listed = [shape: number, latency_ns: number, id: string];

interface Heat {
	columns: number;
	column_ns: number;
	layers: number;
	edges_ns: number[];
	cells: [layer: number, row: number, column: number, count: number, ...slowest: Listed[]][];
}

interface WaitEdge {
	waiter: string;
	waker: string;
	by_task: boolean;
	reason: string;
	object: string;
	count: number;
	total_ns: number;
	max_ns: number;
}

interface Stretch {
	from_ns: number;
	until_ns: number;
}

// Times count from the capture's start. Tiers, reasons, objects and texts are indices of names[].
interface TimelineData {
	names: string[];
	window: Stretch;
	event_window: Stretch;
	bin_ns: number;
	untraced: [from: number, until: number][];
	cpus: { id: number, label: string, summary: string[] }[];
	threads: { id: number, label: string, tier: string, summary: string[] }[];
	runs: [from: number, length: number, tid: number, cpu: number, tier: number][];
	waits: [from: number, blocked: number, queued: number, tid: number, reason: number,
		object: number, waker_tid: number, waker_tier: number][];
	events: [time: number, tid: number, cpu: number, text: number][];
}

interface Host {
	name: string;
	coverage: number;
	clock: { source: string, offset_ns: number, uncertainty_ns?: number, wall_offset_ns?: number };
}

interface HostLink {
	name: string;
	from: string;
	to: string;
	calls: number;
	rough: number;
	min_ns: number;
	p50_ns: number;
	p99_ns: number;
	max_ns: number;
}

interface Spread {
	count: number;
	p50_ns?: number;
	p99_ns?: number;
	max_ns?: number;
}

interface Figures extends Record<'wakeup' | 'preempt' | 'run', Spread> {
	name?: string;
	tid?: number;
	cpu?: number;
	cgroup?: string;
	cpu_ns: number;
	queued_ns: number;
	migrations: number;
}

interface Sched extends Record<'tiers' | 'threads' | 'cgroups' | 'by_cpu', Figures[]> {
	total: Figures;
	left_out: Record<string, number>;
	preempted: { victim: string, by: string, count: number, delay_ns: number }[];
	worst: {
		kind: string, tier: string, tid: number, cpu: number, start_ns: number, delay_ns: number,
		meanwhile: { tier: string, cpu_ns: number }[],
	}[];
}

interface Measure {
	value: number | null;
	unit: string;
	text: string;
	hot: boolean;
}

interface Resource extends Record<'utilisation' | 'saturation' | 'errors', Measure> {
	resource: string;
	name: string;
	hot: boolean;
	next: string;
}

// Each node comes before its children. A name and a kind of frame are indices of names[].
interface Flame {
	kind: string;
	notes: string[];
	names: string[];
	nodes: [depth: number, offset_ns: number, ns: number, name: number, frame: number,
		of_waker: number][];
}

interface Change extends Record<'a' | 'b', { median: number | null, values: number[] }> {
	of: string;
	tier?: string;
	figure: string;
	unit: string;
	change: number | null;
	low: number | null;
	high: number | null;
	verdict?: string;
}

// The rest is the page's own.

type Child = Node | string | false | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined>;

interface Section {
	id: string;
	title: string;
	intro: string;
	body: Child;
	/** A link led here. */
	follow?: (route: URLSearchParams) => void;
	/** Point out the evidence for a finding, or for none. */
	mark?: (finding: Finding | undefined) => void;
}

interface Span extends Stretch {
	state: string;
	label: string;
	tier: string;
}

interface Lane {
	id: number;
	label: string;
	tier?: string;
	summary: string[];
	spans: Span[];
	events: { ns: number, text: string }[];
	wakeups: { ns: number, ran_ns: number, by: Lane }[];
}

interface View extends Stretch {
	lanes: Lane[];
	tiers: string[];
	arrows: boolean;
	cursor?: { lane: Lane, ns: number };
}
