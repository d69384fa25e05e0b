import { isScalar, type Node, type Scalar } from 'yaml';
import type { Registry } from '../../core/connector.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import type { Path } from '../tree.ts';
import type { Changes, Draft, Edit, Mistake } from './api.ts';
import type { Secret } from './secrets/find.ts';
import { redactorOf, unmasked } from './secrets/masks.ts';
import { recall, type Snapshot, secretsOf, snapshot } from './snapshot.ts';
import { load, print } from './yaml/document.ts';
import { applyEdit, setText } from './yaml/edits.ts';
import { itemsOf, keyOf, nodeOf } from './yaml/items.ts';

const BROKEN_MASK =
  'The dots stand for a secret, and cannot be changed or moved. Undo, or type the secret in their place.';

export interface Edited {
  disk: Snapshot;
  base: Snapshot;
  /** The base with the edits. */
  result: Snapshot;
  /** The masks that were tampered with. Saving one would destroy its secret. */
  broken: Mistake[];
  /** Those of both, since an edit may take away what showed a value to be secret. */
  secrets: Secret[];
  draft: Draft;
}

/** What edits make of the version of a file that they were made to. */
export async function edited(file: PipelineFile, registry: Registry, { base: id, edits }: Changes): Promise<Edited> {
  const disk = await snapshot(file, registry);
  const base = id === undefined || id === disk.version.id ? disk : await snapshot(recall(file, id), registry);
  let [result, broken]: [Snapshot, Mistake[]] = [base, []];
  if (edits.length > 0 && base.version.text !== undefined) {
    const document = load(base.file.text);
    broken = applyEdits(document.contents, edits, base);
    result = await snapshot({ ...file, text: print(document, base.file) }, registry, { isDraft: true });
  }
  const secrets = secretsOf(base, result);
  const redact = redactorOf(secrets);
  const found = result.mistakes.map(({ path, text }) => ({ path, text: redact(text) }));
  const mistakes = broken.length > 0 ? broken : found;
  return {
    disk,
    base,
    result,
    broken,
    secrets,
    draft: {
      name: file.name,
      disk: disk.version,
      mistakes,
      schema: result.schema ?? base.schema,
    },
  };
}

/** The page edits the masked text, so each mask that it leaves whole gives way to its secret. Gives the others. */
export function applyEdits(root: Node, edits: Edit[], { secrets }: Snapshot): Mistake[] {
  const before = new Map(textsIn(root).map(({ node }) => [node, String(node.value)]));
  for (const edit of edits) applyEdit(root, edit);
  return textsIn(root).flatMap(({ node, path }) => {
    const [typed, old = ''] = [String(node.value), before.get(node)];
    if (typed === old) return [];
    const text = unmasked(typed, old, (old && secrets.get(node.range?.[0])) || []);
    if (text === undefined) return { path, text: BROKEN_MASK };
    setText(node, text);
    return [];
  });
}

function textsIn(node: Node, path: Path = []): { node: Scalar; path: Path }[] {
  if (isScalar(node)) return [{ node, path }];
  return itemsOf(node).flatMap((item, at) => textsIn(nodeOf(item), [...path, keyOf(item) ?? at]));
}
