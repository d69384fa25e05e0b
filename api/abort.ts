import { addAbortListener } from 'node:events';

/** The work's result, unless the signal fires first. Then its reason is thrown, and the work is left to end by itself. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  const aborted = Promise.withResolvers<never>();
  using _listening = signal && addAbortListener(signal, () => aborted.reject(signal.reason));
  return await Promise.race([aborted.promise, work]);
}
