import type { Fields } from '../../../../core/records.ts';
import type { Refusal, WriterContext } from '../../../../core/sink.ts';
import { RunWriter } from '../../../notes/runs.ts';
import { IDS_A_QUERY, idsQuery, search } from '../cluster/documents.ts';
import { Declines } from '../declined.ts';
import { WRITTEN } from '../ids/fates.ts';
import type { Plan, Progress } from '../plan.ts';
import type { Placed, Sender } from '../senders.ts';
import type { Target } from '../target.ts';
import { Past, type Standing } from './past.ts';

const UNTOLD =
  'Solr has another document with this id, which may be newer than this record, so it was left as it is. Run the pipeline again, or delete the document and replay once more.';

/** For a replay: passes on only the records that would not replace a newer document. */
export async function replaySender(target: Target, inner: Sender, context: WriterContext): Promise<Sender> {
  const { scope, unit, attempt } = context;
  const plan = context.plan as Plan;
  const before = context.state as Progress | undefined;
  const past = await Past.open(scope, plan);
  const places = new RunWriter(scope.store, `${scope.scratch}/places/${unit}-${attempt.token}`);
  const figures = { superseded: before?.superseded ?? 0, present: before?.present ?? 0 };
  const key = target.schema.uniqueKey;

  // A search finds a document in any shard, and `prepare` has committed.
  async function find(ids: string[], fl: string): Promise<Fields[]> {
    const found: Fields[] = [];
    for (let at = 0; at < ids.length; at += IDS_A_QUERY) {
      const q = idsQuery(key, ids.slice(at, at + IDS_A_QUERY));
      found.push(...(await search(target.client, plan.collection, { q, fl, rows: IDS_A_QUERY })).response.docs);
    }
    return found;
  }

  async function judge(documents: Placed[]): Promise<Map<Placed, Standing | 'present'>> {
    const versions = await new Declines(documents, target.schema, find).versions(documents);
    const standings = new Map<Placed, Standing | 'present'>();
    for (const document of documents) {
      const { id, late } = document;
      const version = versions.has(id) ? (versions.get(id) ?? null) : undefined;
      const isOurs = version && plan.since?.version !== undefined && version > BigInt(plan.since.version);
      standings.set(document, late ? await past.judge(id, late, isOurs ? undefined : version) : 'write');
    }
    const untold = documents.filter((document) => standings.get(document) === 'untold');
    const lacking = new Set(await new Declines(untold, target.schema, find).lacking(untold));
    for (const document of untold) if (!lacking.has(document)) standings.set(document, 'present');
    return standings;
  }

  return {
    async send(documents) {
      const standings = await target.explained(() => judge(documents));
      const due = documents.filter((document) => standings.get(document) === 'write');
      const refused = due.length > 0 ? await inner.send(due) : [];
      const reasons = new Map(refused.map(({ index, reason }) => [due[index], reason]));
      return documents.flatMap((document, index): Refusal[] => {
        const standing = standings.get(document);
        const reason = standing === 'untold' ? UNTOLD : reasons.get(document);
        if (reason !== undefined) return [{ index, reason }];
        if (standing === 'superseded' || standing === 'present') figures[standing]++;
        const place = document.late?.place;
        if (typeof place === 'object') places.note(document.id, WRITTEN, place.unit, place.turn);
        return [];
      });
    },
    async seal() {
      await places.save();
      const saved = places.keys.map((one) => one.slice(scope.scratch.length + 1));
      return { ...(await inner.seal()), ...figures, places: [...(before?.places ?? []), ...saved] };
    },
    close: () => past.close(),
  };
}
