import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { type Answers, type Draft, draftPipeline, suggestedName } from '../../api/init/draft.ts';
import { registry } from '../../connectors/registry.ts';
import { Fault } from '../../core/faults.ts';
import { nameOfFile } from '../../engine/sampling/location.ts';
import { answer, counted, type Options } from '../output.ts';

interface InitOptions extends Options, Answers {
  output?: string;
}

/** What it was made from, and then what was found. */
function linesOf(found: Draft, { table }: InitOptions): string[] {
  if ('key' in found)
    return [
      table === undefined ? 'for the query.' : `for the table ${table}.`,
      `  key        ${found.key.join(', ')}`,
      `  changed    ${found.changed ?? 'none'}`,
      `  children   ${found.children.join(', ') || 'none'}`,
    ];
  return [
    `after reading ${counted(found.sampled, 'record')}.`,
    `  format     ${found.formats.join(', ')}${found.records ? `, with the records at ${found.records}` : ''}`,
    `  id         ${found.id}`,
    `  converted  ${counted(Object.keys(found.conversions).length, 'field')}`,
  ];
}

export default async function init(place: string, options: InitOptions): Promise<void> {
  const { output } = options;
  const name = output === undefined ? suggestedName(place, options) : nameOfFile(output);
  const file = output ?? `${name}.yaml`;
  if (existsSync(file))
    throw new Fault('pipeline', `${file} exists, and is left as it is. Name another with --output.`);
  const directory = dirname(resolve(file));
  const draft = await draftPipeline(place, options, { name, directory }, registry);
  const { text, ...found } = draft;
  const [origin, ...lines] = linesOf(draft, options);
  await mkdir(directory, { recursive: true });
  await writeFile(file, text, { flag: 'wx' });

  const word = /^[\w./][\w./-]*$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`;
  await answer(options, { file, ...found }, () => [
    `Wrote ${file}, ${origin}`,
    ...lines,
    ...found.notices.map((notice) => `Notice: ${notice}`),
    '',
    'Next:',
    ...Object.entries(found.variables).map(([variable, meaning]) => `  export ${variable}=…   # ${meaning}`),
    `  penstock preview ${word}`,
    `  penstock run ${word}`,
  ]);
}
