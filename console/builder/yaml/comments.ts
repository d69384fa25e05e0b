import { type Document, isCollection, isPair, type Node } from 'yaml';
import { allItems, type Item, itemsOf, nodeOf, removed } from './items.ts';

/** The node that bears the comment above an item. */
const headOf = (item: Item): Node => (isPair(item) ? (item.key as Node) : item);

const joined = (comments: (string | null | undefined)[]): string | undefined =>
  comments.filter(Boolean).join('\n') || undefined;

/**
 * The parser gives a collection all comments between its key and its first item, and an empty value all that follow it.
 * The one on the key's line stays there. The others belong to the next item, with which they must move.
 */
export function assignComments(document: Document, text: string): void {
  let next: string | undefined;
  function assign(item: Item): void {
    headOf(item).commentBefore = joined([next, headOf(item).commentBefore]);
    next = undefined;
    const node = nodeOf(item);
    const [holder, from] = isCollection(node) ? [headOf(item), 'commentBefore' as const] : [node, 'comment' as const];
    const isTakenFrom = isCollection(node) ? isPair(item) && !node.flow : node.range?.[0] === node.range?.[1];
    if (isTakenFrom && node[from]) {
      const lines = node[from].split('\n');
      const isOnLine = /^[^\n]*#/.test(text.slice(headOf(item).range?.[1], node.range?.[isCollection(node) ? 0 : 2]));
      node[from] = undefined;
      if (isOnLine) holder.comment = lines.shift();
      next = lines.join('\n').replace(/^\n+/, '');
    }
    allItems(node).forEach(assign);
  }
  allItems(document.contents).forEach(assign);
  document.comment = joined([next, document.comment]) ?? null;
}

/** Takes all comments out of an item, and gives them in their order. */
export function takeComments(item: Item): string | undefined {
  if (isPair(item)) return joined([takeComments(item.key as Node), takeComments(nodeOf(item))]);
  const all = joined([item.commentBefore, ...allItems(item).map(takeComments), item.comment]);
  Object.assign(item, { commentBefore: undefined, comment: undefined });
  return all;
}

/** Drops the removed items. Their comments stay where they stood, since only their author knows what they are about. */
export function sweep(node: Node): void {
  if (!isCollection(node)) return;
  let left: string | undefined;
  for (const item of allItems(node)) {
    if (removed.has(item)) left = joined([left, takeComments(item)]);
    else {
      headOf(item).commentBefore = joined([left, headOf(item).commentBefore]);
      left = undefined;
      sweep(nodeOf(item));
    }
  }
  node.comment = joined([left, node.comment]);
  node.items = itemsOf(node);
}
