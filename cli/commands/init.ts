import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { registry } from '../../connectors/registry.ts';
import { Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import { nameFor, nameOfFile } from '../../engine/sampling/location.ts';
import type { Answers } from '../../engine/sampling/probe.ts';
import { proposePipeline } from '../../engine/sampling/propose.ts';
import { answer, counted, type Options } from '../output.ts';

interface InitOptions extends Options, Answers {
  output?: string;
  format?: string;
  entries?: string;
  table?: string;
  key?: string[];
}

/** Of the pipeline that is to be written. */
type Target = { name: string; directory: string };

type Draft = {
  found: { text: string; notices: string[]; variables: Record<string, string> };
  /** What it was made from, and then what was found. */
  lines: string[];
};

const DATABASE_URL = /^(jdbc:|(postgres(ql)?|mysql|mariadb):\/\/)/i;

function refuse(options: InitOptions, flags: (keyof InitOptions)[], what: string): void {
  const flag = flags.find((one) => options[one] !== undefined);
  if (flag) throw new Fault('pipeline', `--${flag} has no meaning for ${what}.`);
}

async function fromFeed(place: string, target: Target, options: InitOptions): Promise<Draft> {
  refuse(options, ['table', 'key'], 'a feed. It needs a URL that begins with postgres:// or mysql://');
  const { format, entries, encoding, records, sheet } = options;
  const formats = Object.keys(registry.formats);
  if (format !== undefined && !formats.includes(format)) {
    throw new Fault('pipeline', `There is no format "${format}".${suggest(format, formats)}`);
  }
  const found = await proposePipeline(place, { ...target, format, entries, encoding, records, sheet }, registry);
  const lines = [
    `after reading ${counted(found.sampled, 'record')}.`,
    `  format     ${found.formats.join(', ')}${found.records ? `, with the records at ${found.records}` : ''}`,
    `  id         ${found.id}`,
    `  converted  ${counted(Object.keys(found.conversions).length, 'field')}`,
  ];
  return { found, lines };
}

async function fromTable(url: string, target: Target, options: InitOptions): Promise<Draft> {
  refuse(options, ['format', 'entries', 'encoding', 'records', 'sheet'], 'a database');
  const { proposeForTable } = await import('../tables/propose.ts');
  const found = await proposeForTable(url, { ...target, table: options.table, key: options.key });
  const lines = [
    `for the table ${options.table}.`,
    `  key        ${found.key.join(', ')}`,
    `  changed    ${found.changed ?? 'none'}`,
    `  children   ${found.children.join(', ') || 'none'}`,
  ];
  return { found, lines };
}

export default async function init(place: string, options: InitOptions): Promise<void> {
  const { output, table } = options;
  const isDatabase = DATABASE_URL.test(place) || (table !== undefined && place.startsWith('${'));
  const named = output ?? (isDatabase ? `${table ?? 'table'}.yaml` : undefined);
  const name = named === undefined ? nameFor(place) : nameOfFile(named);
  const file = output ?? `${name}.yaml`;
  if (existsSync(file))
    throw new Fault('pipeline', `${file} exists, and is left as it is. Name another with --output.`);
  const directory = dirname(resolve(file));
  const draft = await (isDatabase ? fromTable : fromFeed)(place, { name, directory }, options);
  const { text, ...found } = draft.found;
  await mkdir(directory, { recursive: true });
  await writeFile(file, text, { flag: 'wx' });

  const word = /^[\w./][\w./-]*$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
  await answer(options, { file, ...found }, () => [
    `Wrote ${file}, ${draft.lines[0]}`,
    ...draft.lines.slice(1),
    ...found.notices.map((notice) => `Notice: ${notice}`),
    '',
    'Next:',
    ...Object.entries(found.variables).map(([variable, meaning]) => `  export ${variable}=…   # ${meaning}`),
    `  penstock preview ${word}`,
    `  penstock run ${word}`,
  ]);
}
