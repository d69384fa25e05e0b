import type { Size } from './data/cache.ts';
import type { Destination } from './destinations/destination.ts';
import type { Target } from './targets.ts';
import type { Trial } from './trial.ts';

export const CONTENDERS = ['penstock', 'camel-tuned', 'camel-plain', 'duckdb', 'ceiling', 'one-by-one'] as const;
export type Contender = (typeof CONTENDERS)[number];

/** The local services' addresses, under the names that `penstock up --json` prints. */
export type Addresses = Record<string, string>;

export interface Measurement {
  seconds: number;
  cpuSeconds: number;
  peakBytes: number;
  /** From `kill -9` to the next write. */
  resumeSeconds?: number;
  /** How long the records that were sent twice had taken. */
  redoneSeconds?: number;
}

export interface Workload {
  name: string;
  title: string;
  /** Names Penstock's file in `pipelines/`, and Camel's routes. */
  job: string;
  records: number;
  /** `--scale` takes it no lower than this. */
  fewest?: number;
  contenders: Contender[];
  /** Those that take many minutes here and that no target names. `--all` and `--quick` run them. */
  slow?: Contender[];
  /** Beside Temporal. */
  services?: string[];
  targets: Target[];
  /** The file or folder to read, or a database's URL. A zip is served over HTTP. */
  input(size: Size, addresses: Addresses): Promise<string>;
  /** The file of requests that `ceiling` and `one-by-one` post. */
  bodies?(size: Size, perRequest: number): Promise<string>;
  /** Files that the job wants beside it, by name. */
  beside?(size: Size): Promise<Record<string, string>>;
  destination?(addresses: Addresses): Promise<Destination>;
  /** How many records the destination must end with. The default is as many as were read. */
  yields?(count: number): number | undefined;
  /** Reading the output back takes longer than the run, so only the first round's is read. */
  checkOnce?: boolean;
  /** In place of timing the contender's one command. */
  run?(trial: Trial): Promise<Measurement>;
}
