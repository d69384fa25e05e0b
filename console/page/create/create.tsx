import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { type Created, type Flag, LABELS } from '../../create/api.ts';
import { linkTo } from '../address.ts';
import { Problem } from '../parts.tsx';
import { ask, useAction } from '../requests.ts';

const KINDS = {
  feed: {
    title: 'A file, workbook or API',
    label: 'URL or path of a feed',
    example: 'https://example.com/products.json.zip, or data/loans.xlsx',
  },
  database: { title: 'A database', label: 'URL of the database', example: 'postgres://reader@db.example.com/shop' },
};

const HINTS: Record<Flag, string> = {
  header: 'Authorization: Bearer … (one on each line; secrets are kept out of the file)',
  sheet: 'of a workbook',
  format: 'as it looks',
  records: 'such as data.items',
  encoding: 'UTF-8',
  entries: 'of an archive, such as *.csv',
  password: 'kept out of the file',
  table: 'empty, to list them',
  key: 'its primary key',
  query: 'a select, in place of a table',
};

function Box({ flag }: { flag: Flag }): VNode {
  const own = { name: flag, placeholder: HINTS[flag], autocomplete: 'off', spellcheck: false };
  if (flag === 'header' || flag === 'query')
    return (
      <label class="whole">
        {LABELS[flag]}
        <textarea {...own} rows={2} />
      </label>
    );
  return (
    <label>
      {LABELS[flag]}
      <input {...own} type={(flag === 'password' ? flag : 'text') as 'text'} />
    </label>
  );
}

const boxes = (...flags: Flag[]): VNode => (
  <div class="boxes">
    {flags.map((flag) => (
      <Box key={flag} flag={flag} />
    ))}
  </div>
);

export function Create(): VNode {
  const [kind, setKind] = useState<keyof typeof KINDS>('feed');
  const { busy, error, perform } = useAction();
  const form = useRef<HTMLFormElement>(null);
  const sampling = useRef<AbortController>(undefined);
  const find = (selector: string): HTMLElement | null | undefined => form.current?.querySelector<HTMLElement>(selector);
  useEffect(() => () => sampling.current?.abort(), []);
  useEffect(() => {
    if (!error) return;
    const flag = Object.entries(LABELS).find(([, label]) => error.match(/“(\w+)”/)?.[1] === label)?.[0];
    const box = flag ? find(`[name=${flag}]`) : undefined;
    box?.closest('details')?.setAttribute('open', '');
    box?.focus();
    find('.problem')?.scrollIntoView({ block: 'nearest' });
  }, [error]);

  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (busy) return;
    const filled = Object.fromEntries(new FormData(event.target as HTMLFormElement));
    sampling.current = new AbortController();
    const { signal } = sampling.current;
    void perform(async () => {
      try {
        const { name, notices } = await ask<Created>('pipelines', filled, signal);
        sessionStorage.setItem(`notices ${name}`, JSON.stringify(notices));
        location.hash = linkTo(name, 'build');
      } catch (failure) {
        if (!signal.aborted) throw failure;
      }
    });
  }
  function cancel(): void {
    sampling.current?.abort();
    find('[name=place]')?.focus();
  }
  function choose(next: typeof kind): void {
    // An error is about boxes that are now gone.
    if (next !== kind && error) void perform(async () => {});
    setKind(next);
  }
  function recognise(place: string): void {
    if (/^\s*(jdbc:|postgres(ql)?:|mysql:|mariadb:)/i.test(place)) choose('database');
    else if (/^\s*https?:/i.test(place)) choose('feed');
  }

  return (
    <form class="panel create" ref={form} onSubmit={submit}>
      <h2>New pipeline</h2>
      <div class="kinds" role="radiogroup" aria-label="From">
        {(['feed', 'database'] as const).map((one) => (
          <label key={one}>
            <input type="radio" name="kind" value={one} checked={one === kind} onChange={() => choose(one)} />
            {KINDS[one].title}
          </label>
        ))}
      </div>
      <div class="boxes">
        <label class="wide">
          {KINDS[kind].label}
          <input
            name="place"
            required
            autocomplete="off"
            spellcheck={false}
            placeholder={KINDS[kind].example}
            onInput={(event) => recognise(event.currentTarget.value)}
          />
        </label>
        <label>
          Name
          <input name="name" placeholder={kind === 'feed' ? 'from the feed' : 'from the table'} />
        </label>
      </div>
      {kind === 'database' ? (
        boxes('password', 'table', 'key', 'query')
      ) : (
        <details>
          <summary>Headers, sheet and more</summary>
          {boxes('header', 'sheet', 'format', 'records', 'encoding', 'entries')}
        </details>
      )}
      <Problem text={error} />
      <div class="buttons">
        <button type="submit" class="primary" aria-disabled={busy}>
          {busy ? 'Sampling…' : 'Create'}
        </button>
        {busy && (
          <button type="button" onClick={cancel}>
            Cancel
          </button>
        )}
      </div>
    </form>
  );
}
