import { findDocument } from '../../../../core/documents.ts';
import { type Place, type Row, rejectedPart } from '../../../../core/records.ts';
import type { RunScope } from '../../../../core/run.ts';
import { checkOf, idCheck, idHash } from '../../../notes/runs.ts';
import { openSnapshot, type SnapshotHandle } from '../../../notes/snapshot.ts';
import type { Plan } from '../plan.ts';
import { isUpTo } from '../versions.ts';
import { originOf, type Span } from './spans.ts';

/** A record that is being replayed. */
export interface Late {
  place: Place | 'unknown';
  /** It is one of several that its row was split into, so another with its place is not itself. */
  hasSiblings: boolean;
}

export function lateOf(replay: NonNullable<Row['replay']>, ownPart: string): Late {
  const { place, parts } = replay;
  const part = rejectedPart(replay, ownPart) ?? (parts.keys().next().value as string);
  const sinks = parts.get(part);
  // What a sink's own steps made of a record that it refused, it may have taken in part.
  const split = sinks !== undefined && ownPart !== part;
  return { place, hasSiblings: part !== '' && !split };
}

/**
 * - `write`: the index has nothing newer.
 * - `superseded`: a later record of the origin has its id.
 * - `untold`: the index's document may be newer.
 */
export type Standing = 'write' | 'superseded' | 'untold';

type Kept = Span & { key: string };

/** Tells, from the spans that are kept with a replay's origin, how each record stands to the index's document. */
export class Past {
  private readonly scope: RunScope;
  private readonly folder: string;
  private run: Kept | undefined;
  private readonly replays: Kept[] = [];
  private rounds: number[] = [];
  /** The last round up to the one asked for that has a span. Rejects come in the order of their rounds. */
  private round: { unit: number; span: Kept | undefined } | undefined;
  private readonly handles = new Map<string, SnapshotHandle>();

  static async open(scope: RunScope, plan: Plan): Promise<Past> {
    const past = new Past(scope, scope.keptBy(originOf(scope, plan)));
    const inside = async (folder: string): Promise<string[]> =>
      (await scope.store.children(`${past.folder}/${folder}`)).filter((name) => !name.includes('.'));
    past.run = await past.span('run');
    past.rounds = (await inside('rounds')).map(Number).sort((a, b) => a - b);
    for (const id of await inside('replays')) {
      const span = id === scope.run.id ? undefined : await past.span(`replays/${id}`);
      if (span) past.replays.push(span);
    }
    return past;
  }

  private constructor(scope: RunScope, folder: string) {
    this.scope = scope;
    this.folder = folder;
  }

  /** `stored` is the version of the document from before this replay: undefined if there is none, null if it has none. */
  async judge(id: string, { place, hasSiblings }: Late, stored: bigint | null | undefined): Promise<Standing> {
    const known = place !== 'unknown';
    const round = known ? await this.roundUpTo(place.unit) : undefined;
    const own = known && this.round?.unit === place.unit ? round : this.run;
    if (known) {
      const order = await this.latest(id, place, [own, ...this.replays]);
      if (order > 0) return 'superseded';
      if (order === 0 && hasSiblings) return 'untold';
    }
    if (stored === undefined) return 'write';
    if (stored === null) return 'untold';

    const replay = this.replays.find(({ start, end }) => !isUpTo(stored, start) && isUpTo(stored, end));
    // One that failed had these same rejects, whose order this replay settles anew.
    if (replay) return (replay.noted ? known : replay.replays === this.scope.run.replays) ? 'write' : 'untold';
    if (!known) return 'untold';
    // A round that sent nothing has no span. What is older than the span before it is older than its rejects too.
    const before = round?.end ?? (this.run?.noted ? this.run.end : this.run?.start);
    if (isUpTo(stored, before)) return 'write';
    return own !== this.run && isUpTo(stored, this.run?.end) ? 'superseded' : 'untold';
  }

  close(): void {
    for (const handle of this.handles.values()) handle.release();
    this.handles.clear();
  }

  private async span(name: string): Promise<Kept | undefined> {
    const key = `${this.folder}/${name}`;
    const span = await findDocument<Span>(this.scope.store, key);
    return span && { ...span, key };
  }

  private async roundUpTo(wanted: number): Promise<Kept | undefined> {
    const unit = this.rounds.findLast((one) => one <= wanted);
    if (unit === this.round?.unit) return this.round?.span;
    const key = this.round?.span?.key ?? '';
    this.handles.get(key)?.release();
    this.handles.delete(key);
    this.round = unit === undefined ? undefined : { unit, span: await this.span(`rounds/${unit}`) };
    return this.round?.span;
  }

  /** Above zero if these spans delivered a record with this id from after `place`, and zero if one from the same row. */
  private async latest(id: string, place: Place, spans: (Kept | undefined)[]): Promise<number> {
    let order = -1;
    for (const span of spans) {
      if (!span?.noted) continue;
      // A stream may have more rounds than a process may have open files, so their copies do not linger.
      const lingerMs = span === this.round?.span ? 0 : undefined;
      const handle = this.handles.get(span.key) ?? (await openSnapshot(this.scope.store, `${span.key}.ids`, lingerMs));
      this.handles.set(span.key, handle);
      for (const note of handle.snapshot.find(idHash(id, 0), idHash(id, 1))) {
        if (![0, idCheck(id)].includes(checkOf(note, 0))) continue;
        // A note holds a turn's low 32 bits.
        order = Math.max(order, (note[3] as number) - place.unit || ((note[4] as number) - place.turn) | 0);
      }
    }
    return order;
  }
}
