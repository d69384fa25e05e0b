// What the server and the page say to each other about edits.

import type { Fields } from '../../core/records.ts';
import type { JsonSchema } from '../../engine/pipeline/json-schema.ts';
import { MASK, type Path, type Tree } from '../tree.ts';

/** Sets a value, or with none removes it; renames a key; or moves a list's element. */
export type Edit = { path: Path; value?: Tree } | { path: Path; rename: string } | { path: Path; move: number };

/** Edits to the file whose hash is `base`. The page never holds the file itself, which may have secrets in it. */
export interface Changes {
  base?: string;
  edits: Edit[];
}

/** Saving a mask, or a part of one, would destroy the secret behind it. */
export function maskProblem(value: Tree): string | undefined {
  return JSON.stringify(value).includes(MASK.slice(0, 2))
    ? 'This setting holds a secret that the console does not show. Type all of it anew, with ${env.NAME} for the secret.'
    : undefined;
}

export interface Draft {
  base: string;
  tree: Tree;
  /** Absent if the file is not YAML, in which case it cannot be edited here. */
  text: string | undefined;
  problem: string | undefined;
  /** Set if the file has plug-ins, which the general schema lacks. */
  schema?: JsonSchema | undefined;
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
