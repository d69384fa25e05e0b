import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { type Heartbeat, LOST_TOUCH, type Status } from '../core/attempt.ts';
import { asFault, Fault } from '../core/faults.ts';
import type { Json } from '../core/json.ts';
import { FAILURE_TYPES } from '../core/protocol.ts';
import { Heartbeats } from './heartbeats.ts';

/** An attempt as its activity holds it. The work itself may run on another thread. */
export interface Supervised {
  token: string;
  /** 1 for the first attempt. */
  number: number;
  resume: Json;
  signal: AbortSignal;
  /** Holds the time until which Temporal cannot have given the work to another attempt. */
  lease: BigInt64Array;
  checkpoint(saved: Json): void;
  report(status: Status): void;
  persist(): Promise<void>;
}

/** Owns an activity's heartbeats, its cancellation, and the translation of its errors for Temporal. */
export async function supervise<T>(work: (attempt: Supervised) => Promise<T>, from?: Json): Promise<T> {
  const context = Context.current();
  const { info, cancellationSignal } = context;
  const heartbeats = new Heartbeats(context);
  const { beat, lease, lost } = heartbeats;
  beat.from = from;
  try {
    await heartbeats.start();
    return await work({
      token: `${info.attempt}-${crypto.randomUUID().slice(0, 8)}`,
      number: info.attempt,
      resume: beat.saved,
      signal: AbortSignal.any([cancellationSignal, lost]),
      lease,
      checkpoint(saved) {
        beat.saved = saved;
      },
      report: (status) => Object.assign(beat.status, status),
      persist: () => heartbeats.send(),
    });
  } catch (error) {
    if (context.cancellationDetails?.cancelRequested) throw new CancelledFailure('Cancelled', [beat]);
    const interrupted = heartbeats.holdsLease() ? cancellationSignal.aborted && 'The worker is stopping.' : LOST_TOUCH;
    heartbeats.tellSdk();
    throw toFailure(interrupted ? new Fault('transient', interrupted) : asFault(error), beat);
  } finally {
    heartbeats.stop();
  }
}

function toFailure({ kind, message, retryAfterMs, trace }: Fault, beat: Heartbeat): ApplicationFailure {
  const failure = ApplicationFailure.create({
    message: message.slice(0, 4000),
    type: FAILURE_TYPES[kind],
    nonRetryable: kind !== 'transient',
    nextRetryDelay: retryAfterMs && Math.ceil(retryAfterMs),
    details: [beat],
    cause: trace === undefined ? undefined : causeWith(trace.slice(0, 8000)),
  });
  // It would only show this function, and where the worker is installed.
  failure.stack = undefined;
  return failure;
}

function causeWith(stack: string): ApplicationFailure {
  return Object.assign(ApplicationFailure.create({ message: stack.split('\n')[0], type: 'Error' }), { stack });
}
