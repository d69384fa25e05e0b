/** SQL, and the values that are bound between its stretches. The server gives each value the type that its place needs. */
export type Statement = (string | { value: string })[];

export const bound = (value: string): Statement => [{ value }];

/** A string that is put in is SQL. Data goes in only through `bound`. */
export function sql(texts: TemplateStringsArray, ...parts: (Statement | string)[]): Statement {
  return texts.flatMap((text, at) => [text, parts[at] ?? []].flat());
}

export function joined(parts: (Statement | string)[], separator: string): Statement {
  return parts.flatMap((part, at) => [at > 0 ? separator : '', part].flat());
}

/** `marker` spells the place of the nth value, from 1. */
export function render(statement: Statement, marker: (nth: number) => string): { text: string; values: string[] } {
  const values: string[] = [];
  const text = statement.map((part) => (typeof part === 'string' ? part : marker(values.push(part.value)))).join('');
  return { text, values };
}
