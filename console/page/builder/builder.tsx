import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import type { Mistake } from '../../builder/api.ts';
import { itemsOf, keyOf, nodeAt, treeOf } from '../../builder/yaml/items.ts';
import type { Path } from '../../tree.ts';
import { FIELD, useFocus } from '../focus.ts';
import { Awaited, Failure, Scroller } from '../parts.tsx';
import { useAnswer } from '../requests.ts';
import { branch } from '../wording.ts';
import { useDraft } from './draft.ts';
import { type Editing, EditingContext, isWithin } from './editing.ts';
import { Editor, partOf } from './editor.tsx';
import { Mistakes } from './inputs.tsx';
import { Outline } from './outline.tsx';
import { Sampling } from './sampling.tsx';
import { SaveBar } from './save-bar.tsx';

export function Builder({ name }: { name: string }): VNode {
  const { data: general, error: unread, again: reread } = useAnswer<JsonSchema>('schema');
  const { draft, isStale, shown, changes, isDirty, isBehind, error, again, change, save, discard } = useDraft(name);
  // Each visit to a part has a form of its own. A part that is renamed or moved keeps its form, and so the focus.
  const [{ part, visit }, setPlace] = useState<{ part: Path; visit: number }>({ part: ['source'], visit: 0 });
  // What is being typed in has no mistakes until it is left, and the server has seen how it was left.
  const [typing, setTyping] = useState<{ path: Path; isLeft: boolean }>();
  const [isRefused, setRefused] = useState(false);
  const [box, focusNext] = useFocus();
  if (!shown && draft?.disk.text === undefined && draft) {
    return (
      <Failure title="The builder needs valid YAML" text={draft.mistakes[0]?.text}>
        Mend the file in your editor.
      </Failure>
    );
  }
  if (!shown || !(draft || error)) return <Awaited what="the builder" error={error} again={again} />;
  const schema = draft?.schema ?? general;
  if (!schema) return <Awaited what="the builder" error={unread} again={reread} />;

  const root = shown.document.contents;
  const tree = branch(treeOf(root));
  const isEarly = ({ path }: Mistake): boolean =>
    typing !== undefined && (isStale || !typing.isLeft) && (isWithin(path, typing.path) || isWithin(typing.path, path));
  const mistakes = (draft?.mistakes ?? []).filter((mistake) => !isEarly(mistake));
  const leave = (): void => setTyping((now) => now && { ...now, isLeft: true });
  const editing: Editing = {
    change(edit) {
      change(edit);
      const above = edit.path.slice(0, -1);
      if ('rename' in edit) setTyping({ path: [...above, edit.rename], isLeft: false });
      else setTyping({ path: 'from' in edit ? [...above, edit.key] : edit.path, isLeft: false });
    },
    keysAt: (path) => itemsOf(nodeAt(root, path)).flatMap((item) => keyOf(item) ?? []),
    mistakes,
    setRefused,
  };
  function open(path: Path): void {
    setPlace({ part: path, visit: visit + 1 });
    leave();
  }
  function added(path: Path): void {
    setPlace({ part: path, visit: visit + 1 });
    focusNext(`.editor ${FIELD}`);
  }
  function follow(path: Path): void {
    setPlace({ part: path, visit });
    setTyping({ path, isLeft: path[0] === 'steps' });
  }
  function remove(): void {
    editing.change({ path: part });
    open(part[0] === 'steps' && part[1] !== 0 ? ['steps', Number(part[1]) - 1] : ['source']);
    focusNext('.parts [aria-current=true]');
  }
  return (
    <EditingContext value={editing}>
      <div class="builder" ref={box}>
        <Outline {...{ schema, tree, part, open, added }} />
        <div class="panel editor" onFocusOut={({ target }) => (target as Element).matches('.field > *') && leave()}>
          {part[0] === 'text' ? (
            <>
              <Mistakes texts={mistakes.filter(({ path }) => partOf(path)[0] === 'text').map(({ text }) => text)} />
              <Scroller label="The file">
                <pre>{shown.text}</pre>
              </Scroller>
            </>
          ) : (
            <Editor key={visit} {...{ schema, tree, part, follow, remove }} />
          )}
          <SaveBar
            {...{ isBehind, error, mistakes }}
            isDirty={isDirty || isRefused}
            revision={shown}
            show={({ path }) => {
              open(partOf(path));
              focusNext('.editor [aria-invalid=true]', `.editor ${FIELD}`);
            }}
            save={(choices) => {
              leave();
              return save(choices);
            }}
            discard={() => {
              discard();
              open(['source']);
            }}
          />
        </div>
        <Sampling
          {...{ name, part, tree, changes, isDirty }}
          isValid={isStale || error ? undefined : draft?.mistakes.length === 0}
        />
      </div>
    </EditingContext>
  );
}
