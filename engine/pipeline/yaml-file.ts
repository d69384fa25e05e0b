import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  visit,
} from 'yaml';
import { Fault } from '../../core/faults.ts';
import { numberOf } from '../../core/numbers.ts';

export type Path = readonly PropertyKey[];

/** `steps[2].map.price` */
export function pathText(path: Path): string {
  const parts = path.map((part) => (typeof part === 'number' ? `[${part}]` : `.${String(part)}`));
  return parts.join('').replace(/^\./, '');
}

export function valueAt(tree: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Record<PropertyKey, unknown> | undefined)?.[key], tree);
}

export const JSON_LITERAL = /^(true|false|null|-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)$/;

/** YAML's types. A number must be spelt as in JSON, so that `007` and `+353` stay as they are, and it loses no digit. */
function plainValue(text: string): unknown {
  if (/^(|~|null|Null|NULL)$/.test(text)) return null;
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return /^t/i.test(text);
  return JSON_LITERAL.test(text) ? numberOf(text) : text;
}

/** A pipeline file's text as values, in which every scalar is still the text that was typed. */
export class YamlFile {
  readonly name: string;
  readonly value: unknown;
  private readonly text: string;
  private readonly lines = new LineCounter();
  private readonly document: Document;

  constructor(name: string, text: string) {
    this.name = name;
    this.text = text;
    this.document = parseDocument(text, { schema: 'failsafe', lineCounter: this.lines, prettyErrors: false });
    visit(this.document, {
      Node: (_, node) => {
        const at = node.range?.[0] ?? 0;
        if (node.tag) throw this.syntaxFault(at, 'YAML takes a leading "!" for a tag, and would drop it.');
      },
      Alias: (_, alias) => {
        if (alias.resolve(this.document)) return;
        throw this.syntaxFault(alias.range?.[0] ?? 0, 'YAML takes a leading "*" for an alias.');
      },
    });
    const [error] = this.document.errors;
    if (error) {
      const quoting = !['DUPLICATE_KEY', 'TAB_AS_INDENT', 'MULTIPLE_DOCS', 'BAD_INDENT'].includes(error.code);
      throw this.syntaxFault(error.pos[0], `${error.message}.`, quoting);
    }
    this.value = this.document.toJS();
  }

  /** The values as data: a number, `true`, `false` or `null` that is not in quotes is no text. */
  typed(): unknown {
    const copy = this.document.clone();
    visit(copy, {
      Scalar(role, node) {
        if (role !== 'key' && node.type === 'PLAIN') node.value = plainValue(String(node.value ?? ''));
      },
    });
    return copy.toJS();
  }

  /** The file, line and column of the value at a path. */
  placeOf(path: Path): string {
    return this.place(this.offsetOf(path, 'value'));
  }

  /** As `PipelineText.locate`, for a file by itself. */
  locate(at: Path): { file: YamlFile; at: Path } {
    return { file: this, at };
  }

  /** One line for a mistake at a path, or at the last key of it. */
  describe(path: Path, message: string, on: 'key' | 'value' = 'value'): string {
    return `${this.place(this.offsetOf(path, on))}: ${message}`;
  }

  fault(path: Path, message: string): Fault {
    return new Fault('pipeline', this.describe(path, `${pathText(path)}: ${message}`));
  }

  /** Advice to quote the rest of the line on which the value at `path` starts. */
  quotingAdvice(path: Path): string {
    return this.advise(this.offsetOf(path, 'value'));
  }

  /** A plain value with the comment that follows it, which YAML may have cut out of it. */
  withComment(path: Path): string | undefined {
    const node = this.document.getIn(path, true);
    return isScalar(node) && node.type === 'PLAIN' && node.comment ? `${node.value} #${node.comment}` : undefined;
  }

  /** Whether the value is written with no quotes. */
  isPlain(path: Path): boolean {
    const target = (node: unknown): unknown => (isAlias(node) ? node.resolve(this.document) : node);
    const inside = (node: unknown, key: PropertyKey): unknown => isCollection(node) && target(node.get(key, true));
    const node = path.reduce(inside, this.document.contents);
    return isScalar(node) && node.type === 'PLAIN';
  }

  private offsetOf(path: Path, on: 'key' | 'value'): number {
    let node: unknown = this.document.contents;
    let offset = 0;
    for (const [depth, part] of path.entries()) {
      const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === part) : undefined;
      node = isSeq(node) ? node.items[part as number] : pair?.value;
      const onKey = pair && (!isScalar(node) || (on === 'key' && depth === path.length - 1));
      offset = ((onKey ? pair.key : node) as Node | undefined)?.range?.[0] ?? offset;
    }
    return offset;
  }

  private place(offset: number): string {
    const { line, col } = this.lines.linePos(offset);
    return `${this.name}:${Math.max(line, 1)}:${col}`;
  }

  private advise(offset: number): string {
    const line = this.text.split('\n')[this.lines.linePos(offset).line - 1] ?? '';
    const [, key, value] = /^\s*((?:- +)?[^\s:]+: +)(\S.*?)\s*$/.exec(line) ?? [];
    if (!value) return '';
    return ` Quote it:\n  ${key}${value.includes('"') ? `'${value.replaceAll("'", "''")}'` : JSON.stringify(value)}`;
  }

  private syntaxFault(offset: number, message: string, quoting = true): Fault {
    return new Fault('pipeline', `${this.place(offset)}: ${message}${quoting ? this.advise(offset) : ''}`);
  }
}
