// Reads a pipeline file for editing, and prints it again. The page does so with the masked text, and the server with the
// real one.

import { type Document, isCollection, type Node, parseDocument, Scalar, visit } from 'yaml';
import { JSON_LITERAL } from '../../../engine/pipeline/yaml-file.ts';
import { expandAliases, restoreAliases } from './aliases.ts';
import { assignComments, sweep } from './comments.ts';

export type Editable = Document & { contents: Node };

/** The text must be valid YAML. */
export function load(text: string): Editable {
  const document = parseDocument(text, { schema: 'failsafe' }) as Document as Editable;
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
  const result = name.endsWith('.json') ? asJson(document) : asYaml(document, text);
  return text.includes('\r\n') ? result.replace(/\r?\n/g, '\r\n') : result;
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
function asJson(document: Editable): string {
  const copy = document.clone();
  visit(copy, {
    Scalar(role, node) {
      if (role !== 'key' && node.type === 'PLAIN' && JSON_LITERAL.test(String(node.value)))
        node.value = JSON.rawJSON(String(node.value));
    },
  });
  return `${JSON.stringify(copy.toJS(), null, 2)}\n`;
}
