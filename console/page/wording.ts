import { pairsOf } from '../../core/start.ts';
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
  const main = isFields
    ? undefined
    : (own.collection ?? own.index ?? own.topic ?? own.queue ?? own.path ?? own.table ?? own.url);
  return { kind, detail: main === undefined ? Object.keys(own).join(', ') : textOf(main) };
}

/** `market=eu day=2` */
export const pairs = (params: Record<string, string>): string => pairsOf(params).join(' ');

/** Shows each parameter in place of its placeholder: as given, or its default unless a properties file may override it. */
export function withParams(tree: Tree, given: Record<string, string> = {}): Branch {
  const { params, properties } = branch(tree);
  const fill = (text: string, defaults = properties ? {} : branch(params)): string =>
    text.replace(/(?<!\$)\$\{([^}]+)\}/g, (whole, name: string) => {
      const { [name.trim()]: own, ...others } = defaults;
      return given[name.trim()] ?? (typeof own === 'string' ? fill(own, others) : whole);
    });
  return branch(JSON.parse(JSON.stringify(tree), (_, value) => (typeof value === 'string' ? fill(value) : value)));
}
