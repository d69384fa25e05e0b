import type { Meta } from './expression.ts';
import type { Fields } from './records.ts';

export interface ScriptContext<M = Meta> {
  params: Readonly<Record<string, string>>;
  meta: M;
  /** Fires once the result is no longer wanted, as after a pause. Pass it to `fetch`. */
  signal: AbortSignal;
}

/** A record goes on, an array's records replace the one given, and nothing filters it out. */
export type ScriptResult<Out = Fields> = Out | Out[] | null | undefined;
