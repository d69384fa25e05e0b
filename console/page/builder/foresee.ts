import type { Edit } from '../../builder/api.ts';
import type { Tree } from '../../tree.ts';
import { branch, items } from '../wording.ts';

/** The tree that the server will make of an edit, so that the form need not wait for it. */
export function foresee(tree: Tree | undefined, edit: Edit, depth = 0): Tree {
  const key = edit.path[depth] as string | number;
  const isLast = depth === edit.path.length - 1;
  if (typeof key === 'number') {
    const list = [...items(tree)];
    if (!isLast) list[key] = foresee(list[key], edit, depth + 1);
    else if ('move' in edit) list.splice(key + edit.move, 0, ...list.splice(key, 1));
    else if ('value' in edit && edit.value !== undefined) list[key] = edit.value;
    else list.splice(key, 1);
    return list;
  }
  const own = branch(tree);
  if (!isLast) return { ...own, [key]: foresee(own[key], edit, depth + 1) };
  if ('value' in edit && edit.value !== undefined) return { ...own, [key]: edit.value };
  const entries = Object.entries(own);
  return Object.fromEntries(
    'rename' in edit
      ? entries.map(([name, value]) => [name === key ? edit.rename : name, value])
      : entries.filter(([name]) => name !== key),
  );
}
