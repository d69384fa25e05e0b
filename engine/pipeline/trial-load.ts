// Nothing can stop code that spins on the main thread, so a plug-in is loaded there only once it has loaded elsewhere.
import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Fault } from '../../core/faults.ts';
import { overdueMessage, unlessStalled } from '../watchdog.ts';

/** It stays until it is ended, even if the module waits for nothing. The real loading tells of a throw. */
const trialOf = (code: string): string => `const { parentPort } = require('node:worker_threads');
parentPort.on('message', () => {});
const done = () => parentPort.postMessage('');
import('data:text/javascript;base64,${Buffer.from(code).toString('base64')}').then(done, done);`;

const passed = new Set<string>();

/** Throws if the module's loading does not end, or ends its thread. What it prints is dropped. */
export async function tryLoading(path: string, code: string, limitMs: number): Promise<void> {
  if (passed.has(code)) return;
  const thread = new Worker(trialOf(code), { eval: true, execArgv: [], stdout: true, stderr: true });
  const place = `The loading of ${path}`;
  const ended = once(thread, 'exit').then(([status]) => {
    throw new Fault('pipeline', `${place} ended its thread, with status ${status}.`);
  });
  try {
    const overdue = (): Fault => new Fault('permanent', overdueMessage(place, limitMs));
    await unlessStalled(Promise.race([once(thread, 'message'), ended]), () => 0, limitMs, overdue);
    passed.add(code);
  } finally {
    void thread.terminate();
  }
}
