// What the server sends.

export interface Page {
  main: HTMLElement;
  id: string;
  query: URLSearchParams;
  signal: AbortSignal;
  onDrawn: () => void;
}

export type Usage = Record<
  "input_tokens" | "cache_read_tokens" | "cache_write_tokens" | "output_tokens",
  number
>;
export type Content = {
  text?: string;
  image?: { media_type: string; base64: string };
  document?: { name: string };
}[];

export interface Row {
  id: string;
  status: string;
  agent: string;
  model: string;
  parent: string | null;
  depth: number;
  steps: number;
  tokens: number;
  cost_usd: number | null;
  working_ms: number;
  started_at: number;
  result: string;
}

export interface Catalogue {
  store: string;
  total: number;
  eval_runs: number;
  page: number;
  agents: string[];
  statuses: Record<string, number>;
  unreadable: string[];
  runs: Row[];
}

export interface Cost {
  usd: number | null;
  counted_usd: number;
}

export interface SpendFigures {
  cost: Cost;
  unpriced_replies: number;
  input_tokens: number;
  output_tokens: number;
  started: number;
  completed: number;
  failed: number;
  stopped: number;
  cancelled: number;
}

export interface SpendRow extends SpendFigures {
  day: string;
  agent: string;
  delegated_cost: Cost;
}

export interface SpendReport {
  first_day: string;
  last_day: string;
  agents: string[];
  rows: SpendRow[];
  total: SpendFigures;
}

export interface Line {
  step: number;
  text: string;
  model_ms: number;
  tools_ms: number;
  tokens: number | null;
  changes_files: boolean;
  calls: { name: string; status: string }[];
  checked: string | null;
}

export interface Ending {
  status: string;
  why: string;
}

export interface User {
  name: string;
  role: string;
}

export interface Question {
  text: string;
  options?: string[];
  fields?: { name: string; label: string; options?: string[] }[];
}

export interface Request {
  id: string;
  step: number;
  tool: string;
  arguments: unknown;
  /** The model's own arguments, if a policy has rewritten them. */
  rewritten_from: unknown;
  question: Question | null;
  run: string | null;
  commands: string[];
}

export interface WaitingRun {
  id: string;
  agent: string;
  status: string;
  steps: number;
  updated_at: number;
  requests: Request[];
}

export interface Inbox {
  runs: WaitingRun[];
  unreadable: number;
}

export interface Card {
  element: HTMLElement;
  /** Tells it that its request is no longer in the inbox. */
  unlist: () => void;
}

export interface Decision {
  decision: "allow" | "deny" | "answer";
  always?: boolean;
  reason?: string;
  answer?: unknown;
}

export interface Decided extends Pick<Request, "tool" | "arguments" | "question"> {
  status: string;
  said: unknown;
  by: string | null;
  at: number;
}

export interface Delivery {
  kind: string;
  url: string | null;
  number: number | null;
  reason: string | null;
  is_earlier: boolean;
}

export interface Result {
  output: unknown;
  changes: Changes;
  checks: Checks;
}

export interface HunkProof {
  path: string;
  header: string;
  needed: boolean | null;
  is_test: boolean;
}

export interface File {
  path: string;
  change: string;
  hunks: { header: string; lines: string; proof: HunkProof | null }[];
  omitted_bytes: number;
  is_link: boolean;
}

export interface Deferred {
  number: number;
  tool: string;
  arguments: unknown;
  status: string;
  result: string | null;
}

export interface Changes {
  files: File[];
  inherited: File[];
  deferred: Deferred[];
  withheld: string | null;
}

export interface Check {
  name: string;
  status: string;
  required: boolean;
  command?: string;
  evidence: string;
}

export interface Verification {
  step: number;
  is_baseline: boolean;
  result: string;
  line: string;
  before: string | null;
  checks: Check[];
}

export interface Proof {
  verdict: string;
  is_proven: boolean;
  untouched: string;
  tests_only: string | null;
  after: string;
  hunks: HunkProof[];
  flaky: string[];
  checks_before: Check[];
  checks_after: Check[];
  runs: number;
  elapsed_ms: number;
}

export interface Checks {
  verifications: Verification[];
  proof: Proof | null;
  prove: string | null;
}

export interface Run {
  summary: Omit<Row, "depth" | "tokens" | "result"> & {
    usage: Usage;
    output: unknown;
    error: { kind: string; message: string } | null;
    child_steps?: number;
    winner?: string;
  };
  waiting: Request[];
  resume: string | null;
  decisions: Decided[];
  delivery: Delivery | null;
  changed_files: number;
  deferred: string[];
  verifications: number;
  proof: unknown;
  params: Record<string, unknown>;
  labels: Record<string, unknown>;
  prompt: string;
  tools: { name: string; description: string; parameters: unknown }[];
  children: Row[];
  steps: Line[];
}

export interface Call {
  name: string;
  arguments: string;
  status: string;
  result?: Content;
  notes?: string[];
  elapsed_ms?: number;
  files?: File[];
  said?: unknown;
  replaced?: string;
}

export interface Step {
  step: number;
  messages: Content[];
  unanswered: Content[];
  reply: {
    model: string;
    text: string;
    usage: Usage | null;
    stop: unknown;
    elapsed_ms: number;
  } | null;
  calls: Call[];
  state: { name: string; value: string; diff: string }[];
  files: File[];
  verifications: Verification[];
}

export interface Sample {
  id: string;
  run: string;
  passed: boolean;
  score: number;
  reason: string;
  error: string | null;
  output: string | null;
}

export interface Experiment {
  name: string;
  model: string | null;
  total: number;
  passed: number;
  errors: number;
  pass_rate: number;
  pass_rate_interval: [number, number];
  pass_at_k?: Record<string, number>;
  pass_all_k?: Record<string, number>;
  cost_per_solved_usd: number | null;
  mean_score: number;
  latency_ms: { mean: number; p50: number; p95: number };
  usage: Usage;
  cost_usd: number | null;
  samples: Sample[];
}

export interface Comparison {
  baseline: string;
  experiment: string;
  pass_rate_difference: number;
  p_value: number;
  improved: string[];
  regressed: string[];
}

export interface Report {
  id: string;
  agent: string;
  dataset: string;
  scorer: string;
  repeats: number;
  unsupported?: string[];
  finished_at: number;
  experiments: Experiment[];
  comparisons: Comparison[];
}

export interface Batch {
  runs: string[];
  passed: number;
  mean_score: number;
  parent_passed: number | null;
}

export interface Candidate {
  parent: number | null;
  section: number | null;
  verdict: string;
  fault: string | null;
  reflection: string | null;
  training: Batch | null;
  validation: Batch | null;
}

export interface Optimization {
  id: string;
  agent: string;
  dataset: string;
  scorer: string;
  model: string;
  reflect_model: string;
  seed: number;
  updated_at: number;
  ending: string | null;
  max_runs: number;
  runs: number;
  cost_usd: number | null;
  held_out: {
    ids: string[];
    before: number | null;
    after: number | null;
    p_value: number | null;
    improved: string[];
    regressed: string[];
  };
  sections: { original: string }[];
  section_names: string[];
  candidates: Candidate[];
  winner: number;
}

export type Diffs = Record<"parent" | "original", { section: string; diff: string }[]>;
