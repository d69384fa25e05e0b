import { isMap, isPair, isScalar, isSeq, type Node, Pair, Scalar, YAMLMap, YAMLSeq } from 'yaml';
import { Fault } from '../../../core/faults.ts';
import type { Path, Tree } from '../../tree.ts';
import type { Edit, Switch } from '../api.ts';
import { allItems, type Item, insertAfter, itemIn, itemsOf, keyOf, nodeAt, nodeOf, removed, shapeOf } from './items.ts';

/** The name under which a switch put an item aside. */
const aside = new WeakMap<Item, string>();

/** Changes a document in place, so that its comments, its order and the nodes of its texts stay. */
export function applyEdit(root: Node, edit: Edit): void {
  const [above, at] = [edit.path.slice(0, -1), edit.path.at(-1) as Path[number]];
  const parent = nodeAt(root, above);
  const item = itemIn(parent, at);
  if ('from' in edit) switchOver(reach(root, edit.path), item, edit);
  else if ('rename' in edit) rename(parent, item, edit.rename);
  else if ('move' in edit) move(parent, item, itemsOf(parent)[Number(at) + edit.move]);
  else if (edit.value !== undefined) set(reach(root, edit.path), at, edit.value);
  else if (item) remove(item);
}

/** A text keeps its quotes, or its lack of them, which tells a number from a text in a request's body. */
export function setText(node: Scalar, text: string): void {
  const isBlock = node.type === Scalar.BLOCK_LITERAL || node.type === Scalar.BLOCK_FOLDED;
  if (isBlock ? text.trim() === '' : text.includes('\n')) node.type = undefined;
  node.value = text;
}

function rename(parent: Node | undefined, item: Item | undefined, name: string): void {
  if (!isPair(item) || keyOf(item) === name) return;
  if (itemIn(parent, name)) throw new Fault('pipeline', `There is a "${name}" already.`);
  if (isScalar(item.key)) setText(item.key, name);
  else item.key = new Scalar(name);
}

function move(parent: Node | undefined, item: Item | undefined, target: Item | undefined): void {
  if (!item || !target) return;
  const items = allItems(parent);
  items.splice(items.indexOf(target), 0, ...items.splice(items.indexOf(item), 1));
}

/** With all that is in it, so that setting one thing there does not bring back the others. */
function remove(item: Item): void {
  removed.add(item);
  for (const inner of itemsOf(nodeOf(item))) remove(inner);
}

function switchOver(parent: Node, item: Item | undefined, { from, to, key, value }: Switch): void {
  const name = (kind: string, setting: string | undefined): string => JSON.stringify([setting, kind]);
  if (item) {
    removed.add(item);
    aside.set(item, name(from, keyOf(item)));
  }
  if (value === undefined) return;
  const earlier = allItems(parent).findLast((one) => aside.get(one) === name(to, key));
  if (itemIn(parent, key)) return;
  if (earlier) {
    removed.delete(earlier);
    aside.delete(earlier);
  } else add(parent, key, created(value), item);
}

/** The collection that holds the end of a path, made if need be. */
function reach(root: Node, path: Path): Node {
  return path.slice(0, -1).reduce((parent: Node, at, depth) => {
    const isList = typeof path[depth + 1] === 'number';
    const item = itemIn(parent, at);
    const node = item && nodeOf(item);
    if (isList ? isSeq(node) : isMap(node)) return node as Node;
    if (!isList || !isScalar(node) || !isPair(item) || path[depth + 1] === 0) return set(parent, at, isList ? [] : {});
    // A setting that takes one text or several gets its second.
    item.value = Object.assign(new YAMLSeq(), { items: [node] });
    return item.value;
  }, root);
}

function set(parent: Node, at: Path[number], value: Tree): Node {
  const fresh = created(value);
  const isAlike = (one: Item): boolean => shapeOf(nodeOf(one)) === shapeOf(fresh);
  const present = itemIn(parent, at);
  const item = present ?? allItems(parent).findLast((one) => keyOf(one) === at && !aside.has(one) && isAlike(one));
  if (!item || !isAlike(item)) {
    if (item) remove(item);
    return add(parent, at, fresh, item);
  }
  remove(item);
  removed.delete(item);
  const node = nodeOf(item);
  if (isScalar(node)) setText(node, value as string);
  else for (const inner of allItems(fresh)) insertAfter(node, allItems(node).at(-1), inner);
  return node;
}

function add(parent: Node, at: Path[number], node: Node, after = allItems(parent).at(-1)): Node {
  insertAfter(parent, after, isMap(parent) ? new Pair(new Scalar(String(at)), node) : node);
  return node;
}

function created(value: Tree): Node {
  if (typeof value !== 'object' || value === null) return new Scalar(String(value));
  const node = Array.isArray(value) ? new YAMLSeq() : new YAMLMap();
  for (const [key, inner] of Object.entries(value)) add(node, key, created(inner));
  return node;
}
