import type { RefObject, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import { type Edit, maskProblem } from '../../builder/api.ts';
import type { Path, Tree } from '../../tree.ts';
import { FIELD, useFocus } from '../focus.ts';
import { branch, items, textOf } from '../wording.ts';

export type Change = (edit: Edit) => void;

interface Props {
  schema: JsonSchema;
  path: Path;
  value: Tree | undefined;
  change: Change;
  label: string;
  /** An emptied input removes the key. */
  optional?: boolean;
}

type Input = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** Shows the problem, if there is one, at the input. */
function accepts(input: Input, problem: string | undefined): boolean {
  input.setCustomValidity(problem ?? '');
  return input.reportValidity();
}

/** Keeps an input's text up to date, but never while it is typed in: a secret comes back from the server masked. */
function useText<Box extends Input>(text: string): RefObject<Box | null> {
  const box = useRef<Box>(null);
  useLayoutEffect(() => {
    if (box.current && box.current !== document.activeElement) box.current.value = text;
  }, [text]);
  return box;
}

const typeOf = ({ type }: JsonSchema): string | undefined => [type].flat()[0];
export const kindsOf = ({ oneOf }: JsonSchema): string[] => oneOf?.flatMap(({ required }) => required ?? []) ?? [];

/** The least that a new value of this schema holds. */
export function starter(schema: JsonSchema): Tree {
  const [first] = schema.anyOf ?? [];
  if (first) return first.enum ? String(first.enum[0]) : starter(first);
  if (typeOf(schema) !== 'object') return typeOf(schema) === 'array' ? [] : '';
  const keys = [...kindsOf(schema).slice(0, 1), ...(schema.required ?? [])];
  return Object.fromEntries(keys.map((key) => [key, starter(schema.properties?.[key] ?? {})]));
}

/** The inputs for one value, made from its JSON Schema. */
export function Form(props: Props): VNode {
  const { schema, value } = props;
  const options = schema.anyOf;
  if (options && !options[0]?.enum) {
    const shape = Array.isArray(value) ? 'array' : typeof value === 'object' ? 'object' : undefined;
    const choice = options.find((option) => option.oneOf);
    // A bare word, as in `format: csv` or `count`, is a choice with no settings.
    if (choice) return <Choice {...props} schema={choice} words={options[0]?.anyOf?.[0]?.enum?.map(String)} />;
    return (
      <Form
        {...props}
        schema={options.find((option) => shape && typeOf(option) === shape) ?? (options[0] as JsonSchema)}
      />
    );
  }
  if (schema.oneOf) return <Choice {...props} />;
  if (schema.properties) return <Settings {...props} />;
  if (typeOf(schema) === 'object') return <Pairs {...props} />;
  return typeOf(schema) === 'array' ? <List {...props} /> : <Scalar {...props} />;
}

function Scalar({ schema, path, value, change, label, optional }: Props): VNode {
  const box = useText<HTMLInputElement & HTMLTextAreaElement>(textOf(value));
  const [isLong] = useState(path.at(-1) === 'template' || textOf(value).includes('\n'));
  function set({ currentTarget: input }: { currentTarget: Input }): void {
    if (accepts(input, maskProblem(input.value)))
      change(input.value === '' && optional ? { path } : { path, value: input.value });
  }
  const words = typeOf(schema) === 'boolean' ? ['true', 'false'] : schema.anyOf?.[0]?.enum?.map(String);
  const fallback = schema.default === undefined ? undefined : textOf(schema.default);
  const shared = { 'aria-label': label, ref: box, spellcheck: false, onInput: set };
  if (words) {
    return (
      <select aria-label={label} onChange={set}>
        {[...new Set([...(optional ? [''] : []), ...words, textOf(value)])].map((word) => (
          <option key={word} value={word} selected={word === textOf(value)}>
            {word || `(${fallback ?? 'not set'})`}
          </option>
        ))}
      </select>
    );
  }
  const isCode = /expression$/i.test(schema['x-kind'] ?? '');
  const placeholder = fallback ?? (isCode ? 'r.field' : '');
  if (isLong || isCode)
    return (
      <textarea class={isLong ? 'code long' : 'code'} rows={isLong ? 4 : 1} placeholder={placeholder} {...shared} />
    );
  return <input placeholder={placeholder} autocomplete="off" {...shared} />;
}

export function Settings({ schema, path, value, change, only }: Props & { only?: string[] }): VNode {
  const own = branch(value);
  const keys = only ?? Object.keys(schema.properties ?? {});
  const isRequired = (key: string): boolean => schema.required?.includes(key) ?? false;
  const setting = (key: string): VNode => {
    const inner = schema.properties?.[key] as JsonSchema;
    return (
      <Setting key={key} name={key} help={inner.description}>
        <Form
          schema={inner}
          path={[...path, key]}
          value={own[key]}
          change={change}
          label={key}
          optional={!isRequired(key)}
        />
      </Setting>
    );
  };
  const unknown = Object.keys(own).filter((key) => !schema.properties?.[key]);
  // Chosen once, so that a setting does not move away as it is typed in.
  const [rest] = useState(keys.filter((key) => !isRequired(key) && !(key in own)));
  const [box, focusNext] = useFocus();
  function remove(key: string): void {
    change({ path: [...path, key] });
    focusNext('.problem button', FIELD, 'summary');
  }
  return (
    <div class="settings" ref={box}>
      {unknown.map((key) => (
        <p class="problem spread" key={key}>
          There is no setting "{key}". <Remove what={key} remove={() => remove(key)} />
        </p>
      ))}
      {keys.filter((key) => !rest.includes(key)).map(setting)}
      {rest.length > 0 && (
        <details>
          <summary>{rest.join(', ')}</summary>
          {rest.map(setting)}
        </details>
      )}
    </div>
  );
}

function Setting({ name, help, children }: { name: string; help: string | undefined; children: VNode }): VNode {
  const id = useId();
  return (
    <fieldset aria-describedby={id}>
      <legend>{name}</legend>
      <small id={id}>{help?.replaceAll('`', '')}</small>
      {children}
    </fieldset>
  );
}

function Choice(props: Props & { words?: string[] | undefined }): VNode {
  const { schema, path, value, change, label, optional, words = [] } = props;
  const kinds = kindsOf(schema);
  const own = branch(value);
  const kind = typeof value === 'string' ? value : (kinds.find((key) => key in own) ?? '');
  const inner = schema.properties?.[kind];
  const beside = Object.keys(schema.properties ?? {}).filter((key) => !kinds.includes(key));
  function choose(next: string): void {
    if (next === '' || words.includes(next)) change(next ? { path, value: next } : { path });
    else {
      if (kind in own) change({ path: [...path, kind] });
      change({ path: [...path, next], value: starter(schema.properties?.[next] ?? {}) });
    }
  }
  return (
    <div class="choice">
      <select aria-label={`Kind of ${label}`} onChange={({ currentTarget }) => choose(currentTarget.value)}>
        {[...new Set([...(optional ? [''] : []), ...words, ...kinds, kind])].map((one) => (
          <option key={one} value={one} selected={one === kind}>
            {one || '(not set)'}
          </option>
        ))}
      </select>
      {inner && <small>{inner.description?.replaceAll('`', '')}</small>}
      {inner && (
        <Form key={kind} schema={inner} path={[...path, kind]} value={own[kind]} change={change} label={kind} />
      )}
      {beside.length > 0 && <Settings {...props} only={beside} />}
    </div>
  );
}

function Remove({ what, remove }: { what: string; remove(): void }): VNode {
  return (
    <button type="button" class="icon" aria-label={`Remove ${what}`} onClick={remove}>
      ×
    </button>
  );
}

export function freeName(taken: object, stem: string): string {
  let name = stem;
  for (let number = 2; name in taken; number++) name = `${stem}${number}`;
  return name;
}

/** Renames a key when the focus leaves it. */
export function Key({
  path,
  change,
  label,
  among,
}: Pick<Props, 'path' | 'change' | 'label'> & { among: object }): VNode {
  const box = useText<HTMLInputElement>(String(path.at(-1)));
  function rename({ currentTarget: input }: { currentTarget: Input }): void {
    const isTaken = input.value !== path.at(-1) && Object.hasOwn(among, input.value);
    const problem = isTaken ? `There is a "${input.value}" already.` : input.value ? undefined : 'It needs a name.';
    if (accepts(input, problem)) change({ path, rename: input.value });
  }
  return <input aria-label={label} ref={box} spellcheck={false} autocomplete="off" onChange={rename} />;
}

interface Row {
  /** Its key or its index. */
  at: string | number;
  title: string;
  inputs: VNode;
}

/** The focus goes to a row that is added, and to the neighbour of one that is removed. */
function Rows({
  look,
  rows,
  fresh,
  path,
  change,
  label,
}: Pick<Props, 'path' | 'change' | 'label'> & {
  look: 'pair' | 'element';
  rows: Row[];
  fresh: { at: Row['at']; value: Tree };
}): VNode {
  const [box, focusNext] = useFocus();
  // Rows are known by their place, so a removal makes them all anew.
  const [removals, setRemovals] = useState(0);
  function focusRow(place: number): void {
    focusNext(`:scope > :nth-child(${place + 1}) :is(${FIELD}, summary, button)`, ':scope > .add');
  }
  function add(): void {
    change({ path: [...path, fresh.at], value: fresh.value });
    focusRow(rows.length);
  }
  function remove(at: Row['at'], place: number): void {
    change({ path: [...path, at] });
    setRemovals(removals + 1);
    focusRow(Math.min(place, rows.length - 2));
  }
  return (
    <div class="rows" ref={box}>
      {rows.map(({ at, title, inputs }, place) => (
        <div class={look} key={`${removals} ${place}`}>
          {inputs}
          <Remove what={title} remove={() => remove(at, place)} />
        </div>
      ))}
      <button type="button" class="add" onClick={add}>
        + Add to {label}
      </button>
    </div>
  );
}

function Pairs({ schema, path, value, change, label }: Props): VNode {
  const own = branch(value);
  const inner = typeof schema.additionalProperties === 'object' ? schema.additionalProperties : {};
  const rows = Object.entries(own).map(
    ([key, item], place): Row => ({
      at: key,
      title: key,
      inputs: (
        <>
          <Key among={own} path={[...path, key]} change={change} label={`${label} name ${place + 1}`} />
          <Form schema={inner} path={[...path, key]} value={item} change={change} label={`${label} ${key}`} />
        </>
      ),
    }),
  );
  return (
    <Rows look="pair" fresh={{ at: freeName(own, 'name'), value: starter(inner) }} {...{ rows, path, change, label }} />
  );
}

function List({ schema, path, value, change, label }: Props): VNode {
  const inner = schema.items ?? {};
  const rows = items(value).map((item, at): Row => {
    const title = `${label} ${at + 1}`;
    const inputs = (
      <div>
        <Form schema={inner} path={[...path, at]} value={item} change={change} label={title} />
      </div>
    );
    return { at, title, inputs };
  });
  return <Rows look="element" fresh={{ at: rows.length, value: starter(inner) }} {...{ rows, path, change, label }} />;
}
