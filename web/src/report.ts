// The page's data: what it uses of `firn report --json`, and the pictures that only it gets.

export interface Quantity {
  value: number | null;
  unit: string;
  quality: "measured" | "estimated" | "unavailable";
  reason: string | null;
  lineage: string[];
}

/** A rank's quantity, which in a large job has only its value. */
export type BareQuantity = Pick<Quantity, "value"> & Partial<Quantity>;

export interface SourceBlock {
  file: string;
  note: string | null;
  lines: { line: number; text: string; samples: number; share: number }[];
}

export interface Roofline {
  level_intensity: Quantity;
  cores: number;
  precision: string;
  peak: Quantity;
  level: string;
  bandwidths: Record<string, Quantity>;
}

export interface Loop {
  text: string;
  share: number;
  blocks: number;
  instructions: number;
  footprint_bytes: number | null;
}

export interface Hotspot {
  id: string;
  name: string;
  label: string;
  signature: string | null;
  module: string;
  language: "python" | null;
  runtime: "mpi" | "openmp" | null;
  file: string | null;
  line: number | null;
  resolution: string;
  resolution_remedy: string | null;
  samples: number;
  threads: number;
  share: Quantity;
  share_interval: [number, number];
  inclusive_share: Quantity;
  seconds: Quantity;
  imbalance: Quantity;
  achieved: Quantity;
  attainable: Quantity;
  intensity: Quantity;
  intensity_basis: string;
  regime: string | null;
  regime_reason: string | null;
  placement_text: string;
  roofline: Roofline;
  loop: Loop | null;
  lines: { file: string; line: number; samples: number; share: Quantity }[];
  inline_frames: { name: string; file: string | null; share: Quantity }[];
  callers: { name: string; share: Quantity; hotspot_id: string | null }[];
  source: SourceBlock[];
  source_reason: string | null;
}

export interface CostLabel {
  name: string | null;
  activity: string | null;
  part: string;
  hotspot_id: string | null;
}

export interface Cost extends CostLabel {
  seconds: Quantity;
  share: Quantity;
}

export interface Rank {
  rank: number;
  host: string | null;
  sampled: boolean;
  exit_code: number | null;
  wall_seconds: BareQuantity;
  cpu_seconds: BareQuantity;
  useful_seconds: BareQuantity;
  mpi_seconds: BareQuantity;
  collective_seconds: BareQuantity;
  sent_bytes: BareQuantity;
}

export interface Balance {
  text: string;
  span_seconds: Quantity;
  gain_seconds: Quantity;
  load_balance: Quantity;
  communication_efficiency: Quantity;
  parallel_efficiency: Quantity;
}

export interface MpiTotal {
  name: string;
  caller?: string;
  place?: string;
  count: number;
  bytes: number | null;
  seconds: Quantity;
  share: Quantity;
  slowest_rank: number;
  slowest_seconds: number;
}

export interface Mpi {
  library: string | null;
  last_seen_text: string | null;
  calls: MpiTotal[];
  sites: MpiTotal[];
  ranks_per_group: number;
  matrix: { from: number; to: number; messages: number; bytes: number; seconds: number }[];
}

export interface Counter {
  event: string;
  kind: string;
  total: Quantity;
  rate: Quantity;
  min: { value: number; rank: number };
  mean: number;
  max: { value: number; rank: number };
}

export interface Series {
  event: string;
  unit: string;
  ranks_per_row: number;
  min: (number | null)[];
  mean: (number | null)[];
  max: (number | null)[];
  /** A row's ranks are listed only if it stands for several. */
  rows: { values: (number | null)[]; ranks: number[] }[];
}

export interface TimelineCost extends CostLabel {
  seconds: number[];
}

export interface Timeline {
  bins: number;
  bin_seconds: number;
  start_seconds: number;
  sampled_seconds: number[];
  costs: TimelineCost[];
  series: Series[];
}

export interface CallNode {
  parent: number | null;
  name: string;
  module: string | null;
  hotspot_id: string | null;
  seconds: number;
  share: number;
  /** In the tree of wall time, the kind of a box that is a wait. */
  wait?: string | null;
}

export interface Place {
  function: string | null;
  file: string | null;
  line: number | null;
}

export interface Wait extends Place {
  kind: string;
  what: string | null;
  path: string | null;
  seconds: Quantity;
  held_seconds: Quantity;
  idle: boolean;
  threads: number | null;
}

export interface Thread {
  rank: number;
  pid: number;
  tid: number;
  wall_seconds: number;
  running_seconds: number;
  cpu_wait_seconds: number;
  blocked_seconds: number;
  /** A part of `blocked_seconds`. */
  idle_seconds: number;
}

export interface FileLine extends Place {
  call: string | null;
  seconds: Quantity;
  calls: Quantity;
  bytes: Quantity;
}

export interface FileUse {
  path: string;
  seconds: Quantity;
  read_bytes: Quantity;
  written_bytes: Quantity;
  calls: Quantity;
  bytes_per_read: number | null;
  bytes_per_write: number | null;
  lines: FileLine[];
}

export interface Region extends Place {
  work_seconds: Quantity;
  barrier_seconds: Quantity;
  critical_seconds: Quantity;
  imbalance: number | null;
}

export interface OpenMp {
  threads: number;
  serial_share: Quantity;
  idle_seconds: Quantity;
  regions: Region[];
}

export interface Faults extends Place {
  page_faults: Quantity;
  seconds: Quantity;
}

export interface Memory {
  peak_bytes: Quantity;
  page_faults: Quantity;
  fault_seconds: Quantity;
  growth_bytes_per_second: number | null;
  functions: Faults[];
}

export interface Part {
  key: string;
  label: string;
  seconds: Quantity;
  share: Quantity;
}

export interface PythonLine extends Place {
  text: string | null;
  seconds: Quantity;
  share: Quantity;
  /** Seconds, by the keys of the Python split. */
  parts: Record<string, number>;
}

export interface PythonProcess extends Place {
  rank: number;
  pid: number;
  role: string;
  cpu_seconds: Quantity;
}

export interface BatchWork extends Place {
  kind: string;
  seconds: Quantity;
}

export interface InputStall extends Place {
  stall_seconds: Quantity;
  workers: number;
  work: BatchWork[];
}

export interface Python {
  split: Part[];
  lines: PythonLine[];
  processes: PythonProcess[];
  input: InputStall | null;
}

export type Facts = Record<string, string | number | null>;

export interface Timing {
  type?: string;
  algorithm?: string;
  members?: number;
  bytes: number;
  count: number;
  seconds: number;
  mean_seconds: number;
  p99_seconds: number;
  ideal_seconds: number | null;
  ideal_ratio: number | null;
}

export interface Phase {
  name: string;
  depth: number;
  count: number;
  seconds: Quantity;
  start_seconds: number;
  ranks: number;
  largest_cost: Omit<Cost, "seconds"> | null;
  /** Only of the longest phases: a digit for each step of the timeline, from 0 for never to 9 for always. */
  course?: string;
}

export interface GpuTimes {
  span_seconds: Quantity;
  idle_seconds: Quantity;
  compute_seconds: Quantity;
  exposed_communication_seconds: Quantity;
  exposed_copy_seconds: Quantity;
  overlap: Quantity;
  exposed_waiting_seconds: number | null;
}

export interface GpuStep extends GpuTimes {
  name: string;
  start_seconds: number;
}

export interface GpuRank extends GpuTimes {
  rank: number;
  late_count: number;
  steps: GpuStep[];
}

export interface HostSite extends Place {
  operator: string | null;
}

export interface Kernel {
  name: string;
  label: string;
  kind: string;
  count: number;
  seconds: Quantity;
  launched_by: (HostSite & { count: number; seconds: number })[];
}

export interface IdleSite extends HostSite {
  cause: string;
  seconds: Quantity;
}

export interface GpuCollective {
  name: string;
  position: number | null;
  ranks: number;
  count: number;
  bytes: number | null;
  wait_seconds: Quantity;
  transfer_seconds: Quantity;
  bus_bandwidth: Quantity;
  late_rank: number | null;
}

export interface Gpu {
  mean: GpuTimes;
  ranks: GpuRank[];
  kernels: Kernel[];
  idle: IdleSite[];
  collectives: GpuCollective[];
}

/** Times are in nanoseconds. `spans` has three numbers for each: after the last start, duration, name. */
export interface Streams {
  names: { label: string; kind: string; operator: string | null }[];
  lanes: { rank: number; title: string; start: number; spans: string }[];
  grain: number;
  hidden_ranks: number;
}

export interface Finding {
  kind: string;
  text: string;
  hotspot_id: string | null;
  evidence: string[];
  expected_gain_seconds: { low: number; high: number } | null;
}

export interface Report {
  gpu: Gpu | null;
  cpu_trace: Gpu | null;
  streams: Streams | null;
  selection: { phase: string | null; rank_list: string | null; run_ranks: number } | null;
  phases: Phase[];
  trace: { text: string; messages: Timing[]; collectives: Timing[] } | null;
  card: Card | null;
  run: {
    name: string;
    command: string[];
    started: string;
    launcher: string | null;
    wall_seconds: number | null;
    complete: boolean;
    imported: boolean;
    text: string;
  };
  sampling: { text: string };
  degradations: { name: string; reason: string; remedy: string }[];
  split: Part[];
  findings: Finding[];
  costs: Cost[];
  python: Python | null;
  hotspots: Hotspot[];
  others: { functions: number; samples: number; share: Quantity; seconds: Quantity };
  gaps: string[];
  ranks: Rank[];
  balance: Balance | null;
  mpi: Mpi;
  counters: Counter[];
  ratios: { name: string; value: Quantity }[];
  timeline: Timeline;
  threads: Thread[];
  waits: Wait[];
  files: FileUse[];
  openmp: OpenMp | null;
  memory: Memory;
  call_tree: CallNode[];
  wall_tree: CallNode[];
  machine: Facts;
  provenance: Facts;
  settings: { key: string; value: string | null; origin: string }[];
  modules: { kind: string; path: string; build_id: string | null }[];
}

/** A phase, some ranks, or both. */
export interface RunPart {
  phase: string | null;
  ranks: string | null;
  /** Set if the ranks are those of one node. */
  host: string | null;
  /** Its Report, gzipped and in base64. */
  report: string;
}

export interface WholeReport extends Report {
  parts: RunPart[];
}

/** An import has no states of threads, and neither has a run of format 1. */
export const hasStates = (report: Report): boolean => report.threads.length > 0;

export interface Block {
  heading?: string;
  text?: string;
  list?: string[];
  head?: string[];
  rows?: string[][];
  first_number?: number;
}

export interface CardPlot {
  title: string;
  unit: string;
  min: (number | null)[];
  mean: (number | null)[];
  max: (number | null)[];
  /** The devices that had `min` and `max`, as indices into the card's devices. */
  lowest: number[];
  highest: number[];
}

export interface CardAlarm {
  severity: string;
  text: string;
  /** In seconds from the start. */
  at: number;
}

export interface CardMap {
  title: string;
  unit: string;
  has_outlier: boolean;
  statistic: "mean" | "total";
  nodes: { name: string; cards: Record<string, number | null>; peaks?: Record<string, number | null> }[];
}

export interface Card {
  /** After the launch, in the report of a run. */
  start_seconds?: number;
  jobid: string;
  seconds: number;
  tiles: { title: string; value: string }[];
  alarms: CardAlarm[];
  notable: string[];
  has_gaps: boolean;
  plots: CardPlot[];
  devices: string[];
  maps: CardMap[];
  annotations: { text: string; from: number; until: number }[];
  sections: { title: string; blocks: Block[] }[];
}
