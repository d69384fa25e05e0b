import { setTimeout as sleep } from 'node:timers/promises';
import { backoffMs } from '../../core/backoff.ts';
import type { Connector } from '../../core/connector.ts';
import { asFault } from '../../core/faults.ts';
import type { Json } from '../../core/json.ts';
import type { Source, SplitSource, Splitter } from '../../core/source.ts';
import { SCRIPT_TIMEOUT_MS } from '../../core/step.ts';
import { Calls } from './calls.ts';
import { type Described, described } from './definition.ts';
import { type Lines, linesOf, type Page, rowsOf } from './pages.ts';
import { type Checkpoint, type Chunk, spool, spoolSplitter } from './spool.ts';

export interface ReadContext<Position = Json> {
  /** That of a page which an earlier call yielded, through JSON; or undefined, to read from the start. */
  position: Position | undefined;
  /** Fires once no more is wanted. Pass it to `fetch`. */
  signal: AbortSignal;
  /** The pipeline file's folder. */
  directory: string;
}

export interface SourceDefinition<Settings, Position> extends Described<Settings> {
  /**
   * Yields the feed's pages after `position`, and ends with the feed. After a crash or a transient fault it is called
   * again. It must change nothing, since `check` and `preview` call it too.
   */
  read(settings: Settings, context: ReadContext<Position>): AsyncIterator<Page<Position>> | Iterator<Page<Position>>;
  /** The milliseconds after which a page that has not come is asked for again. The default is five minutes. */
  timeout?: number;
}

/** Someone is waiting for a preview, so it soon gives up. */
const PREVIEW = { tries: 5, waitMs: 30_000 };

/** A finite source from a generator of pages; or, given `create`, any source. */
// biome-ignore lint/suspicious/noExplicitAny: a position's type cannot be inferred from the function that is also given it
export function defineSource<Settings, Position = any>(
  definition: SourceDefinition<Settings, Position> | Connector<Source, Settings>,
): Connector<Source, Settings> {
  if ('create' in definition) return definition;
  const { timeout = SCRIPT_TIMEOUT_MS } = definition;
  return {
    ...described(definition, 'defineSource', 'read'),
    create: (settings, { name, directory }) =>
      pagedSource(name.replace(/^source\./, ''), (position, signal) => {
        const calls = new Calls(name, timeout, signal);
        const context = { position: position as Position, signal: calls.signal, directory };
        return linesOf(name, calls, () => definition.read(settings, context), position);
      }),
  };
}

function pagedSource(name: string, read: (position: Json, signal?: AbortSignal) => AsyncIterable<Lines>): SplitSource {
  return {
    kind: 'splits',

    async check() {
      for await (const { lines } of read(undefined)) return [`The first page has ${lines.length} records.`];
      return ['There are no records.'];
    },

    async *peek(_, signal) {
      let [shown, failures] = [0, 0];
      let last: { position: Json; records: number } = { position: undefined, records: 0 };
      for (;;) {
        try {
          let { records } = last;
          for await (const { lines, position } of read(last.position, signal)) {
            const fresh = lines.slice(Math.max(shown - records, 0));
            records += lines.length;
            if (fresh.length > 0) yield { rows: rowsOf(name, fresh, shown), position: records };
            shown += fresh.length;
            if (position !== undefined) [last, failures] = [{ position, records }, 0];
          }
          return;
        } catch (error) {
          const fault = asFault(error);
          const wait = backoffMs(++failures, fault);
          if (fault.kind !== 'transient' || failures >= PREVIEW.tries || wait > PREVIEW.waitMs) throw fault;
          await sleep(wait, undefined, { signal });
        }
      }
    },

    async plan(scope, attempt) {
      const { signal } = attempt;
      let failures = 0;
      // The wait starts afresh with each page gained, as Temporal's own retries would not.
      async function* counted(from: Json): AsyncIterable<Lines> {
        for await (const page of read(from, signal)) {
          if (page.position !== undefined) failures = 0;
          yield page;
        }
      }
      const saved: Checkpoint[] = [];
      for (;;) {
        try {
          return { plan: await spool(counted, scope, attempt, saved) };
        } catch (error) {
          const fault = asFault(error);
          if (fault.kind !== 'transient' || signal.aborted) throw fault;
          attempt.assertLive();
          attempt.report({ retrying: fault.message });
          await sleep(backoffMs(++failures, fault), undefined, { signal });
        }
      }
    },

    splitter: (plan, scope, size) => spoolSplitter(name, plan as Chunk[], scope, size) as unknown as Splitter,
  };
}
