import { type Node, visit } from 'yaml';
import { MASK, type Path } from '../../tree.ts';
import type { Editable } from '../yaml/document.ts';
import { setText } from '../yaml/edits.ts';
import { nodeAt } from '../yaml/items.ts';
import { isSecretName, type Secret, secretsInComment } from './find.ts';
import { masked } from './masks.ts';

/** By where their setting's value starts in the file, which an alias shares with what it stands for. */
export type SecretsByPlace = Map<number | undefined, Secret[]>;

/** Masks these secrets in a document, and those in its comments. */
export function maskDocument(document: Editable, found: { path: Path; secrets: Secret[] }[]): SecretsByPlace {
  const byPlace = new Map(found.map(({ path, secrets }) => [nodeAt(document.contents, path)?.range?.[0], secrets]));
  const names = found.filter(({ secrets }) => secrets[0]?.start === 0).map(({ path }) => String(path.at(-1)));
  function maskComments(holder: Pick<Node, 'comment' | 'commentBefore'>): void {
    for (const key of ['comment', 'commentBefore'] as const)
      holder[key] &&= masked(holder[key], secretsInComment(holder[key], names));
  }
  maskComments(document);
  visit(document, {
    Collection: (_, node) => maskComments(node),
    Scalar(role, node, above) {
      maskComments(node);
      if (node.value) setText(node, masked(String(node.value), byPlace.get(node.range?.[0]) ?? []));
      // YAML takes a password that starts with # or & for a comment or an anchor.
      else if (role === 'value' && isSecretName(String((above.at(-1) as { key?: unknown }).key)))
        Object.assign(node, { anchor: undefined, comment: node.comment && MASK });
    },
  });
  return byPlace;
}
