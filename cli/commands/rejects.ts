import { registry } from '../../connectors/registry.ts';
import { Fault } from '../../core/faults.ts';
import { toJson } from '../../core/json.ts';
import type { Fields } from '../../core/records.ts';
import { type History, type PastRun, readRejects } from '../../engine/history.ts';
import { outstanding } from '../../engine/outstanding.ts';
import { barToReplay, dueForReplay, isUnparsed, replayable } from '../../engine/replayable.ts';
import { hasStagedRejects, rejectKeys } from '../../engine/trail.ts';
import { counted, type Options, print, say } from '../output.ts';
import { pairs } from '../summary.ts';
import { table } from '../table.ts';
import { historyOfFile } from '../target.ts';

interface RejectsOptions extends Options {
  replay?: boolean;
  force?: boolean;
  run?: string;
  limit?: number;
}

export default async function rejects(path: string, options: RejectsOptions): Promise<number> {
  const history = await historyOfFile(path, registry);
  const waiting = options.run ? [] : await outstanding(history);
  // Only Temporal can tell that a run with no report was terminated, and the account of it then gives it one.
  if (waiting.some(({ report }) => !report)) await (await import('../accounts.ts')).accountsOf(path, 1, registry);
  if (options.replay) return replay(path, history, options);
  const latest = await history.withRejects(options.run);
  const runs = waiting.length === 0 ? [latest] : latest && hasStagedRejects(latest) ? [latest, ...waiting] : waiting;
  let room = options.limit ?? (options.json ? Number.POSITIVE_INFINITY : 50);
  for (const past of runs) {
    if (!past)
      throw new Fault(
        'permanent',
        `The store has no ${options.run ? `run ${options.run}` : 'run'} of ${history.pipeline}.`,
      );
    room -= await list(path, history, past, Math.max(room, 0), options);
  }
  return 0;
}

/** Each run's rejects are replayed by a run of their own, with its parameters. */
async function replay(path: string, history: History, { run: id, json, force }: RejectsOptions): Promise<number> {
  const due = id ? [] : await dueForReplay(history);
  const { default: run } = await import('./run.ts');
  for (const past of due.length > 0 ? due : [await replayable(history, id)]) {
    const status = await run(path, { json, force, param: past.run.params, replay: past.run.id });
    if (status !== 0) return status;
  }
  return 0;
}

/** Gives their number. */
async function list(path: string, history: History, past: PastRun, limit: number, { json }: Options): Promise<number> {
  const { id, params } = past.run;
  const rows: Fields[] = [];
  let [total, unparsed] = [0, 0];
  for (const key of await rejectKeys(history, past)) {
    const batch = await readRejects(history.store, key);
    const shown = batch.slice(0, Math.max(limit - total, 0));
    total += batch.length;
    unparsed += batch.filter(isUnparsed).length;
    if (json) await print(shown.map((reject) => `${toJson({ ...reject, run: id })}\n`).join(''));
    else
      rows.push(
        ...shown.map(({ file, line, stage, reason, record, text }) => ({
          file,
          line,
          stage,
          reason,
          record: record ?? text,
        })),
      );
  }
  if (rows.length > 0) await print(`${table(rows).join('\n')}\n`);
  const more =
    total > limit ? ` ${limit > 0 ? `The first ${limit} are` : 'None is'} shown; --json prints all, whole.` : '';
  const bar = barToReplay({ ...past, report: past.report ?? (await history.report(id)) });
  const beyond = ` A replay cannot mend the ${counted(unparsed, 'row')} that could not be parsed: mend the feed or the format, and run again.`;
  const advice = bar
    ? ` They cannot be replayed: ${bar}`
    : (unparsed > 0 ? beyond : '') +
      (unparsed < total ? ` Once the pipeline is mended: penstock rejects ${path} --replay` : '');
  say(
    `Run ${id}${pairs(params) && ` (${pairs(params)})`} has ${counted(total, 'reject')}.${more}${total > 0 ? advice : ''}`,
  );
  return total;
}
