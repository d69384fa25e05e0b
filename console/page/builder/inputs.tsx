import type { VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { MASK, type Path } from '../../tree.ts';
import { textOf } from '../wording.ts';
import { isWithin, type Props, useEditing, wordsOf } from './editing.ts';

type Input = { currentTarget: HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement };

export function Mistakes({ id, texts }: { id?: string; texts: string[] }): VNode | null {
  return texts.length > 0 ? (
    <p class="mistake" role="alert" id={id}>
      {texts.join('\n')}
    </p>
  ) : null;
}

/** What is wrong at a path itself, or with `deep` anywhere in it. */
export function useMistakes(at: Path, { deep = false } = {}): string[] {
  const own = useEditing().mistakes.filter(({ path }) => isWithin(path, at) && (deep || path.length === at.length));
  return own.map(({ text }) => text);
}

export function Scalar({ schema, path, value, label, optional }: Props): VNode {
  const { change } = useEditing();
  const [id, mistakes, text] = [useId(), useMistakes(path, { deep: true }), textOf(value)];
  const isProse = path.at(-1) === 'template' || ['query', 'document'].includes(schema['x-kind'] ?? '');
  const isLong = useRef(isProse);
  isLong.current ||= text.includes('\n') && !/expression$/i.test(schema['x-kind'] ?? '');
  const set = ({ currentTarget: input }: Input): void =>
    change(input.value === '' && optional ? { path } : { path, value: input.value });
  const words = wordsOf(schema);
  const fallback = schema.default === undefined ? undefined : textOf(schema.default);
  const isCode = /expression$/i.test(schema['x-kind'] ?? '');
  const named = { 'aria-label': label, 'aria-invalid': mistakes.length > 0, 'aria-errormessage': id };
  const typed = {
    ...{ ...named, value: text, spellcheck: false, onInput: set },
    placeholder: fallback ?? (isCode ? 'r.field' : ''),
    // A secret can only be replaced whole.
    onClick: ({ currentTarget }: { currentTarget: { select(): void } }) => text === MASK && currentTarget.select(),
  };
  return (
    <div class="field">
      {words ? (
        <select {...named} value={text} onChange={set}>
          {[...new Set([...(optional ? [''] : []), ...words, text])].map((word) => (
            <option key={word} value={word}>
              {word || `(${fallback ?? 'not set'})`}
            </option>
          ))}
        </select>
      ) : isLong.current || isCode ? (
        <textarea class={isLong.current ? 'code long' : 'code'} rows={isLong.current ? 4 : 1} {...typed} />
      ) : (
        <input autocomplete="off" {...typed} />
      )}
      <Mistakes id={id} texts={mistakes} />
    </div>
  );
}

/** A field's type: `string`, or `[string]` for a list of them. */
export function WordOrList({ path, value, label, words }: Props & { words: string[] }): VNode {
  const { change } = useEditing();
  const text = Array.isArray(value) ? `[${value.map(textOf).join(', ')}]` : textOf(value);
  const set = ({ currentTarget: { value: word } }: Input): void =>
    change({ path, value: word.startsWith('[') ? [word.slice(1, -1)] : word });
  return (
    <div class="field">
      <select aria-label={label} value={text} onChange={set}>
        {[...new Set([...words, ...words.map((word) => `[${word}]`), text])].map((word) => (
          <option key={word}>{word}</option>
        ))}
      </select>
      <Mistakes texts={useMistakes(path, { deep: true })} />
    </div>
  );
}

/** Renames a key as it is typed. A name that is empty or taken gives way to the old one when the focus leaves. */
export function Key({ path, label, renamed }: { path: Path; label: string; renamed?(name: string): void }): VNode {
  const { change, keysAt, setRefused } = useEditing();
  const name = String(path.at(-1));
  const [refused, setOwn] = useState<{ text?: string; why: string }>();
  const [id, before] = [useId(), useRef(name)];
  useEffect(() => {
    if (refused?.text === undefined) return;
    setRefused(true);
    return () => setRefused(false);
  }, [refused?.text === undefined]);
  function rename(next: string): void {
    change({ path, rename: next });
    renamed?.(next);
  }
  function type({ currentTarget: { value: text } }: Input): void {
    const isTaken = text !== name && keysAt(path.slice(0, -1)).includes(text);
    const why = isTaken ? `There is a "${text}" already.` : text ? undefined : 'It needs a name.';
    setOwn(why ? { text, why } : undefined);
    if (!why) rename(text);
  }
  function leave(): void {
    if (refused?.text === undefined) return;
    setOwn({ why: `${refused.why} The old name is back.` });
    rename(before.current);
  }
  return (
    <div class="field">
      <input
        {...{ 'aria-label': label, 'aria-invalid': refused?.text !== undefined, 'aria-errormessage': id }}
        {...{ value: refused?.text ?? name, spellcheck: false, autocomplete: 'off', onInput: type, onBlur: leave }}
        onFocus={() => {
          before.current = name;
        }}
      />
      <Mistakes id={id} texts={refused ? [refused.why] : []} />
    </div>
  );
}

export function Remove({ what, remove }: { what: string; remove(): void }): VNode {
  return (
    <button type="button" class="icon" aria-label={`Remove ${what}`} onClick={remove}>
      ×
    </button>
  );
}
