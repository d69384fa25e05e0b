// Changes a pipeline's name in a file's text, and no other byte.
import { isDeepStrictEqual } from 'node:util';
import { isMap, isNode, isScalar, isSeq, type Node, parseDocument, stringify } from 'yaml';
import { Fault } from '../../core/faults.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';

const topOf = (text: string): unknown => parseDocument(text, { schema: 'failsafe' }).contents;
const settingsOf = ({ name, text }: PipelineFile): Record<string, unknown> => Object(new YamlFile(name, text).value);

/** The file with `name` set. */
export function withName(file: PipelineFile, name: string): string {
  const { text } = file;
  const wanted = { ...settingsOf(file), name };
  const top = topOf(text);
  if (!isMap(top)) throw byHand(file, 'name');
  const node = top.get('name', true);
  if (isNode(node)) return checked(file, replaced(text, node, name), wanted, 'name');
  const [first = 0] = top.range ?? [];
  if (top.flow) return checked(file, spliced(text, first + 1, first + 1, `"name": "${name}",`), wanted, 'name');
  // Above the first key's own comments, unless those are all that opens the file.
  const [, opening = '', comments = '', indent = ''] =
    /^([\s\S]*\n\s*\n)?((?:.*\r?\n)*)(.*)$/.exec(text.slice(0, first)) ?? [];
  const at = opening && !comments.includes('---') ? opening.length : first - indent.replace('\ufeff', '').length;
  const line = `${indent.replace('\ufeff', '')}name: ${stringify(name).trim()}${text.includes('\r\n') ? '\r\n' : '\n'}`;
  return checked(file, spliced(text, at, at, line), wanted, 'name');
}

/** The file with the name changed in its `then`. Undefined if it is not there. */
export function withThen(file: PipelineFile, from: string, to: string): string | undefined {
  if (!file.text.includes(from) || !/\bthen["']?\s*:/.test(file.text)) return undefined;
  const settings = settingsOf(file);
  const names = [settings.then].flat();
  if (!names.includes(from)) return undefined;
  const top = topOf(file.text);
  const list = isMap(top) ? top.get('then') : undefined;
  const nodes = (isSeq(list) ? list.items : []).filter(isScalar).filter(({ value }) => value === from);
  const text = nodes.reduceRight((before, node) => replaced(before, node, to), file.text);
  // biome-ignore lint/suspicious/noThenProperty: it is the setting's name
  return checked(file, text, { ...settings, then: names.map((one) => (one === from ? to : one)) }, 'then');
}

const spliced = (text: string, start: number, end: number, piece: string): string =>
  text.slice(0, start) + piece + text.slice(end);

function replaced(text: string, { range }: Node, name: string): string {
  const [start = 0, end = 0] = range ?? [];
  const quote = /^["']/.exec(text.slice(start, end))?.[0];
  return spliced(text, start, end, quote ? quote + name + quote : stringify(name).trim());
}

/** Through an anchor, the edit could change another setting too, such as a collection's name. */
function checked(file: PipelineFile, text: string, wanted: object, key: string): string {
  const after = parseDocument(text, { schema: 'failsafe' });
  if (after.errors.length > 0 || !isDeepStrictEqual(after.toJS(), wanted)) throw byHand(file, key);
  return text;
}

function byHand({ name }: PipelineFile, key: string): Fault {
  return new Fault(
    'pipeline',
    `"${key}" in ${name} cannot be changed by itself. Write it out with no anchor or alias.`,
  );
}
