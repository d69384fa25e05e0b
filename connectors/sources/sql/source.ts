import { EVERYTHING } from '../../../core/expression.ts';
import type { SplitSource, Splitter } from '../../../core/source.ts';
import { openDatabase } from './database.ts';
import type { Session } from './driver.ts';
import { describe, userQueries } from './layout.ts';
import { gatherKnown, notesIn } from './notes.ts';
import { hashOf, horizonsOf, type Plan, type Remembered, refuseNullKeys, rowBytes } from './plan.ts';
import { Queries } from './queries.ts';
import { spoolReader } from './records.ts';
import type { SqlSettings } from './settings.ts';
import { type Cut, cutAfter, rangeSplitter } from './splitter.ts';
import { spoolBytes, spoolInMemory } from './spool.ts';

const PEEK_ROWS = { first: 20, most: 2000 };

export async function sqlSource(settings: SqlSettings, directory: string): Promise<SplitSource> {
  const database = await openDatabase(settings, directory);
  const { driver } = database;
  const written = userQueries(settings, driver);
  const queriesOf = async (session: Session): Promise<Queries> =>
    new Queries(driver, written, await describe(session, settings, written));
  const tracked = [settings, ...Object.values(settings.children)].some(({ changed }) => changed !== undefined);

  return {
    kind: 'splits',
    key: settings.key,
    // One connection is for cutting ranges.
    parallel: settings.connections - 1,
    timestamps: true,
    remembers: 'rows',
    changes: {
      tracked,
      unchanged: async (lasting, { store, run }) =>
        (await notesIn(store, `${lasting}/${run.id}/unchanged`)).map(({ key }) => key),
    },

    check: () =>
      database.withSession(new AbortController().signal, async (session) => {
        const queries = await queriesOf(session);
        const { parent, key, children } = queries.layout;
        await refuseNullKeys(session, queries);
        const lines = [`The query gives ${parent.columns.length} columns from ${database.name}.`];
        const needed = [key, ...children.map(({ match }) => match.map(([own]) => own))];
        for (const [at, columns] of needed.entries()) {
          const answers: (boolean | undefined)[] = [];
          for (const { name } of at > 0 ? columns : columns.slice(0, 1))
            answers.push(await session.isIndexed(written[at]?.statement ?? [], name));
          const what = `${at > 0 ? `In children.${children[at - 1]?.name},` : 'The key'} ${columns[0]?.name}`;
          if (answers.every((answer) => answer === false))
            lines.push(`${what} has no index, so each range of keys will scan the whole table. Create one.`);
          else if (!answers.includes(true))
            lines.push(`${what} is no plain column of a table, so it may have no index.`);
        }
        return lines;
      }),

    async *peek(_, signal) {
      const queries = await database.withSession(signal, queriesOf);
      const read = spoolReader(queries, EVERYTHING, database.name);
      let cut: Cut | undefined;
      do {
        const rows = Math.min(cut ? 4 * cut.rows : PEEK_ROWS.first, PEEK_ROWS.most);
        const spool = await database.withSession(signal, async (session) => {
          if (!cut) await refuseNullKeys(session, queries);
          cut = await cutAfter(session, queries, cut, rows);
          return spoolInMemory(spoolBytes(session, queries, cut));
        });
        yield* read(spool, cut?.first ?? 0, 0);
      } while (cut?.through);
    },

    async plan({ store, scratch, run }, attempt, remembered, lasting) {
      const { plan, horizons } = await database.withSession(attempt.signal, async (session) => {
        const queries = await queriesOf(session);
        await refuseNullKeys(session, queries);
        const plan: Plan = { layout: queries.layout, rowBytes: await rowBytes(session, queries) };
        return { plan, horizons: lasting === undefined ? [] : await horizonsOf(session, queries) };
      });
      if (lasting === undefined) return { plan };

      const reads = hashOf([await database.identity(), written, plan.layout]);
      const before = remembered as Remembered | undefined;
      const last = before?.reads === reads ? before : undefined;
      const key = `${scratch}/known-${attempt.token}`;
      const supersedes = await gatherKnown(store, { lasting, last, own: run.id }, key, attempt);
      const known = last && supersedes ? { run: key, horizons: last.horizons } : undefined;
      return {
        plan: { ...plan, tracking: { folder: `${lasting}/${run.id}`, horizons, known } },
        remember: { run: run.id, reads, horizons, supersedes: supersedes ?? [] } satisfies Remembered,
        since: known && last?.run,
        why: before && !last ? 'the query, its columns or its database have changed' : undefined,
      };
    },

    splitter(saved, scope, size) {
      const plan = saved as Plan;
      return rangeSplitter(database, new Queries(driver, written, plan.layout), plan, scope, size) as Splitter;
    },
  };
}
