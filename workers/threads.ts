import { MessageChannel, receiveMessageOnPort, SHARE_ENV } from 'node:worker_threads';
import { Piscina } from 'piscina';
import { codeOf, messageOf } from '../core/faults.ts';
import { inPackage } from '../engine/installation.ts';
import { watch } from '../engine/watchdog.ts';
import { type Link, serveLink, whenAborted } from './link.ts';
import type { Assignment, FromThread, Order, Outcome, ThreadSetup } from './thread-messages.ts';

// A task that has not ended this long after it was told to is stuck in a user's loop, and its thread is ended.
const STUCK_MS = 15_000;
// A thread that still turns gets the time to say by itself which script is overdue.
const GRACE_MS = 1000;
// A thread that several runs share is not left to one of them for longer, whatever its script is allowed.
const SHARED_STALL_MS = 30_000;

/** Threads that do tasks, many at once. One that dies is replaced. */
export class Threads {
  private readonly piscina: Piscina<Assignment, Outcome>;
  private readonly longestStallMs: number;

  constructor(setup: ThreadSetup, count: number) {
    this.longestStallMs = setup.trail === undefined ? SHARED_STALL_MS : Number.POSITIVE_INFINITY;
    this.piscina = new Piscina({
      filename: inPackage('dist/workers/launch.cjs'),
      workerData: setup,
      env: setup.sharesEnvironment ? SHARE_ENV : undefined,
      minThreads: count,
      maxThreads: count,
      // Most tasks wait much of the time, and a stream's never end. Temporal's slots are what bounds the work.
      concurrentTasksPerWorker: 1000,
      atomics: 'disabled',
      recordTiming: false,
      resourceLimits: { maxYoungGenerationSizeMb: 12 },
    });
    // A thread's tasks hear of its death by themselves.
    this.piscina.on('error', () => {});
  }

  async run(order: Order, link: Link, lease: BigInt64Array): Promise<Outcome> {
    const { port1, port2 } = new MessageChannel();
    const ended = new AbortController();
    const hearTask = serveLink(link, (message) => port1.postMessage(message), ended.signal);
    let thread: number | undefined;
    let stalled: number | undefined;
    let timer: NodeJS.Timeout | undefined;
    let unwatch: (() => void) | undefined;
    // Piscina could end the thread by a signal, but it gives a task that has one a thread to itself.
    const terminate = (): unknown => this.piscina.threads.find(({ threadId }) => threadId === thread)?.terminate();
    const begin = ({ thread: id, pulse }: Extract<FromThread, { thread: number }>): void => {
      thread = id;
      unwatch = watch(
        () => pulse[0],
        () => Math.min(pulse[1] as number, this.longestStallMs) + GRACE_MS,
        () => {
          stalled = pulse[1];
          terminate();
        },
      );
    };
    const hear = (message: FromThread): void => ('thread' in message ? begin(message) : hearTask(message));
    port1.on('message', hear);
    const terminateSoon = (): void => {
      timer = setTimeout(terminate, STUCK_MS);
    };
    whenAborted(link.signal, terminateSoon, ended.signal);
    try {
      // Piscina's types take this list for the options of `postMessage`.
      return await this.piscina.run({ ...order, lease, port: port2 }, { transferList: [port2] as never });
    } catch (error) {
      if (stalled !== undefined) return { stalled };
      const memory = 'it ran out of memory. A lookup table or an aggregate may be too large';
      return { died: codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY' ? memory : messageOf(error) };
    } finally {
      for (let late = receiveMessageOnPort(port1); late; late = receiveMessageOnPort(port1)) hear(late.message);
      ended.abort();
      clearTimeout(timer);
      unwatch?.();
      port1.close();
    }
  }

  close(): Promise<void> {
    return this.piscina.destroy();
  }
}
