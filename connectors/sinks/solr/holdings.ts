// What an incremental run goes by, to tell that Solr still has the documents of the rows that it leaves out.
import type { RunScope } from '../../../core/run.ts';
import { type SolrClient, SolrError } from './cluster/client.ts';
import { countMatches } from './cluster/documents.ts';
import { MARK } from './ids/marks.ts';
import type { Verdict } from './ids/reconcile.ts';
import type { SolrSettings } from './settings.ts';

/** `upsert` cannot tell its own documents from others, so it notices only a collection that was emptied. */
export async function countHeld(
  client: SolrClient,
  { collection, mode }: SolrSettings,
  { tag }: RunScope,
): Promise<number> {
  try {
    const count = await countMatches(client, collection, mode === 'sync' ? `${MARK}:${tag}*` : '*:*');
    return mode === 'sync' ? count : Math.min(count, 1);
  } catch (error) {
    if (error instanceof SolrError && (error.said.includes(MARK) || error.isAbsence)) return 0;
    throw error;
  }
}

/** A document knows only one row. If another has its id too, it must not go when that one does, so all are read again. */
export async function holdings(
  client: SolrClient,
  settings: SolrSettings,
  scope: RunScope,
  { duplicates, displaced, untraced, expected }: Verdict,
): Promise<number | undefined> {
  if (settings.mode !== 'sync') return countHeld(client, settings, scope);
  return duplicates || displaced || untraced ? undefined : expected;
}
