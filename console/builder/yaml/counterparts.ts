import { isMap, isScalar, type Node } from 'yaml';
import { type Item, isSame, itemsOf, keyOf, nodeOf, shapeOf } from './items.ts';

const kindOf = (item: Item): string => `${shapeOf(nodeOf(item))} ${itemsOf(item).map(keyOf)[0]}`;

/** Each text in it, with its keys. */
function settingsIn(item: Item, above = ''): string[] {
  const [node, at] = [nodeOf(item), `${above}/${keyOf(item) ?? ''}`];
  return isScalar(node) ? [`${at}=${node.value}`] : itemsOf(node).flatMap((inner) => settingsIn(inner, at));
}

/**
 * From each item of a collection to what it has become in a later version. In a list, one that has changed is known by
 * the settings that it still has, or else by its place. One that could be either of two has become neither.
 */
export function counterparts(earlier: Node | undefined, later: Node): Map<Item, Item> {
  const [olds, news] = [itemsOf(earlier), itemsOf(later)];
  const [matches, free] = [new Map<Item, Item>(), new Set(news)];
  for (const old of olds) {
    const isEqual = (item: Item): boolean =>
      isMap(later) ? keyOf(item) === keyOf(old) : isSame(nodeOf(item), nodeOf(old));
    const match = free.values().find(isEqual);
    if (match && free.delete(match)) matches.set(old, match);
  }
  if (isMap(later)) return matches;

  const changed = olds.filter((old) => !matches.has(old));
  function likeness(old: Item, item: Item): number {
    if (kindOf(old) !== kindOf(item)) return 0;
    const before = olds.slice(0, olds.indexOf(old)).findLast((one) => !changed.includes(one));
    const isInPlace =
      (before && matches.get(before)) === news.slice(0, news.indexOf(item)).findLast((one) => !free.has(one));
    return 2 * new Set(settingsIn(old)).intersection(new Set(settingsIn(item))).size + Number(isInPlace);
  }
  const pairs = changed.flatMap((old) => [...free].map((item) => ({ old, item, score: likeness(old, item) })));
  for (const pair of pairs.filter(({ score }) => score > 0)) {
    const rivals = pairs.filter((other) => other !== pair && (other.old === pair.old || other.item === pair.item));
    if (rivals.every(({ score }) => score < pair.score)) matches.set(pair.old, pair.item);
  }
  return matches;
}
