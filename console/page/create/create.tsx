import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { linkTo } from '../address.ts';
import { Problem } from '../parts.tsx';
import { ask, useAction } from '../requests.ts';

export function Create(): VNode {
  const { busy, error, perform } = useAction();
  const box = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (error) box.current?.scrollIntoView({ block: 'nearest' });
  }, [error]);
  function submit(event: SubmitEvent): void {
    event.preventDefault();
    if (busy) return;
    const form = new FormData(event.target as HTMLFormElement);
    void perform(async () => {
      const { name, notices } = await ask<{ name: string; notices: string[] }>('pipelines', {
        place: form.get('place'),
        name: form.get('name') || undefined,
      });
      sessionStorage.setItem(`notices ${name}`, JSON.stringify(notices));
      location.hash = linkTo(name, 'build');
    });
  }
  return (
    <form class="panel create" ref={box} onSubmit={submit}>
      <h2>New pipeline</h2>
      <label class="wide">
        URL or path of a feed
        <input name="place" required placeholder="https://example.com/products.json.zip, or data/loans.csv" />
      </label>
      <label>
        Name
        <input name="name" placeholder="from the feed" />
      </label>
      <button type="submit" class="primary" aria-disabled={busy}>
        {busy ? 'Sampling…' : 'Create'}
      </button>
      <Problem text={error} />
    </form>
  );
}
