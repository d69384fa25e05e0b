import { Fault } from '../../../../core/faults.ts';
import { RunWriter } from '../../../notes/runs.ts';
import { commit } from '../cluster/commit.ts';
import { latestVersion } from '../cluster/documents.ts';
import { WANTED } from '../ids/fates.ts';
import { eachId, type IdSummary } from '../ids/summaries.ts';
import { WinnerLists } from '../ids/winners.ts';
import type { Baseline } from '../plan.ts';
import { Schema } from '../schema/schema.ts';
import { epochOf } from './baseline.ts';
import { type Inquiry, listWritten, MOST_REPEATS } from './listing.ts';

/** What Solr has acknowledged since a baseline. */
export interface Claim {
  since: Baseline;
  /** The runs of its notes. */
  notes(): Promise<string[]>;
  /** Each id's last record was acknowledged last, so only a loss can call for a resend. */
  inOrder: boolean;
}

/** What must be sent again. */
export interface Audit {
  /** Holds the lists of `WinnerLists`, and takes the notes of the resend under `resent/`. */
  folder: string;
  units: number[];
  documents: number;
  /** Runs that note those records. */
  wanted: string[];
  since: Baseline;
  /** Solr shows neither its restarts nor its documents' versions, so its word was taken. */
  blind: boolean;
}

/**
 * Commits, and finds the records that Solr cannot be shown to hold as the last of their ids. If the epoch has not
 * changed, it holds all that it acknowledged. Otherwise a document counts only if its version is above the baseline's.
 */
export async function audit(inquiry: Inquiry, claim: Claim, folder: string, resent: number): Promise<Audit> {
  const { client, plan, scope, attempt } = inquiry;
  const { since } = claim;
  // A stream's documents are seen within a second anyway. Only a searcher shows that a lone core did commit.
  const quietly = scope.stream && plan.cloud;
  await commit(client, plan, !quietly);
  const epoch = await epochOf(client, plan);
  const intact = epoch !== undefined && epoch === since.epoch;
  const result: Audit = { folder, units: [], documents: 0, wanted: [], since: {}, blind: false };
  if (intact && claim.inOrder && !plan.routed) return result;

  if (quietly) await commit(client, plan);
  const key = (await Schema.load(client, plan.collection)).uniqueKey;
  const version = await latestVersion(client, plan.collection, key);
  const blind = epoch === undefined && version === undefined;
  const sent = await claim.notes();
  const found =
    (!intact || plan.routed) && version !== undefined && since.version !== undefined
      ? await listWritten(inquiry, { key, version: since.version, sent, folder })
      : undefined;
  const trusted = found === undefined && (intact || blind);

  const winners = new WinnerLists(scope.store, folder);
  const wanted = new RunWriter(scope.store, `${folder}/wanted`);
  const visit = (summary: IdSummary): void => {
    if (summary.written === 0 && !summary.wanted) return;
    const overtaken = summary.written > (summary.lastWritten ? 1 : 0);
    if (!overtaken && (summary.found || (trusted && (summary.resent || !summary.wanted)))) return;
    winners.add(summary.unit, summary.seq, summary.nth);
    wanted.repeat(summary, WANTED, summary.unit, summary.seq, summary.nth);
    result.documents++;
  };
  const runs = [...sent, ...(found ?? [])];
  await eachId({ store: scope.store, runs, folder, attempt, savers: [winners, wanted] }, visit);
  if (result.documents > 0 && resent >= MOST_REPEATS) {
    throw new Fault(
      'permanent',
      `Solr acknowledged ${result.documents} documents that ${plan.collection} does not show, though they were sent ${resent + 1} times. Check that Solr stays up and obeys commits, that its nodes' clocks agree, and that no update processor, filter or other client drops documents. Then run the pipeline again.`,
    );
  }
  const units = [...winners.units].sort((a, b) => a - b);
  return { ...result, units, wanted: wanted.keys, since: { epoch, version }, blind };
}

/** What the resend that followed an audit lays claim to. */
export function claimAfter({ scope }: Inquiry, { folder, wanted, since }: Audit): Claim {
  const notes = async (): Promise<string[]> => {
    const runs = [...wanted];
    // An attempt that died noted only what Solr had acknowledged, so its notes hold too.
    for await (const { key } of scope.store.list(`${folder}/resent`)) runs.push(key);
    return runs;
  };
  return { since, notes, inOrder: false };
}
