// The items of a YAML document's maps and lists. One that is removed stays in its place until the document is printed,
// so that it can come back with its comments.

import { isCollection, isMap, isPair, isScalar, type Node, type Pair } from 'yaml';
import type { Path, Tree } from '../../tree.ts';

export type Item = Pair<Node, Node> | Node;

export const removed = new WeakSet<Item>();

export const allItems = (node: unknown): Item[] => (isCollection(node) ? (node.items as Item[]) : []);

export const itemsOf = (node: unknown): Item[] => allItems(node).filter((item) => !removed.has(item));

export const keyOf = (item: Item): string | undefined => (isPair(item) ? String(item.key) : undefined);

export const nodeOf = (item: Item): Node => (isPair(item) ? (item.value as Node) : item);

export const shapeOf = (node: Node): string => (isScalar(node) ? 'text' : isMap(node) ? 'map' : 'list');

export function itemIn(parent: unknown, at: Path[number]): Item | undefined {
  return itemsOf(parent).find((item, index) => (keyOf(item) ?? index) === at);
}

export function nodeAt(root: unknown, path: Path): Node | undefined {
  return path.reduce<unknown>((node, at) => {
    const item = itemIn(node, at);
    return item && nodeOf(item);
  }, root) as Node | undefined;
}

export function treeOf(node: Node): Tree {
  if (isScalar(node)) return String(node.value ?? '');
  const entries = itemsOf(node).map((item): [string, Tree] => [keyOf(item) ?? '', treeOf(nodeOf(item))]);
  return isMap(node) ? Object.fromEntries(entries) : entries.map(([, value]) => value);
}

export const isSame = (a: Node, b: Node): boolean => JSON.stringify(treeOf(a)) === JSON.stringify(treeOf(b));

/** With no `before`, it comes first. */
export function insertAfter(parent: Node, before: Item | undefined, item: Item): void {
  const items = allItems(parent);
  // `{}` and `[]` are how YAML spells nothing, and no choice of style.
  if (isCollection(parent) && items.length === 0) parent.flow = false;
  items.splice(before ? items.indexOf(before) + 1 : 0, 0, item);
}
