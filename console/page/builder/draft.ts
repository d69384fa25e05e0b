import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Changes, Draft, Edit, Saved, Saving, Version } from '../../builder/api.ts';
import { type Editable, load, print } from '../../builder/yaml/document.ts';
import { applyEdit } from '../../builder/yaml/edits.ts';
import { about, ask, useAnswer } from '../requests.ts';

interface Drafting {
  /** The server's last word on it. */
  draft: Draft | undefined;
  /** That word is about earlier edits. */
  isStale: boolean;
  /** The file with every edit in it. Absent until it has come, or if it is not YAML. */
  shown: Shown | undefined;
  changes: Changes;
  isDirty: boolean;
  /** The file on disk is no longer the one that is being edited. */
  isBehind: boolean;
  error: string | undefined;
  again(): void;
  change(edit: Edit): void;
  save(choices: Omit<Saving, keyof Changes>): Promise<Saved>;
  discard(): void;
}

export interface Shown {
  document: Editable;
  text: string;
}

interface Work {
  name: string;
  base: Version;
  edits: Edit[];
}

// Edits outlast a look at another view, and a save that is under way ends there too.
const works = new Map<string, Work>();

function shownOf({ name, base: { text }, edits }: Work): Shown | undefined {
  if (text === undefined) return undefined;
  const document = load(text);
  for (const edit of edits) applyEdit(document.contents, edit);
  return { document, text: print(document, { name, text }) };
}

const isDirty = (work: Work | undefined): boolean =>
  work !== undefined && work.edits.length > 0 && shownOf(work)?.text !== shownOf({ ...work, edits: [] })?.text;

export const hasUnsavedEdits = (pipeline: string): boolean => isDirty(works.get(pipeline));

addEventListener('beforeunload', (event) => {
  if (works.values().some(isDirty)) event.preventDefault();
});

const isTyping = (edit: Edit | undefined): edit is Edit =>
  edit !== undefined && 'value' in edit && !('from' in edit) && typeof edit.value === 'string';

/** The page edits a masked copy of the file, and the server makes the same edits to the real one. */
export function useDraft(pipeline: string): Drafting {
  const [, setRound] = useState(0);
  function update(next: Work): void {
    works.set(pipeline, next);
    setRound((round) => round + 1);
  }
  const work = works.get(pipeline);
  const changes = { base: work?.edits.length ? work.base.id : undefined, edits: work?.edits ?? [] };
  const answer = useAnswer<Draft>(about(pipeline, '/draft'), changes, {
    every: 2000,
    delay: work?.edits.length ? 100 : 0,
  });
  const { data: draft, stale, error, again } = answer;
  const shown = useMemo(() => work && shownOf(work), [work]);
  const dirty = useMemo(() => isDirty(work), [work]);
  // An answer from before a save tells of the file that the save replaced.
  const overtaken = useRef<Draft | undefined>(undefined);
  const disk = !stale && !error && draft !== overtaken.current ? draft?.disk : undefined;
  const isBehind = disk !== undefined && disk.id !== work?.base.id;
  useEffect(() => {
    if (draft && isBehind && !hasUnsavedEdits(pipeline)) update({ name: draft.name, base: draft.disk, edits: [] });
  }, [isBehind, dirty, draft]);
  const latest = useRef(draft);
  latest.current = draft;

  const current = (): Work => works.get(pipeline) as Work;
  return {
    ...{ draft, isStale: stale, shown, changes, isDirty: dirty, isBehind: isBehind && dirty, error, again },
    change(edit) {
      const { edits } = current();
      const last = edits.at(-1);
      const isRetyping = isTyping(last) && isTyping(edit) && JSON.stringify(last.path) === JSON.stringify(edit.path);
      update({ ...current(), edits: [...(isRetyping ? edits.slice(0, -1) : edits), edit] });
    },
    async save(choices) {
      const { base, edits } = current();
      const saved = await ask<Saved>(about(pipeline, '/save'), { base: base.id, edits, ...choices });
      if (saved.outcome !== 'saved') return saved;
      const since = current().edits.filter((edit) => !edits.includes(edit));
      if (latest.current?.disk.id !== saved.disk.id) overtaken.current = latest.current;
      update({ ...current(), base: since.length > 0 ? saved.edited : saved.disk, edits: since });
      again();
      return saved;
    },
    discard() {
      update({ ...current(), base: disk ?? current().base, edits: [] });
    },
  };
}
