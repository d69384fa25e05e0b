import { BroadcastChannel, locks, threadId } from 'node:worker_threads';
import { asFault, Fault } from '../../../core/faults.ts';

/** Node frees a dead thread's lock, but wakes nobody who waits for it. */
const POLL_MS = 250;

type Service<In, Out> = (input: In) => Promise<Out>;
type Call<In> = { from: number; id: number; input: In };
type Reply<Out> = { id: number } & (
  | { output: Out }
  | { fault: Pick<Fault, 'kind' | 'message' | 'retryAfterMs' | 'trace'> }
);

const clients = new Map<string, Service<never, unknown>>();

/**
 * Has one thread of this process serve the calls of all: the first to make one. If it dies, another starts the service
 * anew, and the open calls are made again. `start` must give the same for the same `name`.
 */
export function onOneThread<In, Out>(name: string, start: () => Service<In, Out>): Service<In, Out> {
  return clients.getOrInsertComputed(name, () => client(`penstock ${name}`, start)) as Service<In, Out>;
}

function client<In, Out>(name: string, start: () => Service<In, Out>): Service<In, Out> {
  const [calls, replies] = [channel(name), channel(`${name} ${threadId}`)];
  const open = new Map<number, { call: Call<In>; settle(reply: Reply<Out>): void }>();
  let count = 0;
  calls.onmessage = ({ data }) => {
    if (data === 'started') for (const { call } of open.values()) calls.postMessage(call);
  };
  replies.onmessage = ({ data }) => open.get(data.id)?.settle(data);
  const volunteer = (): unknown => locks.request(name, { ifAvailable: true }, (lock) => lock && serve(name, start));

  return async (input) => {
    const call = { from: threadId, id: count++, input };
    const { promise, resolve } = Promise.withResolvers<Reply<Out>>();
    open.set(call.id, { call, settle: resolve });
    calls.postMessage(call);
    volunteer();
    const timer = setInterval(volunteer, POLL_MS);
    const reply = await promise;
    clearInterval(timer);
    open.delete(call.id);
    if ('output' in reply) return reply.output;
    const { kind, message, retryAfterMs, trace } = reply.fault;
    throw new Fault(kind, message, retryAfterMs, trace);
  };
}

/** Never settles, so the lock is held for as long as the thread lives. */
function serve<In, Out>(name: string, start: () => Service<In, Out>): Promise<never> {
  let service: Service<In, Out> | undefined;
  const calls = channel(name);
  calls.onmessage = async ({ data }) => {
    const { from, id, input } = data as Call<In>;
    let reply: Reply<Out>;
    try {
      service ??= start();
      reply = { id, output: await service(input) };
    } catch (error) {
      const { kind, message, retryAfterMs, trace } = asFault(error);
      reply = { id, fault: { kind, message, retryAfterMs, trace } };
    }
    const back = channel(`${name} ${from}`);
    back.postMessage(reply);
    back.close();
  };
  calls.postMessage('started');
  return new Promise(() => {});
}

function channel(name: string): BroadcastChannel {
  return new BroadcastChannel(name).unref();
}
