import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Params } from '../../runs/api.ts';
import { MASK, type Tree } from '../../tree.ts';
import { linkTo } from '../address.ts';
import { hasUnsavedEdits } from '../builder/draft.ts';
import { Dialog } from '../dialog.tsx';
import { Press } from '../parts.tsx';
import { about, ask, useAction } from '../requests.ts';
import { branch, textOf } from '../wording.ts';
import { Refusal } from './refusal.tsx';

interface Starting {
  name: string;
  tree: Tree;
  action: 'start' | 'diff';
  /** The button's. */
  title: string;
  off: boolean;
  started(): void;
  /** What stands beside the button. */
  children: ComponentChildren;
}

export function Unsaved({ name }: { name: string }): VNode | null {
  return hasUnsavedEdits(name) ? (
    <p class="notice">
      The <a href={linkTo(name, 'build')}>builder</a> has unsaved edits. The saved file is used, without them.
    </p>
  ) : null;
}

/** A bar whose button sets the pipeline going. It first asks for the parameters, and warns of unsaved edits. */
export function Start({ name, tree, action, title, off, started, children }: Starting): VNode {
  const { busy, error, perform, dismiss } = useAction(JSON.stringify(tree));
  const [typed, setTyped] = useState<Params>();
  const { params, properties } = branch(tree);
  const defaults = Object.entries(branch(params));
  const start = (given: Params): Promise<void> =>
    perform(async () => {
      await ask(about(name, `/actions/${action}`), { params: given });
      setTyped(undefined);
      started();
    });
  const show = (form: Params | undefined): void => {
    dismiss();
    setTyped(form);
  };
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    if (typed && !busy) void start(typed);
  };
  const asks = defaults.length > 0 || hasUnsavedEdits(name);
  return (
    <>
      <div class="spread bar">
        <p class="quiet">{children}</p>
        <Press look="primary" off={off || busy} act={() => (asks ? show({}) : start({}))}>
          {title}
        </Press>
      </div>
      {typed ? (
        <Dialog title={`${title} ${name}`} close={() => show(undefined)}>
          <form class="params" onSubmit={submit}>
            {defaults.map(([key, written]) => (
              <Param key={key} name={key} written={textOf(written)} typed={typed} setTyped={setTyped} />
            ))}
            {properties && defaults.length > 0 && (
              <p class="quiet">A parameter that you leave as it is may be set by {textOf(properties)}.</p>
            )}
            <Unsaved name={name} />
            <Refusal text={error} />
            <div class="buttons">
              <button type="button" onClick={() => show(undefined)}>
                Close
              </button>
              <button type="submit" class="primary" aria-disabled={busy}>
                {title}
              </button>
            </div>
          </form>
        </Dialog>
      ) : (
        <Refusal text={error} />
      )}
    </>
  );
}

/** Only one that differs from what it first showed is among those `typed`. */
function Param({
  name,
  written,
  typed,
  setTyped,
}: {
  name: string;
  written: string;
  typed: Params;
  setTyped(typed: Params): void;
}): VNode {
  // A mask or a placeholder would be sent as that very text, so it is not there to be edited.
  const first = written.includes(MASK) || written.includes('${') ? '' : written;
  const { [name]: _, ...others } = typed;
  return (
    <label>
      {name}
      <input
        value={Object.hasOwn(typed, name) ? typed[name] : first}
        placeholder={first === written ? '' : written}
        autocomplete="off"
        spellcheck={false}
        onInput={({ currentTarget: { value } }) => setTyped(value === first ? others : { ...others, [name]: value })}
      />
    </label>
  );
}
