import { useEffect, useRef, useState } from 'preact/hooks';
import type { Changes, Draft, Edit } from '../../builder/api.ts';
import type { Tree } from '../../tree.ts';
import { about, ask, useAction, useAnswer } from '../requests.ts';
import { foresee } from './foresee.ts';
import type { Change } from './form.tsx';

interface Drafting {
  draft: Draft | undefined;
  /** With every edit in it, even those that `draft` does not answer yet. Absent while edits are being discarded. */
  tree: Tree | undefined;
  changes: Changes;
  error: string | undefined;
  change: Change;
  again(): void;
  save(): Promise<void>;
  discard(): void;
}

// Unsaved edits outlast a look at another view.
const unsaved = new Map<string, Changes>();

export const hasUnsavedEdits = (name: string): boolean => (unsaved.get(name)?.edits.length ?? 0) > 0;

const isRetyping = (a: Edit | undefined, b: Edit): boolean =>
  a !== undefined &&
  [a, b].every((edit) => 'value' in edit && typeof edit.value === 'string') &&
  JSON.stringify(a.path) === JSON.stringify(b.path);

/** The file stays on the server. The page holds only its edits, and is sent what they would make of it. */
export function useDraft(name: string): Drafting {
  const [changes, setChanges] = useState<Changes>(unsaved.get(name) ?? { edits: [] });
  const { data: draft, error, stale, again } = useAnswer<Draft>(about(name, '/draft'), changes);
  const saving = useAction();
  const tree = useRef<Tree | undefined>(undefined);
  if (draft && !stale && !error) tree.current = draft.tree;
  useEffect(() => {
    unsaved.set(name, changes);
    window.onbeforeunload = [...unsaved.values()].some(({ edits }) => edits.length > 0)
      ? (event) => event.preventDefault()
      : null;
  }, [changes]);

  function restart(): void {
    setChanges({ edits: [] });
    again();
  }
  return {
    ...{ draft, tree: tree.current, changes, error: saving.error ?? error, again },
    change(edit) {
      tree.current = foresee(tree.current, edit);
      setChanges(({ base = draft?.base, edits }) => ({
        base,
        edits: [...(isRetyping(edits.at(-1), edit) ? edits.slice(0, -1) : edits), edit],
      }));
    },
    save: () => saving.perform(() => ask(about(name, '/save'), changes).then(restart)),
    discard() {
      tree.current = undefined;
      restart();
    },
  };
}
