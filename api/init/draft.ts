// What `penstock init` and the console's Create have in common. Messages name an answer by its flag.
import type { Registry } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import { type Given, nameFor, nameOfFile } from '../../engine/sampling/location.ts';
import { type Proposal, proposePipeline } from '../../engine/sampling/propose.ts';
import type { TableProposal } from './table.ts';

const OF_FEEDS = ['format', 'entries', 'encoding', 'records', 'sheet'] as const;
const OF_DATABASES = ['table', 'query', 'key', 'password'] as const;

/** `key` has commas between its columns, and a header is `Name: value`. */
export type Answers = { [Flag in (typeof OF_FEEDS | typeof OF_DATABASES)[number]]?: string | undefined } & {
  header?: string[] | undefined;
  /** The place is a database's, though it may not look so. */
  database?: boolean;
};

export type Draft = Proposal | TableProposal;

interface Target extends Pick<Given, 'isTaken' | 'keep'> {
  name: string;
  /** Where the pipeline file will lie. */
  directory: string;
  signal?: AbortSignal;
}

export function isDatabase(place: string, { database, table, query }: Answers): boolean {
  return (
    database ||
    /^(jdbc:|(postgres(ql)?|mysql|mariadb):\/\/)/i.test(place) ||
    ((table ?? query) !== undefined && place.startsWith('${'))
  );
}

export function suggestedName(place: string, answers: Answers): string {
  return isDatabase(place, answers) ? nameOfFile(`${answers.table ?? 'query'}.yaml`) : nameFor(place);
}

/** Samples a feed, or looks at a database, and writes nothing. */
export async function draftPipeline(
  place: string,
  answers: Answers,
  target: Target,
  registry: Registry,
): Promise<Draft> {
  const refuse = (flags: readonly (keyof Answers)[], what: string): void => {
    const flag = flags.find((one) => answers[one] !== undefined);
    if (flag) throw new Fault('pipeline', `--${flag} has no meaning for ${what}.`);
  };
  if (!/^https?:/i.test(place)) refuse(['header'], 'anything but an http or https URL');
  if (isDatabase(place, answers)) {
    refuse(OF_FEEDS, 'a database');
    const key = answers.key?.split(',').map((column) => column.trim());
    return (await import('./table.ts')).proposeForTable(place, { ...answers, ...target, key });
  }
  refuse(OF_DATABASES, 'a feed. It needs a URL that begins with postgres:// or mysql://');
  const { format, header } = answers;
  const formats = Object.keys(registry.formats);
  if (format !== undefined && !formats.includes(format))
    throw new Fault('pipeline', `There is no format "${format}".${suggest(format, formats)}`);
  return proposePipeline(place, { ...answers, ...target, headers: header && headersOf(header) }, registry);
}

/** A line is in no message, since any part of it may be a secret. */
function headersOf(lines: string[]): Record<string, string> {
  const pairs = lines.map((line) => {
    const [, name, value] = /^\s*([\w!#$%&'*+.^`|~-]+)\s*:(.*)$/.exec(line) ?? [];
    if (name === undefined || value === undefined)
      throw new Fault('pipeline', 'Give --header as a name, a colon and a value, such as "Authorization: Bearer …".');
    return [name, value.trim()] as const;
  });
  if (new Set(pairs.map(([name]) => name.toLowerCase())).size < pairs.length)
    throw new Fault('pipeline', 'A name stands twice in --header. Join its values with a comma.');
  return Object.fromEntries(pairs);
}
