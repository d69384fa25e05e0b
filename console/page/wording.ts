import type { Tree } from '../tree.ts';

export type Branch = Record<string, Tree>;

const ROUTING = ['when', 'otherwise', 'from', 'steps'];

export const figure = (value: number): string => Math.round(value).toLocaleString('en');

export const counted = (value: number, noun: string): string => `${figure(value)} ${noun}${value === 1 ? '' : 's'}`;

export const moment = (iso: string): string =>
  new Date(iso).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export const textOf = (value: unknown): string =>
  typeof value === 'object' ? JSON.stringify(value) : String(value ?? '');

export const branch = (tree: Tree | undefined): Branch =>
  typeof tree === 'object' && tree !== null && !Array.isArray(tree) ? tree : {};

export const items = (tree: Tree | undefined): Tree[] => (Array.isArray(tree) ? tree : []);

/** A source's, step's or sink's kind, and the setting that says most about it. */
export function describe(choice: Tree | undefined): { kind: string; detail: string } {
  const [kind = '?', settings] = Object.entries(branch(choice)).find(([key]) => !ROUTING.includes(key)) ?? [];
  if (typeof settings === 'string' || Array.isArray(settings)) return { kind, detail: [settings].flat().join(', ') };
  const own = branch(settings);
  const isFields = ['map', 'set', 'rename', 'validate'].includes(kind);
  const main = isFields ? undefined : (own.collection ?? own.topic ?? own.queue ?? own.path ?? own.table ?? own.url);
  return { kind, detail: main === undefined ? Object.keys(own).join(', ') : textOf(main) };
}

/** Shows each parameter's default in place of its placeholder, unless a properties file may override it. */
export function withDefaults(tree: Tree): Branch {
  const { params, properties } = branch(tree);
  if (properties) return branch(tree);
  const fill = (text: string): string =>
    text.replace(/(?<!\$)\$\{([^}]+)\}/g, (whole, name: string) => textOf(branch(params)[name] ?? whole));
  return branch(JSON.parse(JSON.stringify(tree), (_, value) => (typeof value === 'string' ? fill(value) : value)));
}
