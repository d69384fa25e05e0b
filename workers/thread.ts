import { writeSync } from 'node:fs';
import { threadId, workerData } from 'node:worker_threads';
// biome-ignore lint/style/noRestrictedImports: a thread begins here
import { registry } from '../connectors/registry.ts';
import { type Attempt, LOST_TOUCH } from '../core/attempt.ts';
import { asFault, Fault } from '../core/faults.ts';
import { withNumbersAsText } from '../core/json.ts';
import type { Diff } from '../engine/diff/diff.ts';
import { storeLocation } from '../engine/home.ts';
import type { PipelineFile } from '../engine/pipeline/catalog.ts';
import { type Inspection, inspectHere } from '../engine/pipeline/inspect.ts';
import { assertRunnable } from '../engine/pipeline/open.ts';
import { IsolationNeeded } from '../engine/tasks/crashes.ts';
import { TaskRunner } from '../engine/tasks/index.ts';
import { leaveTrail, mark, pulse } from '../engine/watchdog.ts';
import { remoteLink } from './link.ts';
import type { Assignment, DiffOrder, FromThread, Outcome, ThreadSetup } from './thread-messages.ts';

const { catalog, quietStdout, trail } = workerData as ThreadSetup;
if (quietStdout) process.stdout.write = process.stderr.write.bind(process.stderr);
if (trail !== undefined) leaveTrail((place) => writeSync(trail, `${JSON.stringify(place)}\n`));
// A thread that only waits is alive too.
setInterval(() => (pulse[0] as number)++, 250).unref();

let runner: TaskRunner | undefined;

/** Does one task on a thread of the pool. */
export default async function perform(assignment: Assignment): Promise<Outcome> {
  const { name, args } = assignment;
  try {
    const attempt = attemptOf(assignment);
    mark(`The activity "${name}"`);
    runner ??= new TaskRunner({ ...catalog, registry, store: await registry.storage(storeLocation()) });
    return { result: await runner.run(name, args, attempt, assignment) };
  } catch (error) {
    if (error instanceof IsolationNeeded) return { suspect: true };
    if (process.env.PENSTOCK_DEBUG) console.error(error);
    const { kind, message, retryAfterMs, trace } = asFault(error);
    return { fault: { kind, message, retryAfterMs, trace } };
  }
}

export const inspect = (file: PipelineFile): Promise<Inspection> => inspectHere(file, registry);

export const trySchedule = ({ file, params }: { file: PipelineFile; params: Record<string, string> }): Promise<void> =>
  assertRunnable(file, params, registry);

/** It is stopped by ending the thread. What it waits for is posted to the port. */
export async function diff({ port, ...options }: DiffOrder): Promise<Diff> {
  const { diff: dryRun } = await import('../engine/diff/diff.ts');
  const host = { ...catalog, registry, store: await registry.storage(storeLocation()) };
  const report: Attempt['report'] = ({ retrying }) => port.postMessage(retrying);
  return withNumbersAsText(await dryRun(host, { ...options, report, signal: new AbortController().signal }));
}

function attemptOf({ token, resume, lease, port }: Assignment): Attempt {
  const post = (message: FromThread): void => port.postMessage(message);
  const { link, hear } = remoteLink(post);
  port.on('message', hear);
  post({ thread: threadId, pulse });
  return {
    ...link,
    token,
    resume,
    isolated: trail !== undefined,
    assertLive() {
      if (Date.now() > Atomics.load(lease, 0)) throw new Fault('transient', LOST_TOUCH);
    },
  };
}
