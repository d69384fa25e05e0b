import type { Changes, DocumentChange, DryRun } from '../../../../core/sink.ts';
import type { DryDriver } from './dry-driver.ts';
import { fieldChanges, shortened } from './fields.ts';

/** Compares a dry run's drafts with the live index. */
export async function changesOf(
  driver: DryDriver,
  ...[samples, redact, signal]: Parameters<DryRun['changes']>
): Promise<Changes> {
  const { drafts, live, target } = driver;
  const changes: Changes = { added: 0, changed: 0, removed: 0, samples: { added: [], changed: [], removed: [] } };
  const note = (kind: keyof Changes['samples'], id: string, fields: DocumentChange['fields'] = []): void => {
    if (changes[kind]++ < samples)
      changes.samples[kind].push({ id: redact(id), fields: fields.map((one) => shortened(one, redact)) });
  };
  if (!target) return changes;
  for (const page of drafts.pages()) {
    signal.throwIfAborted();
    const ids = page.map(({ id }) => id);
    const stored = new Map((live ? await driver.find(live.name, ids) : []).map(({ id, fields }) => [id, fields]));
    for (const { id, fields, isPatch } of page) {
      const old = stored.get(id);
      const differing =
        fields && fieldChanges(target.traits.schema, id, old ?? {}, isPatch ? { ...old, ...fields } : fields);
      if (!differing) old && note('removed', id);
      else if (!old) note('added', id, differing);
      else if (differing.length > 0) note('changed', id, differing);
    }
  }
  // A rebuild loses what it does not bring.
  for await (const ids of live && !target.base ? driver.ids(live.name) : []) {
    signal.throwIfAborted();
    for (const id of ids) if (drafts.exists(id) === undefined) note('removed', id);
  }
  return changes;
}
