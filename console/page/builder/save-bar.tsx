import type { VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { Changes, Mistake, Saved, Saving, Side } from '../../builder/api.ts';
import { Dialog } from '../dialog.tsx';
import { Press, Problem } from '../parts.tsx';
import { counted, textOf } from '../wording.ts';

type Choices = Omit<Saving, keyof Changes>;

interface Props {
  isDirty: boolean;
  isBehind: boolean;
  error: string | undefined;
  mistakes: Mistake[];
  /** Changes with each edit. What was said of a save is about the edits that it had. */
  revision: unknown;
  show(mistake: Mistake): void;
  save(choices: Choices): Promise<Saved>;
  discard(): void;
}

export function SaveBar({ isDirty, isBehind, error, mistakes, revision, show, save, discard }: Props): VNode {
  const [last, setLast] = useState<{ revision?: unknown; choices?: Choices; saved?: Saved; error?: string } | 'saving'>(
    {},
  );
  // Two clicks may come before a render.
  const isSaving = useRef(false);
  async function send(choices: Choices): Promise<void> {
    if (isSaving.current) return;
    isSaving.current = true;
    setLast('saving');
    const outcome = await save(choices).then(
      (saved) => ({ saved }),
      ({ message }: Error) => ({ error: message }),
    );
    isSaving.current = false;
    setLast({ revision, choices, ...outcome });
  }
  const { saved, choices, error: refusal } = last !== 'saving' && last.revision === revision ? last : {};
  const close = (): void => setLast({});
  const keepEditing = (
    <button type="button" onClick={close}>
      Keep editing
    </button>
  );
  const resolve = (disk: string, winner: Side, title: string): VNode => (
    <button type="button" onClick={() => send({ resolution: { disk, winner } })}>
      {title}
    </button>
  );
  const [first] = mistakes;
  return (
    <div class="spread saving">
      <Problem text={refusal ?? error} />
      {isBehind && <p class="notice">The file has changed on disk. Save applies your edits to the new one.</p>}
      <span class="standing">
        <span class="quiet" role="status">
          {last === 'saving' ? 'Saving…' : isDirty ? 'Unsaved edits' : 'Saved'}
        </span>
        {first && (
          <button type="button" class="add danger" onClick={() => show(first)}>
            {counted(mistakes.length, 'mistake')}
          </button>
        )}
      </span>
      <div class="buttons">
        <Press off={!isDirty || last === 'saving'} act={discard}>
          Discard
        </Press>
        <Press look="primary" off={!isDirty || last === 'saving'} act={() => send({})}>
          Save
        </Press>
      </div>
      {saved?.outcome === 'invalid' && (
        <Dialog title="This would break a working pipeline" close={close}>
          <Problem text={saved.problem} />
          <p>If you save it, its runs fail until it is mended, scheduled ones too.</p>
          <div class="buttons">
            {keepEditing}
            <button type="button" class="danger" onClick={() => send({ ...choices, anyway: true })}>
              Save anyway
            </button>
          </div>
        </Dialog>
      )}
      {saved?.outcome === 'conflict' && (
        <Dialog title="The same settings were changed on disk" close={close}>
          <ul class="conflicts">
            {saved.conflicts.map(({ where, onDisk }) => (
              <li key={where}>
                <code>{where}</code> {onDisk === undefined ? 'was removed.' : 'is now'}
                {onDisk !== undefined && <pre>{textOf(onDisk)}</pre>}
              </li>
            ))}
          </ul>
          <p>Choose which to save for these. All other changes, here and on disk, are kept.</p>
          <div class="buttons">
            {keepEditing}
            {resolve(saved.disk, 'disk', "Keep the file's")}
            {resolve(saved.disk, 'edits', 'Save mine')}
          </div>
        </Dialog>
      )}
    </div>
  );
}
