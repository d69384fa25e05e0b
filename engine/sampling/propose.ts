import { Document, isMap, isScalar } from 'yaml';
import type { Registry } from '../../core/connector.ts';
import { asFault, Fault } from '../../core/faults.ts';
import { redactor } from '../pipeline/redact.ts';
import { conversionOf } from './conversions.ts';
import { idColumn, idExpression } from './ids.ts';
import { asciiName, type Given, locate, nameFor } from './location.ts';
import { sampleWithPages, withPages } from './pages.ts';
import type { Answers } from './probe.ts';
import { type Sample, takeSample } from './sample.ts';

/** Formats in which a number is text like any other. */
const UNTYPED = ['csv', 'xml', 'lines'];

interface ProposalOptions extends Answers, Given {
  /** Where the pipeline file will lie. */
  directory: string;
  /** Of the pipeline and its collection. The default comes from the URL or path. */
  name?: string | undefined;
  format?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** A pipeline that loads a feed into Solr, and what was found on the way to it. */
export interface Proposal {
  name: string;
  /** The pipeline file. It holds no secret. */
  text: string;
  formats: string[];
  /** The path to the records, if they do not lie at the top. */
  records: string | undefined;
  id: string;
  /** Expressions by field. */
  conversions: Record<string, string>;
  sampled: number;
  /** Environment variables that must be set before it runs, each with what it stands for. */
  variables: Record<string, string>;
  notices: string[];
}

/** The pipeline's `format`. It is left out where each file is better read by its own extension. */
function formatOf(
  { layouts, encoding, notices }: Sample,
  stated?: string,
): { setting: unknown; records?: string | undefined } {
  const json = layouts.filter(({ format }) => format === 'json');
  const odd = json.find(({ records, columns }) => records !== json[0]?.records || columns !== json[0]?.columns);
  if (odd) {
    const advice = 'Make a pipeline for each kind, naming its files with a glob or with --entries.';
    throw new Fault('permanent', `${json[0]?.file} and ${odd.file} keep their records in different places. ${advice}`);
  }
  const first = layouts.find((one) => one.sheet ?? one.columns ?? (one.format === 'json' && one.records)) ?? layouts[0];
  const format = stated ?? first?.format ?? '';
  const own = layouts.filter((layout) => layout.format === format);
  const records = own.every((layout) => layout.records === own[0]?.records) ? own[0]?.records : undefined;
  if (encoding && !stated && own.length < layouts.length) {
    throw new Fault('pipeline', 'The files are in several formats. Give --format for those that have this encoding.');
  }
  const settings = Object.entries({ records, columns: own[0]?.columns, sheet: own[0]?.sheet, encoding }).flatMap(
    ([name, value]) => (value ? [[name, value.replaceAll('${', () => '$${')]] : []),
  );
  if (settings.length > 0) return { setting: { [format]: Object.fromEntries(settings) }, records };
  // Stating a format would also take in the files that were passed over.
  const uniform = own.length === layouts.length && !notices.some((notice) => notice.startsWith('Passed over'));
  return { setting: stated ?? (uniform ? format : undefined) };
}

export function render(pipeline: Record<string, unknown>, heading: string, comments: Record<string, string[]>): string {
  const document = new Document(pipeline, { aliasDuplicateObjects: false });
  document.commentBefore = ` ${heading}`;
  for (const { key } of isMap(document.contents) ? document.contents.items : []) {
    const lines = isScalar(key) ? comments[String(key.value)] : undefined;
    if (isScalar(key) && lines?.length)
      key.commentBefore = lines.map((line) => ` ${line.replace(/\s/g, ' ')}`).join('\n');
  }
  return document.toString({ lineWidth: 0 });
}

/** Samples a URL or path, and writes nothing. */
export async function proposePipeline(place: string, options: ProposalOptions, registry: Registry): Promise<Proposal> {
  const { directory, name = nameFor(place) } = options;
  const { given, written, variables, secrets } = locate(place, name, directory, options);
  const redact = redactor(secrets);
  // In a folder, workbooks are read only if they are asked for.
  const format = options.format ?? (options.sheet === undefined ? undefined : 'xlsx');
  const take = (source: typeof given): Promise<Sample> => takeSample({ ...options, format, source }, registry);
  const { sample, pages } = await sampleWithPages(given, take).catch((error: unknown) => {
    const { kind, message } = asFault(error);
    throw new Fault(kind, redact(message));
  });
  const formats = [...new Set(sample.layouts.map(({ format }) => format))];
  const { setting, records } = formatOf(sample, format);
  const settings = Object.assign({}, ...(typeof setting === 'object' ? Object.values(setting as object) : []));
  const isBlob = formats.every((format) => registry.formats[format]?.blob);
  for (const flag of ['encoding', 'records', 'sheet'] as const) {
    if (options[flag] === undefined || (flag in settings && !(isBlob && flag === 'encoding'))) continue;
    throw new Fault('pipeline', `--${flag} has no meaning for this feed, which is ${formats.join(' and ')}.`);
  }

  const key = idColumn(sample.columns, sample.records);
  const id = key ? idExpression(key) : 'meta.recordId';
  const conversions = new Map<string, string>();
  const doubts: string[] = [];
  // A pipeline file cannot have the key __proto__.
  for (const column of sample.columns.filter((one) => one !== key && !['id', '__proto__'].includes(one.name))) {
    const conversion = conversionOf(column, !formats.every((format) => UNTYPED.includes(format)));
    if (conversion && 'doubt' in conversion)
      doubts.push(`${JSON.stringify(column.name)} stays text, since ${conversion.doubt}.`);
    else if (conversion) conversions.set(column.name, conversion.expression);
  }
  const steps: unknown[] = conversions.size > 0 ? [{ set: conversions }] : [];
  // Solr's own key is named id, and would take the place of the feed's.
  const names = sample.columns.map((column) => column.name);
  if (names.includes('id') && key?.name !== 'id') {
    let kept = 'source_id';
    while (names.includes(kept)) kept = `source_${kept}`;
    steps.push({ rename: { id: kept } });
  }

  // A record's place is no lasting id. One made of its content would merge equal records, and outlive a change too.
  const sinks = { search: { solr: { collection: asciiName(name), mode: key ? undefined : 'rebuild' } } };
  const pipeline = {
    name,
    source: withPages(written, pages),
    format: setting,
    steps: steps.length > 0 ? steps : undefined,
    id,
    sinks,
  };
  const heading = `Written by penstock init from ${sample.whole ? 'all' : 'a sample of'} ${sample.records} records.`;
  const text = render(pipeline, heading, {
    source: Object.entries(variables).map(([variable, meaning]) => `Set ${variable} to ${meaning}.`),
    [steps.length > 0 ? 'steps' : 'sinks']: doubts,
    id: key
      ? []
      : [
          'No field named like an id was unique. This one changes when a record changes or moves, so each run rebuilds the collection.',
        ],
  });
  const notices = [...sample.notices, ...doubts].map(redact);
  return {
    name,
    text,
    formats,
    records,
    id,
    conversions: Object.fromEntries(conversions),
    sampled: sample.records,
    variables,
    notices,
  };
}
