import { createRequire } from 'node:module';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { asFault } from '../core/faults.ts';
import { DEFAULT_TASK_QUEUE } from '../core/protocol.ts';
import { exit, fail, reserveOutput } from './output.ts';

/** A command's file exports its action, which may return an exit status. It is loaded only when it is run. */
type Action = (...args: never[]) => Promise<unknown>;

const { version } = createRequire(import.meta.url)('penstock/package.json');
const program = new Command('penstock')
  .description('Durable feed ingestion on Temporal: JSON, CSV and XML into Solr, OpenSearch, Kafka, queues and files.')
  .version(version)
  .exitOverride();

function command(usage: string, description: string, load: () => Promise<{ default: Action }>): Command {
  return program
    .command(usage)
    .description(description)
    .option('--json', 'print the result as JSON on standard output, and all else on standard error')
    .action(async (...args) => {
      if (args.at(-1).opts().json) reserveOutput();
      const status = await (await load()).default(...(args as never[]));
      await exit(typeof status === 'number' ? status : 0);
    });
}

function withParams(made: Command): Command {
  return made.option('-p, --param <name=value>', 'set a parameter; may be repeated', (pair, params: object = {}) => {
    const at = pair.indexOf('=');
    if (at < 1) throw new InvalidArgumentError('It must be name=value.');
    return { ...params, [pair.slice(0, at)]: pair.slice(at + 1) };
  });
}

function positive(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}

withParams(command('run <file>', 'run a pipeline, or resume its interrupted run', () => import('./commands/run.ts')))
  .option('--restart', 'abandon an interrupted run and start again')
  .option('--fresh', 'forget where the last run ended, and read the source from its start')
  .option('--force', 'go on where a guard would stop the run, as at a feed that has shrunk past maxDelete');
withParams(
  command('preview <file>', 'show what a pipeline would deliver; write nothing', () => import('./commands/preview.ts')),
)
  .option('-n, --limit <records>', 'stop after this many records', positive, 10)
  .option('--all', 'read the whole input');
withParams(
  command(
    'diff <file>',
    'show what a run would add, change and delete in each search sink; write nothing',
    () => import('./commands/diff.ts'),
  ),
)
  .option('-n, --limit <documents>', 'show this many of each kind', positive, 10)
  .option('--fresh', 'as for run --fresh')
  .option('--force', 'as for run --force');
withParams(command('check <file>', 'validate a pipeline and try its connections', () => import('./commands/check.ts')));
command(
  'schema <file>',
  "print the JSON Schema of pipeline files, with this one's plug-ins",
  () => import('./commands/schema.ts'),
);
command(
  'test <file-or-dir...>',
  "run pipelines' tests, with no server and no secrets",
  () => import('./commands/test.ts'),
);
withParams(
  command(
    'embed <file> <text>',
    "print the vector that a pipeline's embed step gives for a text, to search by meaning",
    () => import('./commands/embed.ts'),
  ),
).option('--into <field>', 'take the step that fills this field, where there are several');
command(
  'init <url-or-path>',
  "sample a feed, or look at a database's table, and write a pipeline that loads it into Solr",
  () => import('./commands/init.ts'),
)
  .option('-o, --output <file>', "the file to write (default: the feed's name, with .yaml)")
  .option('--format <name>', 'read it in this format, such as csv, whatever it looks like')
  .option('--encoding <name>', 'the character set of text that is not UTF-8, such as windows-1252')
  .option('--records <path>', 'the list to read, where JSON or XML has several')
  .option('--sheet <name>', 'the sheet to read, where a workbook has several')
  .option('--entries <glob>', 'read only these entries of an archive')
  .option('--header <line>', 'a request header, as "Name: value"; may be repeated', (line, lines: string[] = []) => [
    ...lines,
    line,
  ])
  .option('--table <name>', 'the table or view to read, where the URL is postgres:// or mysql://')
  .option('--query <select>', 'the rows to read, in place of a table')
  .option('--key <columns>', 'the columns that tell its rows apart, with commas (default: its primary key)');
command('worker <dir>', "serve a folder's pipelines by name", () => import('./commands/worker.ts'))
  .option('--task-queue <name>', 'the task queue to poll', DEFAULT_TASK_QUEUE)
  .option('--threads <count>', 'threads that read and transform (default: one a core)', positive)
  .option('--metrics <[host:]port>', 'serve Prometheus metrics at /metrics')
  .option('--health <[host:]port>', 'serve a health check');
command('schedule <file>', "create or update a pipeline's Temporal Schedule", () => import('./commands/schedule.ts'))
  .option('--task-queue <name>', 'the task queue of its workers', DEFAULT_TASK_QUEUE)
  .option('--remove', 'delete the schedule');
command('runs <file-or-id>', "list a pipeline's runs, the latest first", () => import('./commands/runs.ts')).option(
  '-n, --limit <runs>',
  'list no more than this many',
  positive,
  20,
);
command(
  'status <file-or-id>',
  'show how a run is doing, or how the last one ended',
  () => import('./commands/status.ts'),
);
command('pause <file-or-id>', 'stop reading at the next checkpoint', () => import('./commands/pause.ts'));
command('resume <file-or-id>', 'go on after a pause', () => import('./commands/resume.ts'));
command('cancel <file-or-id>', 'end a run and clear up after it', () => import('./commands/cancel.ts'));
command('rejects <file>', 'list the rejects that are outstanding', () => import('./commands/rejects.ts'))
  .option('--replay', 'send them through the pipeline as it now stands')
  .option('--force', "with --replay: also to a compacted topic, where they may replace a key's newer record")
  .option('--run <id>', 'take those of this run, by the id that `runs` shows')
  .option('-n, --limit <rejects>', 'list no more than this many (default: 50; all with --json)', positive);
withParams(
  command(
    'rollback <file>',
    'point a rebuilt alias at the previous collection',
    () => import('./commands/rollback.ts'),
  ),
).option('--sink <name>', 'roll back only this sink');
command(
  'console [dir]',
  "serve the web console for a folder's pipelines",
  () => import('./commands/console.ts'),
).option('--port <number>', 'the port, on loopback (default: 8380 or a free one)', positive);
command(
  'up [services...]',
  'start local Temporal and Solr, and opensearch, kafka, amqp or postgres if named',
  () => import('./commands/up.ts'),
);
command('down', 'stop the local services and keep their data', () => import('./commands/down.ts'));

program.parseAsync().catch(async (error: unknown) => {
  if (error instanceof CommanderError) await exit(error.exitCode === 0 ? 0 : 2);
  if (process.env.PENSTOCK_DEBUG) console.error(error);
  const { kind, message } = asFault(error);
  fail(message, process.argv.includes('--json'));
  await exit(kind === 'pipeline' ? 2 : 1);
});
