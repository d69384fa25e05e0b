import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { linkTo, useAddress } from '../address.ts';
import { hasUnsavedEdits } from '../builder/draft.ts';
import { Dialog } from '../dialog.tsx';
import { Problem } from '../parts.tsx';
import { about, ask, useAction } from '../requests.ts';

export function Rename({ name }: { name: string }): VNode {
  const [asked, setAsked] = useState<string>();
  const close = (): void => setAsked(undefined);
  return (
    <>
      <button type="button" class="rename" title="Rename the pipeline" onClick={() => setAsked(name)}>
        <svg viewBox="0 0 24 24" aria-hidden="true">
          <path d="M4 20l1-5L16 4l4 4L9 19zM13 7l4 4" />
        </svg>
      </button>
      {asked === name && (
        <Dialog title={`Rename ${name}`} close={close}>
          <Question name={name} close={close} />
        </Dialog>
      )}
    </>
  );
}

function Question({ name, close }: { name: string; close(): void }): VNode {
  const { view, query } = useAddress();
  const { busy, error, perform } = useAction();
  const refusal = hasUnsavedEdits(name)
    ? 'It has unsaved edits. Save or discard them in the builder first.'
    : undefined;
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (busy || refusal) return;
    const to = new FormData(event.target as HTMLFormElement).get('to');
    void perform(async () => {
      const renamed = await ask<{ name: string }>(about(name, '/rename'), { to });
      location.replace(linkTo(renamed.name, view, query));
      close();
    });
  }
  return (
    <form class="renaming" onSubmit={submit}>
      <label>
        New name
        <input
          name="to"
          required
          defaultValue={name}
          autocomplete="off"
          onFocus={(event) => event.currentTarget.select()}
        />
      </label>
      <p class="quiet">
        Its runs, rejects, position, output and schedule stay with it, and pipelines in this folder that start it are
        updated. Its file and its collections keep their names. A program that starts it by name needs the new one.
      </p>
      <Problem text={refusal ?? error} />
      <div class="buttons">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="submit" class="primary" aria-disabled={busy || refusal !== undefined}>
          Rename
        </button>
      </div>
    </form>
  );
}
