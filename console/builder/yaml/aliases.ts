// A form shows no aliases, so an edit must change only the place where it is made. Each alias is edited as a copy of
// what it stands for, and is an alias again if the two still agree.

import { Alias, type Document, isAlias, type Node, visit } from 'yaml';
import { takeComments } from './comments.ts';
import { allItems, isSame } from './items.ts';

const anchorOf = new WeakMap<Node, string>();

const withCommentsOf = ({ comment, commentBefore, spaceBefore }: Node, node: Node): Node =>
  Object.assign(node, { comment, commentBefore, spaceBefore });

export function expandAliases(document: Document): void {
  visit(document, {
    Alias(_, alias) {
      const copy = (alias.resolve(document) as Node).clone() as Node;
      takeComments(copy);
      visit(copy, { Value: (_role, node) => void delete node.anchor });
      anchorOf.set(copy, alias.source);
      return withCommentsOf(alias, copy);
    },
  });
}

export function restoreAliases(document: Document): void {
  const anchored = new Map<string | undefined, Node>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) return;
      if (node.anchor) anchored.set(node.anchor, node);
      const anchor = anchorOf.get(node);
      const original = anchored.get(anchor);
      if (!anchor || !original || !isSame(original, node)) return;
      return allItems(node.clone()).some(takeComments) ? undefined : withCommentsOf(node, new Alias(anchor));
    },
  });
}
