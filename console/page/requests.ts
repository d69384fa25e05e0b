import { useEffect, useState } from 'preact/hooks';
import { type Query, queryText } from './address.ts';

const token = new URLSearchParams(location.search).get('token');

/** A GET, or with a body a POST. Throws the server's message. */
export async function ask<T>(path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  const headers = { authorization: `Bearer ${token}` };
  const init = body === undefined ? { headers } : { headers, method: 'POST', body: JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, { ...init, signal }).catch(() => {
    throw new Error(
      'The console does not answer. If it has stopped, run "penstock console" again and open the address that it prints.',
    );
  });
  if (response.ok) return response.json();
  throw new Error(
    response.headers.get('content-type')?.includes('json') ? (await response.json()).error : await response.text(),
  );
}

export const about = (pipeline: string, rest = '', query: Query = {}): string =>
  `pipelines/${encodeURIComponent(pipeline)}${rest}${queryText(query)}`;

interface Answer<T> {
  /** The last answer that came, kept through later failures. */
  data: T | undefined;
  error: string | undefined;
  /** `data` answers an earlier question. */
  stale: boolean;
  again(): void;
}

/** Asks whenever the question changes, after `delay`, and again `every` so many milliseconds. */
export function useAnswer<T>(path: string | undefined, body?: unknown, { every = 0, delay = 0 } = {}): Answer<T> {
  const [state, setState] = useState<{ data?: T; error?: string; question?: string }>({});
  const [round, setRound] = useState(0);
  const question = JSON.stringify([path, body]);
  useEffect(() => {
    let wanted = true;
    let timer = setTimeout(refresh, delay);
    async function refresh(): Promise<void> {
      if (path === undefined) return;
      const outcome = await ask<T>(path, body).then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error: error.message }),
      );
      if (!wanted) return;
      // An answer that says nothing new keeps its identity, so that charts keep their focus.
      const same = (data: T | undefined): boolean =>
        'data' in outcome && JSON.stringify(data) === JSON.stringify(outcome.data);
      setState((before) => ({ ...before, ...outcome, ...(same(before.data) && { data: before.data }), question }));
      if (every > 0) timer = setTimeout(refresh, every);
    }
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [question, round]);
  return {
    data: state.data,
    error: state.error,
    stale: state.question !== question,
    again: () => setRound((count) => count + 1),
  };
}

/** Runs what a button does. It keeps a failure until the next try, or until `subject`, which it is about, changes. */
export function useAction(subject?: unknown): {
  busy: boolean;
  error: string | undefined;
  perform(action: () => Promise<unknown>): Promise<void>;
  dismiss(): void;
} {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const dismiss = (): void => setError(undefined);
  useEffect(dismiss, [subject]);
  async function perform(action: () => Promise<unknown>): Promise<void> {
    dismiss();
    setBusy(true);
    await action().catch(({ message }: Error) => setError(message));
    setBusy(false);
  }
  return { busy, error, perform, dismiss };
}
