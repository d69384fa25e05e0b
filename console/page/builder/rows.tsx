import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Tree } from '../../tree.ts';
import { FIELD, useFocus } from '../focus.ts';
import { branch } from '../wording.ts';
import { freeName, type Props, starter, useEditing } from './editing.ts';
import { Key, Mistakes, Remove, useMistakes } from './inputs.tsx';

/** `Form` draws each row's value, which may have rows of its own. */
type Nesting = Props & { Form(props: Props): VNode };

interface Row {
  /** Its key or its index. None for a lone text that stands in place of a list. */
  at: string | number | undefined;
  title: string;
  inputs: VNode;
}

/** The focus goes to a row that is added, and to the neighbour of one that is removed. */
function Rows({
  look,
  rows,
  fresh,
  path,
  label,
  optional,
}: Props & { look: 'pair' | 'element'; rows: Row[]; fresh: { at: string | number; value: Tree } | undefined }): VNode {
  const { change } = useEditing();
  const mistakes = useMistakes(path);
  const [box, focusNext] = useFocus();
  // Rows are known by their place, so a removal makes them all anew.
  const [removals, setRemovals] = useState(0);
  function focusRow(place: number): void {
    focusNext(`:scope > :nth-child(${place + 1}) :is(${FIELD}, summary, button)`, ':scope > .add');
  }
  function remove(at: string | number, place: number): void {
    change({ path: rows.length === 1 && optional ? path : [...path, at] });
    setRemovals(removals + 1);
    focusRow(Math.min(place, rows.length - 2));
  }
  return (
    <div class="rows" ref={box}>
      {rows.map(({ at, title, inputs }, place) => (
        <div class={at === undefined ? '' : look} key={`${removals} ${place}`}>
          {inputs}
          {at !== undefined && <Remove what={title} remove={() => remove(at, place)} />}
        </div>
      ))}
      {fresh && (
        <button
          type="button"
          class="add"
          onClick={() => {
            change({ path: [...path, fresh.at], value: fresh.value });
            focusRow(rows.length);
          }}
        >
          + Add to {label}
        </button>
      )}
      {rows.every(({ at }) => at !== undefined) && <Mistakes texts={mistakes} />}
    </div>
  );
}

export function Pairs({ Form, ...props }: Nesting): VNode {
  const { schema, path, value, label } = props;
  const keys = useEditing().keysAt(path);
  const inner = typeof schema.additionalProperties === 'object' ? schema.additionalProperties : {};
  const rows = keys.map((key, place): Row => {
    const inputs = (
      <>
        <Key path={[...path, key]} label={`${label} name ${place + 1}`} />
        <Form schema={inner} path={[...path, key]} value={branch(value)[key]} label={`${label} ${key}`} />
      </>
    );
    return { at: key, title: key, inputs };
  });
  return <Rows {...props} look="pair" rows={rows} fresh={{ at: freeName(keys, 'name'), value: starter(inner) }} />;
}

/** With `lone`, the setting takes one text as well as a list, and is a text until it has a second. */
export function List({ Form, ...props }: Nesting & { lone?: Props['schema'] }): VNode {
  const { schema, path, value, label, lone } = props;
  const inner = schema.items ?? {};
  if (lone && !Array.isArray(value)) {
    const rows = [{ at: undefined, title: label, inputs: <Form {...props} schema={lone} /> }];
    return <Rows {...props} look="element" rows={rows} fresh={value ? { at: 1, value: starter(inner) } : undefined} />;
  }
  const rows = (Array.isArray(value) ? value : []).map((item, at): Row => {
    const title = `${label} ${at + 1}`;
    const inputs = (
      <div>
        <Form schema={inner} path={[...path, at]} value={item} label={title} />
      </div>
    );
    return { at, title, inputs };
  });
  return <Rows {...props} look="element" rows={rows} fresh={{ at: rows.length, value: starter(inner) }} />;
}
