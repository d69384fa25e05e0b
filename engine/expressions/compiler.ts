import type { Compiler, Expression, Meta } from '../../core/expression.ts';
import type { Item } from '../../core/records.ts';
import { PAGE_NAMES } from '../../core/settings.ts';
import { FunctionBuilder } from '../compile/builder.ts';
import { analyse } from './analyse.ts';
import { withNumberOperators } from './operators.ts';

export function createCompiler(values: Record<string, string>, startedAt: string): Compiler {
  const compiler: Compiler = {
    params: Object.freeze({ ...values }),
    startedAt,
    meta: (item) => new ItemMeta(item, startedAt),
    value(source, label = source) {
      const { reads, columns, picks, paths } = analyse(source);
      const field = picks === 'value' && paths[0]?.length === 1 ? paths[0][0] : undefined;
      let compiled: Expression['evaluate'] | undefined;
      const evaluate = (item: Item): unknown => {
        if (compiled === undefined) {
          const code = new FunctionBuilder(compiler, '$item.record', () => '$item');
          code.line(`return ${code.evaluate(expression).code};`);
          compiled = code.finish<Expression['evaluate']>('$item');
        }
        return compiled(item);
      };
      const expression = { source, label, reads, columns, field, evaluate };
      return expression;
    },
    ofPage(source) {
      const code = new FunctionBuilder(compiler, 'undefined', () => 'undefined');
      code.line(`return ${withNumberOperators(source)};`);
      return code.finish(`{ ${PAGE_NAMES} }`);
    },
  };
  return compiler;
}

class ItemMeta implements Meta {
  readonly file: string;
  readonly startedAt: string;
  readonly #item: Item;

  constructor(item: Item, startedAt: string) {
    this.file = item.row.origin.file;
    this.startedAt = startedAt;
    this.#item = item;
  }

  get recordId(): string {
    return this.#item.recordId;
  }

  toJSON(): Meta {
    return { file: this.file, startedAt: this.startedAt, recordId: this.recordId };
  }
}
