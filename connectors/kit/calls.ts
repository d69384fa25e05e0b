// Calls to a plug-in's code that reaches a server.
import { asFault, Fault, messageOf, traceOf } from '../../core/faults.ts';
import { statusFault } from '../../core/http-status.ts';
import { bareUrl } from '../../core/url.ts';
import { classified } from '../steps/function-step.ts';

/** The fault that a failed `fetch` stands for. It is transient for 408, 429 and most 5xx, and obeys Retry-After. */
export function httpFault({ status, url, headers }: Response): Fault {
  return statusFault(status, Object.fromEntries(headers), `${bareUrl(url)} answered ${status}`);
}

/** A lost connection or a timeout is transient, however deep among the causes. What is not foreseen is permanent. */
export function faultOf(thrown: unknown, name: string): Fault {
  const error = classified(thrown, name);
  if (error instanceof Fault) return error;
  const causes = [error];
  for (let last = error; last instanceof Error && last.cause && causes.length < 5; last = last.cause)
    causes.push(last.cause);
  const isTransient = causes.some(
    (one) => asFault(one).kind === 'transient' || (one as Error)?.name === 'TimeoutError',
  );
  const message = [name, ...new Set(causes.map(messageOf))].join(': ');
  return isTransient ? new Fault('transient', message) : new Fault('permanent', message, undefined, traceOf(error));
}

/** Code that hangs is given up, and told so through its signal. */
export class Calls {
  readonly signal: AbortSignal;
  private readonly stop = new AbortController();
  private readonly name: string;
  private readonly timeoutMs: number;

  constructor(name: string, timeoutMs: number, signal?: AbortSignal) {
    this.name = name;
    this.timeoutMs = timeoutMs;
    this.signal = AbortSignal.any([this.stop.signal, ...(signal ? [signal] : [])]);
  }

  /** Throws only Faults. */
  async make<T>(call: () => T | Promise<T>): Promise<T> {
    const { name, signal, timeoutMs } = this;
    const late = (): void =>
      this.stop.abort(new Fault('transient', `${name} gave no answer within ${timeoutMs / 1000}s.`));
    const timer = setTimeout(late, timeoutMs);
    const { promise: stopped, reject } = Promise.withResolvers<never>();
    signal.addEventListener('abort', reject);
    try {
      signal.throwIfAborted();
      return await Promise.race([call(), stopped]);
    } catch (error) {
      if (!signal.aborted) throw faultOf(error, name);
      throw signal.reason instanceof Fault ? signal.reason : new Fault('transient', `${name} was told to end.`);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', reject);
    }
  }

  end(): void {
    this.stop.abort();
  }
}
