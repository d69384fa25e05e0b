import type { Connector } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { fromJson, toJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import type { BatchWriter, Entry, Refusal, Sink } from '../../core/sink.ts';
import { SCRIPT_TIMEOUT_MS } from '../../core/step.ts';
import { Calls } from './calls.ts';
import { type Described, described } from './definition.ts';

export interface SendContext {
  /** For each record, the pipeline's `id`; or its `recordId` if it has none. */
  ids: string[];
  /** For each record, its `meta.recordId`: a key by which the destination can tell a repeat. */
  recordIds: string[];
  /** Fires once the call is given up. Pass it to `fetch`. */
  signal: AbortSignal;
  /** The pipeline file's folder. */
  directory: string;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a function that refuses nothing need return nothing
type Sent = Refusal[] | void;

export interface SinkDefinition<Settings> extends Described<Settings> {
  /**
   * Resolves once the destination has every record but those that it lists as refused, which become rejects. After a
   * crash or a transient fault, records are sent again. Any other throw fails the run.
   */
  send(records: Fields[], settings: Settings, context: SendContext): Sent | Promise<Sent>;
  /** Throws if the destination cannot be used. It is called by `penstock check`, and as a run starts. */
  check?(settings: Settings, context: Pick<SendContext, 'signal' | 'directory'>): void | Promise<void>;
  /** The most records in one call. The default is 500. */
  batch?: number;
  /** The most calls that each unit has under way. With 1, the default, a run sends its records in source order. */
  concurrency?: number;
  /** The milliseconds after which a call that has not ended is made again. The default is five minutes. */
  timeout?: number;
}

/** The record is kept as text, so that a call which changes it does not change what a retry sends. */
type Held = Entry & { json: string; id: string; recordId: string };

const BATCH_BYTES = 4 * 1024 * 1024;

/** A sink from a function that sends a batch; or, given `create`, any sink. */
export function defineSink<Settings>(
  definition: SinkDefinition<Settings> | Connector<Sink, Settings>,
): Connector<Sink, Settings> {
  if ('create' in definition) return definition;
  const { batch = 500, concurrency = 1, timeout = SCRIPT_TIMEOUT_MS } = definition;
  return {
    ...described(definition, 'defineSink', 'send'),
    create(settings, { name, directory }): Sink {
      const place = `sinks.${name}`;
      return {
        // Settings may hold secrets, and a destination's name is shown.
        destination: `plugin:${name}`,
        needsOrder: async () => concurrency === 1,
        async check() {
          if (!definition.check) return ['It has no check of its own.'];
          const calls = new Calls(place, timeout);
          await calls.make(() => definition.check?.(settings, { signal: calls.signal, directory }));
          return ['It passed its own check.'];
        },
        prepare: async () => null,
        open: async ({ attempt }): Promise<BatchWriter<Held>> => ({
          limits: { records: batch, bytes: BATCH_BYTES, concurrency },
          repeatable: true,
          encode({ record, id, recordId }) {
            const json = toJson(record);
            return { size: json.length, json, id: id ?? recordId, recordId };
          },
          async send(entries) {
            const calls = new Calls(place, timeout, attempt.signal);
            const records = entries.map(({ json }) => fromJson(json) as Fields);
            const [ids, recordIds] = [entries.map(({ id }) => id), entries.map(({ recordId }) => recordId)];
            const context = { ids, recordIds, signal: calls.signal, directory };
            attempt.assertLive();
            return refusalsOf(
              await calls.make(() => definition.send(records, settings, context)),
              entries.length,
              place,
            );
          },
          seal: async () => null,
          close: async () => {},
        }),
        publish: async () => ({}),
      };
    },
  };
}

/** Anything else that `send` returns, such as a reply that nobody has looked at, may stand for lost records. */
function refusalsOf(result: unknown, sent: number, place: string): Refusal[] {
  if (result === undefined) return [];
  const isRefusal = (one?: Refusal): boolean =>
    typeof one?.reason === 'string' && Number.isInteger(one.index) && one.index >= 0 && one.index < sent;
  if (Array.isArray(result) && Array.from(result).every(isRefusal))
    return [...new Map(result.map((one: Refusal) => [one.index, one])).values()];
  const wanted = 'Return nothing, or a list of { index, reason } for the records that were refused.';
  throw new Fault('permanent', `The send of ${place} returned something else than refusals. ${wanted}`);
}
