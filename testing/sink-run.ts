// A run's own tasks in this process, with the mishaps that Temporal would bring about.
import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { rowsOf } from '../connectors/kit/pages.ts';
import type { Attempt } from '../core/attempt.ts';
import type { Connector } from '../core/connector.ts';
import { type Json, toJson } from '../core/json.ts';
import type { Report } from '../core/report.ts';
import type { Sink } from '../core/sink.ts';
import type { Source, SplitSource } from '../core/source.ts';
import { LocalRun, newRunId } from '../engine/diff/local-run.ts';
import { TaskRunner } from '../engine/tasks/index.ts';
import { registry } from './rig.ts';

const BATCH_ROWS = 100;

/** One split of JSON texts. `reached` hears how many have been read, as each batch is handed over. */
function listSource(lines: string[], reached: (count: number) => void): Connector<Source> {
  const source: SplitSource = {
    kind: 'splits',
    check: async () => [],
    async *peek() {
      yield { rows: rowsOf('list', lines, 0), position: lines.length };
    },
    plan: async () => ({ plan: null }),
    splitter: () => ({
      splits: async () => ({ splits: [0] }),
      label: () => 'list',
      async *read(_, from) {
        for (let at = Number(from ?? 0); at < lines.length; at += BATCH_ROWS) {
          const rows = rowsOf('list', lines.slice(at, at + BATCH_ROWS), at);
          reached(at + rows.length);
          yield { rows, position: at + rows.length };
        }
      },
    }),
  };
  return { summary: '', schema: z.strictObject({}), create: () => source };
}

/** As if the worker died each time that `prepare` or `publish` had done its work. */
function repeating(connector: Connector<Sink>): Connector<Sink> {
  return {
    ...connector,
    async create(settings, context) {
      const [sink, dead] = [await connector.create(settings, context), await connector.create(settings, context)];
      const [prepare, publish] = [sink.prepare.bind(sink), sink.publish.bind(sink)];
      sink.prepare = (...given) => dead.prepare(...given).then(() => prepare(...given));
      sink.publish = (given) => dead.publish(given).then(() => publish(given));
      return sink;
    },
  };
}

/**
 * Takes the lines to the sink. With `crashes`, the unit is paused after a third of them. Its next attempt sends and
 * seals another third, of which Temporal never hears, and the last goes on from the pause.
 */
export async function runInto(
  connector: Connector<Sink>,
  settings: unknown,
  folder: string,
  lines: string[],
  crashes: boolean,
): Promise<Report> {
  const name = `contract-${randomUUID().slice(0, 8)}`;
  const pipeline = {
    source: { list: {} },
    steps: [{ filter: 'r.text' }],
    sinks: { tested: { tested: settings ?? {} } },
  };
  await writeFile(join(folder, `${name}.json`), toJson(pipeline));
  let ending: { at: number; stop: AbortController } | undefined;
  const list = listSource(lines, (count) => ending && count >= ending.at && ending.stop.abort());
  const sinks = { tested: crashes ? repeating(connector) : connector };
  const host = {
    root: folder,
    only: `${name}.json`,
    registry: { ...registry, sources: { list }, sinks },
    store: await registry.storage(join(folder, '.store')),
  };

  async function stopped(args: unknown, attempt: Attempt, at: number): Promise<Json> {
    ending = { at, stop: new AbortController() };
    let saved = attempt.resume;
    const checkpoint = (own: Json): void => {
      saved = own;
    };
    const own = { ...attempt, token: randomUUID().slice(0, 8), signal: ending.stop.signal, checkpoint };
    await new TaskRunner(host).run('load', args, own).finally(() => (ending = undefined));
    return saved;
  }

  const run: TaskRunner['run'] = async (task, args, attempt) => {
    let { resume } = attempt;
    if (crashes && task === 'load' && (args as { pass: string }).pass === 'load') {
      resume = await stopped(args, attempt, lines.length / 3);
      await stopped(args, { ...attempt, resume }, (2 * lines.length) / 3);
    }
    return new TaskRunner(host).run(task, args, { ...attempt, resume });
  };
  return new LocalRun(host, { signal: new AbortController().signal, report() {} }, { run }).run(newRunId(), {
    pipeline: name,
  });
}
