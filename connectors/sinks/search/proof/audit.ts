import { Fault } from '../../../../core/faults.ts';
import { RunWriter } from '../../../notes/runs.ts';
import { WANTED } from '../ids/fates.ts';
import { eachId, type IdSummary } from '../ids/summaries.ts';
import { WinnerLists } from '../ids/winners.ts';
import type { Baseline } from '../plan.ts';
import { UPDATED } from '../updated.ts';
import { type Inquiry, MOST_REPEATS } from './inquiry.ts';

/** What the engine has acknowledged since a baseline. */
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
  /** The engine shows neither its restarts nor its documents' versions, so its word was taken. */
  blind: boolean;
}

/**
 * Commits, and finds the records that the engine cannot be shown to hold as the last of their ids. If the epoch has not
 * changed, it holds all that it acknowledged. Otherwise a document counts only if its version is above the baseline's.
 */
export async function audit(inquiry: Inquiry, claim: Claim, folder: string, resent: number): Promise<Audit> {
  const { driver, channel, plan, scope, attempt } = inquiry;
  const { since } = claim;
  // A stream's documents are seen within a second anyway. Only a searcher shows that a lone core did commit.
  const quietly = scope.stream && plan.cloud;
  await driver.commit(plan, quietly);
  const epoch = await driver.epoch(plan);
  const intact = epoch !== undefined && epoch === since.epoch;
  const result: Audit = { folder, units: [], documents: 0, wanted: [], since: {}, blind: false };
  if (intact && claim.inOrder && !plan.routed) return result;

  if (quietly) await driver.commit(plan);
  const version = await driver.latestVersion(plan.collection);
  const blind = epoch === undefined && version === undefined;
  const sent = await claim.notes();
  // Where feeds share documents, a high version may be the other's work.
  const isShared = epoch !== undefined && (await driver.schema(plan.collection)).has(UPDATED);
  const found =
    ((!intact && !isShared) || plan.routed) && version !== undefined && since.version !== undefined
      ? await driver.listWritten?.({ store: scope.store, plan, channel, attempt, version: since.version, sent, folder })
      : undefined;
  const trusted = found === undefined && (intact || blind);

  const winners = new WinnerLists(scope.store, folder);
  const wanted = new RunWriter(scope.store, `${folder}/wanted`);
  const visit = (summary: IdSummary): void => {
    if (summary.written === 0 && !summary.wanted) return;
    const overtaken = summary.written > (summary.lastWritten ? 1 : 0);
    if (!overtaken && (summary.found || (trusted && (summary.resent || !summary.wanted)))) return;
    for (const [unit, seq, nth] of summary.places ?? [[summary.unit, summary.seq, summary.nth]]) {
      winners.add(unit, seq, nth);
      wanted.repeat(summary, WANTED, unit, seq, nth);
    }
    result.documents++;
  };
  const runs = [...sent, ...(found ?? [])];
  // Each of an id's updates may set fields that the later ones leave.
  const everyPlace = plan.mode === 'update';
  await eachId({ store: scope.store, runs, folder, attempt, everyPlace, savers: [winners, wanted] }, visit);
  if (result.documents > 0 && resent >= MOST_REPEATS) {
    throw new Fault(
      'permanent',
      `${driver.title} acknowledged ${result.documents} documents that ${plan.collection} does not show, though they were sent ${resent + 1} times. Check that it stays up and obeys commits, that its nodes' clocks agree, and that no update processor, filter or other client drops documents. Then run the pipeline again.`,
    );
  }
  const units = [...winners.units].sort((a, b) => a - b);
  return { ...result, units, wanted: wanted.keys, since: { epoch, version }, blind };
}

/** What the resend that followed an audit lays claim to. */
export function claimAfter({ scope }: Inquiry, { folder, wanted, since }: Audit): Claim {
  const notes = async (): Promise<string[]> => {
    const runs = [...wanted];
    // An attempt that died noted only what the engine had acknowledged, so its notes hold too.
    for await (const { key } of scope.store.list(`${folder}/resent`)) runs.push(key);
    return runs;
  };
  return { since, notes, inOrder: false };
}
