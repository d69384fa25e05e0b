// Reads a pipeline file for editing, and prints it again. The page does so with the masked text, and the server with the
// real one.

import { type Document, isCollection, isMap, isScalar, type Node, parseDocument, Scalar, visit } from 'yaml';
import { JSON_LITERAL } from '../../../engine/pipeline/yaml-file.ts';
import { expandAliases, restoreAliases } from './aliases.ts';
import { assignComments, sweep } from './comments.ts';
import { itemsOf, keyOf, nodeOf } from './items.ts';

const BOM = '\uFEFF';

export type Editable = Document & { contents: Node };

/** The text must be valid YAML. */
export function load(text: string): Editable {
  const document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false }) as Document as Editable;
  visit(document, {
    Pair(_, pair) {
      pair.value ??= Object.assign(new Scalar(''), { type: Scalar.PLAIN });
    },
  });
  assignComments(document, text);
  expandAliases(document);
  return document;
}

/** In the layout of the file that it came from, so that only the edited lines change. It ends the editing. */
export function print(document: Editable, { name, text }: { name: string; text: string }): string {
  sweep(document.contents);
  const result = name.endsWith('.json')
    ? `${asJson(document.contents, /^[ \t]+(?=")/m.exec(text)?.[0] ?? '')}\n`
    : asYaml(document, text);
  return (text.startsWith(BOM) ? BOM : '') + (/^.*\r\n/.test(text) ? result.replace(/\r?\n/g, '\r\n') : result);
}

function asYaml(document: Editable, like: string): string {
  restoreAliases(document);
  visit(document, {
    // Between brackets, an empty element needs quotes.
    Scalar(role, node, above) {
      if (typeof role === 'number' && node.value === '' && above.some((one) => isCollection(one) && one.flow))
        node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  const indent = /^[^\s#].*:\s*\n( +)[^\s#-]/m.exec(like)?.[1]?.length ?? 2;
  return document.toString({
    indent,
    lineWidth: 0,
    flowCollectionPadding: /: [[{] /.test(like),
    indentSeq: !/^- /m.test(like),
  });
}

/** Numbers, `true`, `false` and `null` stay so. In a test's records and a request's body they are no text. */
function asJson(node: Node, indent: string, margin = indent && '\n'): string {
  if (isScalar(node)) {
    const text = String(node.value);
    return node.type === Scalar.PLAIN && JSON_LITERAL.test(text) ? text : JSON.stringify(text);
  }
  const inner = margin + indent;
  const items = itemsOf(node).map((item) => {
    const key = isMap(node) ? `${JSON.stringify(keyOf(item))}:${indent && ' '}` : '';
    return inner + key + asJson(nodeOf(item), indent, inner);
  });
  const body = items.length > 0 ? items.join(',') + margin : '';
  return isMap(node) ? `{${body}}` : `[${body}]`;
}
