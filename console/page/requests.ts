import { useEffect, useState } from 'preact/hooks';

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

export const about = (pipeline: string, rest = ''): string => `pipelines/${encodeURIComponent(pipeline)}${rest}`;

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

/** Runs what a button does, and keeps its failure. */
export function useAction(): {
  busy: boolean;
  error: string | undefined;
  perform(action: () => Promise<unknown>): Promise<void>;
} {
  const [state, setState] = useState<{ busy: boolean; error: string | undefined }>({ busy: false, error: undefined });
  async function perform(action: () => Promise<unknown>): Promise<void> {
    setState({ busy: true, error: undefined });
    setState({
      busy: false,
      error: await action().then(
        () => undefined,
        (error: Error) => error.message,
      ),
    });
  }
  return { ...state, perform };
}
