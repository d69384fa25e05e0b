import type { VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import type { Path, Tree } from '../../tree.ts';
import { FIELD, useFocus } from '../focus.ts';
import { branch } from '../wording.ts';
import { isWithin, kindsOf, type Props, starter, typeOf, useEditing, wordsOf } from './editing.ts';
import { Key, Mistakes, Remove, Scalar, useMistakes, WordOrList } from './inputs.tsx';
import { List, Pairs } from './rows.tsx';

const shapeOf = (value: Tree | undefined): string =>
  Array.isArray(value) ? 'a list' : typeof value === 'object' ? 'keys and values' : 'one value';

const own = (value: Tree | undefined, key: string): Tree | undefined =>
  Object.hasOwn(branch(value), key) ? branch(value)[key] : undefined;

/** The inputs for one value, made from its JSON Schema. */
export function Form(props: Props): VNode {
  const { schema, value } = props;
  if (schema.anyOf && !wordsOf(schema)) return <Alternatives {...props} options={schema.anyOf} />;
  if (schema.oneOf) return <Choice {...props} />;
  if (schema.properties) return <Settings {...props} />;
  // A value that may be anything keeps the shape that it has.
  const shape = schema.type || wordsOf(schema) ? shapeOf(starter(schema)) : shapeOf(value);
  if (shape === 'one value') return <Scalar {...props} />;
  return shape === 'a list' ? <List {...props} Form={Form} /> : <Pairs {...props} Form={Form} />;
}

/** A setting that can be written in several shapes. */
function Alternatives({ options, ...props }: Props & { options: JsonSchema[] }): VNode {
  const { path, value, label } = props;
  const { change } = useEditing();
  const [first, second] = options as [JsonSchema, JsonSchema];
  // A bare word, as in `format: csv` or `count`, is a choice with no settings.
  if (second.oneOf) return <Choice {...props} schema={second} words={wordsOf(first)} />;
  const words = wordsOf(first);
  if (words && typeOf(second) === 'array') return <WordOrList {...props} words={words} />;
  if (options.length === 2 && typeOf(second) === 'array')
    return <List {...props} Form={Form} schema={second} lone={first} />;
  const shapes = options.map((option) => shapeOf(starter(option)));
  const now = Math.max(value === undefined ? 0 : shapes.indexOf(shapeOf(value)), 0);
  function choose(next: number): void {
    const [from, to] = [shapes[now] as string, shapes[next] as string];
    change({ path, from, to, key: String(path.at(-1)), value: starter(options[next] as JsonSchema) });
  }
  return (
    <div class="choice">
      {typeof path.at(-1) === 'string' && (
        <select
          class="shape"
          aria-label={`Form of ${label}`}
          onChange={(event) => choose(event.currentTarget.selectedIndex)}
          value={shapes[now]}
        >
          {shapes.map((shape) => (
            <option key={shape}>{shape}</option>
          ))}
        </select>
      )}
      <Form {...props} key={now} schema={options[now] as JsonSchema} />
    </div>
  );
}

/** A group that may be left out has a switch, since it means something even when it is empty. */
function Switch({ schema, path, value, label }: Props): VNode {
  const { change } = useEditing();
  const edit = { path, from: 'on', to: 'on', key: String(path.at(-1)) };
  return (
    <label class="switch">
      <input
        type="checkbox"
        checked={value !== undefined}
        onChange={() => change(value === undefined ? { ...edit, value: starter(schema) } : edit)}
      />
      Use {label}
    </label>
  );
}

export function Settings(props: Props & { only?: string[] }): VNode {
  const { schema, path, value, optional, only } = props;
  const { change, keysAt, mistakes } = useEditing();
  const here = useMistakes(path);
  const known = Object.keys(schema.properties ?? {});
  const keys = only ?? known;
  const isRequired = (key: string): boolean => schema.required?.includes(key) ?? false;
  function setting(key: string): VNode {
    const inner = schema.properties?.[key] as JsonSchema;
    return (
      <Setting key={key} name={key} help={inner.description}>
        <Form schema={inner} path={[...path, key]} value={own(value, key)} label={key} optional={!isRequired(key)} />
      </Setting>
    );
  }
  // Chosen once, so that a setting does not move away as it is typed in.
  const [rest] = useState(keys.filter((key) => !isRequired(key) && own(value, key) === undefined));
  const more = useRef<HTMLDetailsElement>(null);
  const isWanted = rest.some(
    (key) => own(value, key) !== undefined || mistakes.some((one) => isWithin(one.path, [...path, key])),
  );
  useLayoutEffect(() => {
    if (isWanted && more.current) more.current.open = true;
  }, [isWanted]);
  const [box, focusNext] = useFocus();
  // One that is being renamed keeps its input, though its name has come to be right.
  const [renamed, setRenamed] = useState<string>();
  const unknown = keysAt(path).filter((key) => !known.includes(key) || key === renamed);
  function remove(key: string): void {
    change({ path: [...path, key] });
    focusNext('.unknown button', FIELD, 'summary');
  }
  const hasSwitch = optional && !only;
  return (
    <div class="settings" ref={box}>
      {hasSwitch && <Switch {...props} />}
      {!only && <Mistakes texts={here} />}
      {unknown.map((key, place) => (
        <Unknown key={place} path={[...path, key]} renamed={setRenamed} remove={() => remove(key)} />
      ))}
      {(!hasSwitch || value !== undefined) && keys.filter((key) => !rest.includes(key)).map(setting)}
      {(!hasSwitch || value !== undefined) && rest.length > 0 && (
        <details ref={more}>
          <summary>{rest.join(', ')}</summary>
          {rest.map(setting)}
        </details>
      )}
    </div>
  );
}

/** A misspelt key can be mended, and then keeps what is under it. */
function Unknown({
  path,
  renamed,
  remove,
}: {
  path: Path;
  renamed(name: string | undefined): void;
  remove(): void;
}): VNode {
  const key = String(path.at(-1));
  return (
    <div class="unknown" onFocusOut={() => renamed(undefined)}>
      <Key path={path} label="Unknown setting" renamed={renamed} />
      <Remove what={key} remove={remove} />
      <Mistakes texts={useMistakes(path)} />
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
  const { schema, path, value, label, optional, words } = props;
  const { change, keysAt } = useEditing();
  const kinds = kindsOf(schema);
  const kind = typeof value === 'string' ? value : (keysAt(path).find((key) => kinds.includes(key)) ?? '');
  const inner = schema.properties?.[kind];
  const beside = Object.keys(schema.properties ?? {}).filter((key) => !kinds.includes(key));
  function choose(to: string): void {
    const fresh = starter(schema.properties?.[to] ?? {});
    if (!words) change({ path: [...path, kind], from: kind, to, key: to, value: fresh });
    else {
      const whole = words.includes(to) ? to : { [to]: fresh };
      change({ path, from: kind, to, key: String(path.at(-1)), ...(to && { value: whole }) });
    }
  }
  return (
    <div class="choice">
      <select
        aria-label={`Kind of ${label}`}
        value={kind}
        onChange={({ currentTarget }) => choose(currentTarget.value)}
      >
        {[...new Set([...(optional ? [''] : []), ...(words ?? []), ...kinds, kind])].map((one) => (
          <option key={one} value={one}>
            {one || '(not set)'}
          </option>
        ))}
      </select>
      <Mistakes texts={useMistakes(path)} />
      {inner && <small>{inner.description?.replaceAll('`', '')}</small>}
      {inner && <Form key={kind} schema={inner} path={[...path, kind]} value={own(value, kind)} label={kind} />}
      {keysAt(path)
        .filter((key) => kinds.includes(key) && key !== kind)
        .map((key) => (
          <p class="spread" key={key}>
            There is also a "{key}" here. <Remove what={key} remove={() => change({ path: [...path, key] })} />
          </p>
        ))}
      <Settings {...props} only={beside} />
    </div>
  );
}
