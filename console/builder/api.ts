// What the server and the page say to each other about edits.

import type { Fields } from '../../core/records.ts';
import type { JsonSchema } from '../../engine/pipeline/json-schema.ts';
import type { Path, Tree } from '../tree.ts';

export type Edit =
  /** Sets a value, or with none removes it. */
  | { path: Path; value?: Tree }
  | { path: Path; rename: string }
  /** Moves a list's element by so many places. */
  | { path: Path; move: number }
  | Switch;

/**
 * Puts a setting aside under the name `from`, and brings back the one that was put aside as `to`. If none was, it sets
 * `key` to `value`.
 */
export interface Switch {
  path: Path;
  from: string;
  to: string;
  key: string;
  value?: Tree;
}

/** A pipeline file as it once stood, with its secrets masked. */
export interface Version {
  id: string;
  /** Absent if the file is not YAML, in which case it cannot be edited here. */
  text: string | undefined;
}

/** Edits to the version `base`. The default is the one on disk. */
export interface Changes {
  base?: string | undefined;
  edits: Edit[];
}

export interface Mistake {
  /** Empty if no one setting has it. */
  path: Path;
  text: string;
}

export interface Draft {
  /** The file's name. */
  name: string;
  disk: Version;
  /** Those of the base with the edits. */
  mistakes: Mistake[];
  /** Set if the file has plug-ins, which the general schema lacks. */
  schema?: JsonSchema | undefined;
}

export interface Saving extends Changes {
  /** Who wins the conflicts with the version `disk`. */
  resolution?: { disk: string; winner: Side } | undefined;
  /** Save even what cannot run. */
  anyway?: boolean | undefined;
}

export type Side = 'edits' | 'disk';

/** A setting that was changed both here and on disk. */
export interface Conflict {
  where: string;
  /** Absent if it was removed there. */
  onDisk: Tree | undefined;
}

export type Saved =
  /** `edited` lacks what was changed on disk meanwhile, so edits that were made during the save apply to it. */
  | { outcome: 'saved'; disk: Version; edited: Version }
  | { outcome: 'conflict'; disk: string; conflicts: Conflict[] }
  | { outcome: 'invalid'; problem: string };

export interface Sampling extends Changes {
  /** The source is read again when this changes. */
  reading?: string | undefined;
}

export interface Sampled {
  records: Fields[];
  filtered: number;
  rejects: { line: number; reason: string }[];
}

export interface Samples {
  /** What leaves the source, and then each step. */
  stages: Sampled[];
  sinks: Record<string, Sampled>;
  notices: string[];
}
