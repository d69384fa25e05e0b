import { type Document, parseDocument, visit } from 'yaml';
import type { Registry } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { digest } from '../../engine/digest.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { inspect } from '../../engine/pipeline/inspect.ts';
import { type Redact, redactor } from '../../engine/pipeline/redact.ts';
import { JSON_LITERAL } from '../../engine/pipeline/yaml-file.ts';
import { MASK, type Tree } from '../tree.ts';
import type { Changes, Draft } from './api.ts';
import { applyEdit } from './edits.ts';
import { mask } from './masks.ts';

export interface Edited {
  /** With its secrets, for saving and sampling. */
  file: PipelineFile;
  /** Without them, for the page. */
  draft: Draft;
  /** Hides the file's own secrets in a message. */
  redact: Redact;
}

/** A pipeline file as it would be with these changes. */
export async function edited(
  original: PipelineFile,
  registry: Registry,
  { base, edits }: Changes = { edits: [] },
): Promise<Edited> {
  const hash = digest(original.text);
  if (base !== undefined && base !== hash) {
    throw new Fault(
      'pipeline',
      `${original.name} was changed outside the console. Discard these edits to load it again.`,
    );
  }
  const document = parseDocument(original.text, { schema: 'failsafe' });
  const broken = document.errors.length > 0;
  if (!broken) for (const edit of edits) applyEdit(document, edit);
  const file = broken || edits.length === 0 ? original : { ...original, text: printed(document, original) };
  const redact = redactor(new Map(mask(document, Object.keys(registry.steps)).map((secret) => [secret, MASK])));
  const { schema, ...found } = await inspect(file, registry);
  // The advice to quote a line shows that line, which may hold a secret that could not be found.
  const problem = found.problem && redact(found.problem.replace(/ Quote it:\n.*/g, ' Put it in quotes.'));
  try {
    return {
      file,
      redact,
      draft: { base: hash, text: printed(document, original), tree: (document.toJS() ?? {}) as Tree, problem, schema },
    };
  } catch {
    return { file, redact, draft: { base: hash, text: undefined, tree: {}, problem } };
  }
}

/** Numbers, `true`, `false` and `null` stay so. In a test's records and a request's body they are no text. */
function asJson(document: Document): unknown {
  const copy = document.clone();
  visit(copy, {
    Scalar(role, node) {
      if (role !== 'key' && node.type === 'PLAIN' && JSON_LITERAL.test(String(node.value)))
        node.value = JSON.rawJSON(String(node.value));
    },
  });
  return copy.toJS();
}

/** In the file's own layout, so that saving changes only the lines that were edited. */
function printed(document: Document, { name, text }: PipelineFile): string {
  const indent = /^[^\s#].*:\s*\n( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2;
  const layout = { indent, lineWidth: 0, flowCollectionPadding: /: [[{] /.test(text), indentSeq: !/^- /m.test(text) };
  const yaml = document.toString(layout);
  const result = name.endsWith('.json') ? `${JSON.stringify(asJson(document), null, 2)}\n` : yaml;
  return text.includes('\r\n') ? result.replace(/\r?\n/g, '\r\n') : result;
}
