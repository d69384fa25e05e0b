/** The exit status of a command that was interrupted. */
export const INTERRUPTED = 130;

/** Fires at Ctrl-C or SIGTERM. The same signal again ends the process. */
export function interruption(): AbortSignal {
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
  return stop.signal;
}
