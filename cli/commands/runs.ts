import { registry } from '../../connectors/registry.ts';
import type { Account } from '../../core/account.ts';
import type { Fields } from '../../core/records.ts';
import { accountsOf, flat } from '../accounts.ts';
import { answer, figure, type Options } from '../output.ts';
import { elapsed, pairs } from '../summary.ts';
import { table } from '../table.ts';

function rowOf(account: Account): Fields {
  const { run, state, replays, report, params, published, outstandingRejects, workflowId } = account;
  return {
    run: run ?? account.startedAt,
    status: `${state}${replays ? ' replay' : ''}`,
    took: report ? elapsed(report) : '',
    ...Object.fromEntries(
      (['read', 'delivered', 'filtered', 'rejected'] as const).map((line) => [line, figure(account[line])]),
    ),
    discarded: report?.discarded ? figure(report.discarded) : '',
    outstanding: outstandingRejects > 0 ? figure(outstandingRejects) : '',
    published: Object.entries(published)
      .map(([name, count]) => `${name} ${figure(count)}`)
      .join(', '),
    params: pairs(params),
    workflow: workflowId,
  };
}

/** With no empty column, and no cell cut short, since other commands take its ids. */
function tableOf(accounts: Account[]): string[] {
  const rows = accounts.map(rowOf);
  const used = Object.keys(rows[0] ?? {}).filter((name) => rows.some((row) => row[name] !== ''));
  return table(
    rows.map((row) => Object.fromEntries(used.map((name) => [name, row[name]]))),
    Number.MAX_SAFE_INTEGER,
  );
}

/** What a table has no room for. */
function remarks([latest, ...earlier]: Account[]): string[] {
  return [latest, ...earlier.filter(({ status }) => status === 'running')].flatMap((account) => {
    const { run, workflowId, error, needs, progress } = account as Account;
    const why = error ?? (needs && `To give it a worker: ${needs}`) ?? progress?.retrying;
    return why ? `${run ?? workflowId}: ${why}` : [];
  });
}

export default async function runs(argument: string, options: Options & { limit: number }): Promise<void> {
  const found = (await accountsOf(argument, options.limit, registry)).runs.slice(0, options.limit);
  await answer(options, found.map(flat), () =>
    found.length > 0 ? [...tableOf(found), ...remarks(found)] : `${argument} has no run.`,
  );
}
