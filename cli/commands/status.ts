import { resolve } from 'node:path';
import { registry } from '../../connectors/registry.ts';
import { scheduleState } from '../../control/schedules.ts';
import { type Account, current, type ScheduleState, totalOf } from '../../core/account.ts';
import { Fault } from '../../core/faults.ts';
import { accountsOf, flat } from '../accounts.ts';
import { answer, counted, figure, type Options } from '../output.ts';
import { progressLine } from '../progress.ts';
import { aggregateLines, ledgerLine, pairs, summary } from '../summary.ts';
import { headOf, isFile } from '../target.ts';

const DRIFT = {
  'not applied': 'The schedule in the file is not in Temporal. To apply it: penstock schedule FILE',
  changed: "The schedule in force is not the file's. To apply the file's: penstock schedule FILE",
  removed: 'The file has no schedule, but one is in force. To remove it: penstock schedule FILE --remove',
};

function linesOf(account: Account, file: string | undefined): string[] {
  const { workflowId, status, state, params, published, progress, report, needs, error, link } = account;
  if (report) return [...summary(report, file, link), ...(error ? [`  Error: ${error}`] : [])];
  const sinks = Object.entries(published).map(([name, count]) => {
    const staged = progress?.staged?.[name];
    return `${name}: ${figure(count)} published${staged ? `, ${figure(staged)} staged` : ''}`;
  });
  const lines = [
    pairs(params) && `Parameters: ${pairs(params)}`,
    progress && progressLine(progress),
    ledgerLine(account),
    ...sinks,
    progress?.stalledSince && `No progress since ${progress.stalledSince}.`,
    progress?.retrying && `Retrying: ${progress.retrying}`,
    ...aggregateLines(progress?.aggregates ?? {}),
    needs && `No worker answers for it. To give it one: ${needs}`,
    error && `Error: ${error}`,
    link && `History: ${link}`,
  ];
  const title = status === 'running' ? `is open${state === status ? '' : `: ${state}`}` : status;
  return [`${workflowId} ${title}`, ...lines.flatMap((line) => (line ? [`  ${line}`] : []))];
}

function scheduleLines(schedule: ScheduleState | undefined, file: string): string[] {
  if (schedule?.drift) return [DRIFT[schedule.drift].replace('FILE', () => file)];
  if (schedule?.paused) return ['Its schedule is paused in Temporal.'];
  return schedule?.next ? [`The next scheduled run starts at ${schedule.next}.`] : [];
}

export default async function status(argument: string, options: Options): Promise<void> {
  const file = isFile(argument) ? argument : undefined;
  const { runs, outstanding: all, client } = await accountsOf(argument, 1, registry);
  const [first, ...others] = current(runs);
  // A file with a mistake in it still has its runs.
  const head = file === undefined ? undefined : await headOf(file).catch(() => undefined);
  const schedule =
    head && client && (await scheduleState(client, { pipeline: head.name, path: resolve(argument) }, head.schedule));
  const scheduled = scheduleLines(schedule, argument);
  if (!first) throw new Fault('permanent', [`${argument} has no run, open or ended.`, ...scheduled].join(' '));

  const outstanding = all.filter(({ run }) => run !== first.run);
  const earlier = `Outstanding from ${counted(outstanding.length, 'other run')}: ${counted(totalOf(outstanding), 'reject')}. See why: penstock rejects ${file ?? 'FILE'}`;
  await answer(options, { ...flat(first), others: others.map(flat), outstanding, schedule }, () => [
    ...[first, ...others].flatMap((account) => linesOf(account, file)),
    ...(outstanding.length > 0 ? [earlier] : []),
    ...scheduled,
  ]);
}
