import type { ComponentChildren, VNode } from 'preact';
import type { Fields } from '../../core/records.ts';
import { counted, figure, textOf } from './wording.ts';

export function Problem({ text }: { text: string | undefined }): VNode | null {
  return text ? (
    <p class="problem" role="alert">
      {text}
    </p>
  ) : null;
}

/** In place of a view that cannot be shown. The children say what to do. */
export function Failure({
  title,
  text,
  children,
}: {
  title: string;
  text: string | undefined;
  children: ComponentChildren;
}): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <Problem text={text} />
      <p>{children}</p>
    </div>
  );
}

/** A view whose first answer has not come. */
export function Awaited({ what, error, again }: { what: string; error: string | undefined; again(): void }): VNode {
  if (!error) return <p class="awaited quiet">Loading…</p>;
  return (
    <Failure title={`Cannot show ${what}`} text={error}>
      <button type="button" onClick={again}>
        Try again
      </button>
      <a href="#/">All pipelines</a>
    </Failure>
  );
}

/** Several are folded away, so that they do not push the view off the screen. */
export function Notices({ all = [], about }: { all: string[] | undefined; about?: string }): VNode | null {
  if (all.length < 2) return all[0] ? <p class="notice">{all[0]}</p> : null;
  return (
    <details class="notice">
      <summary>
        {counted(all.length, 'notice')} {about && `about ${about}`}
      </summary>
      {all.map((text) => (
        <p key={text}>{text}</p>
      ))}
    </details>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** A button that can be off. Unlike a disabled one, it keeps the focus when pressing it turns it off. */
export function Press({
  off,
  look = '',
  act,
  children,
}: {
  off: boolean;
  look?: string;
  act(): unknown;
  children: ComponentChildren;
}): VNode {
  return (
    <button type="button" class={look} aria-disabled={off} onClick={() => off || act()}>
      {children}
    </button>
  );
}

export function Badge({ status }: { status: string }): VNode {
  return <span class={`badge ${status}`}>{status}</span>;
}

/** A table that scrolls sideways, which the keyboard can do too. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the focus
    <section class="scroller" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

const MOST_COLUMNS = 200;

/** `changed` marks the columns to look at, which come first. */
export function Records({
  label,
  records,
  changed = [],
}: {
  label: string;
  records: Fields[];
  changed?: string[];
}): VNode {
  const names = [...new Set([...changed, ...records.flatMap((record) => Object.keys(record))])].slice(0, MOST_COLUMNS);
  const marks = (name: string, value?: unknown): string =>
    `${changed.includes(name) ? 'changed' : ''} ${typeof value === 'number' ? 'number' : ''}`;
  if (records.length === 0) return <p class="quiet">No records.</p>;
  return (
    <Scroller label={label}>
      <table class="records">
        <thead>
          <tr>
            {names.map((name) => (
              <th key={name} scope="col" class={marks(name, records[0]?.[name])}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {records.map((record, at) => (
            <tr key={at}>
              {names.map((name) => (
                <td key={name} class={marks(name, record[name])} title={textOf(record[name])} data-label={name}>
                  {textOf(record[name])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Pager({
  start: asked,
  size,
  total,
  go,
}: {
  start: number;
  size: number;
  total: number;
  go(start: number): void;
}): VNode | null {
  if (total <= size && asked === 0) return null;
  // The list may have shrunk to less than the page that was asked for.
  const start = Math.min(asked, Math.max(Math.ceil(total / size) - 1, 0) * size);
  return (
    <nav class="pager" aria-label="Pages">
      <Press off={asked === 0} act={() => go(start < asked ? start : start - size)}>
        Previous
      </Press>
      <span>
        {figure(Math.min(start + 1, total))}–{figure(Math.min(start + size, total))} of {figure(total)}
      </span>
      <Press off={start + size >= total} act={() => go(start + size)}>
        Next
      </Press>
    </nav>
  );
}
