import type { Refusal, WriterContext } from '../../../../core/sink.ts';
import { RunWriter } from '../../../notes/runs.ts';
import { IDS_A_QUERY, type Stored } from '../driver.ts';
import { WRITTEN } from '../ids/fates.ts';
import type { Plan, Progress } from '../plan.ts';
import { fieldsOf } from '../posted.ts';
import { isSame, isStoredAs } from '../schema/sameness.ts';
import type { Placed, Sender } from '../senders.ts';
import type { Target } from '../target.ts';
import { UPDATED, updatedNames } from '../updated.ts';
import { isAfter } from '../versions.ts';
import { Past, type Standing } from './past.ts';

const UNTOLD =
  'The index has another document with this id, which may be newer than this record, so it was left as it is. Run the pipeline again, or delete the document and replay once more.';

/** For a replay: passes on only the records that would not replace a newer document. */
export async function replaySender(target: Target, inner: Sender, context: WriterContext): Promise<Sender> {
  const { scope, unit, attempt } = context;
  const plan = context.plan as Plan;
  const before = context.state as Progress | undefined;
  const past = await Past.open(scope, plan);
  const places = new RunWriter(scope.store, `${scope.scratch}/places/${unit}-${attempt.token}`);
  const figures = { superseded: before?.superseded ?? 0, present: before?.present ?? 0 };
  const { driver } = target;

  // A search finds a document in any shard, and `prepare` has committed.
  async function find(documents: Placed[]): Promise<Map<string, Stored>> {
    const ids = [...new Set(documents.map(({ id }) => id))];
    const found = new Map<string, Stored>();
    while (ids.length > 0) {
      for (const stored of await driver.find(
        plan.collection,
        ids.splice(0, IDS_A_QUERY),
        plan.mode === 'update' ? [UPDATED] : [],
      ))
        found.set(stored.id, stored);
    }
    return found;
  }

  async function judge(documents: Placed[]): Promise<Map<Placed, Standing | 'present'>> {
    const { schema } = target;
    const found = await find(documents);
    const standings = new Map<Placed, Standing | 'present'>();
    for (const document of documents) {
      const { id, late } = document;
      const stored = found.get(id);
      const version = stored && (stored.version ?? null);
      const isOurs = isAfter(stored?.version, plan.since?.version);
      const undoes = document.kind !== 'update' || undoesUpdate(document, stored);
      standings.set(document, late ? await past.judge(id, late, isOurs || !undoes ? undefined : version) : 'write');
    }
    // One is as good as written if the index has it, or a later one of the batch, as it is.
    const held = new Set<string>();
    for (const document of documents.toReversed()) {
      if (standings.get(document) !== 'untold') continue;
      const { id, kind } = document;
      const stored = found.get(id);
      if (stored && kind !== 'delete' && isStoredAs(schema, fieldsOf(document), stored.fields)) held.add(id);
      if (held.has(id)) standings.set(document, 'present');
    }
    return standings;
  }

  /** A catalogue may have written the document since, as it has if the record was rejected for want of one. That is no bar. */
  function undoesUpdate(document: Placed, stored: Stored | undefined): boolean {
    const fields = fieldsOf(document);
    return updatedNames(stored).some(
      (name) => Object.hasOwn(fields, name) && !isSame(target.schema, name, fields[name], stored?.fields[name]),
    );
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
