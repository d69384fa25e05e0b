import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { CancelledFailure } from '@temporalio/activity';
import { afterAll, describe, test } from 'vitest';
import { Observer } from '../../control/observe.ts';
import { checkpoint, fault, standIns, untilCancelled, waitFor } from '../support/stand-ins.ts';

const { start, startHeld, close } = await standIns();
afterAll(close);

const total = { by: [], values: { n: 'count' }, windowed: true, emits: true };
const FILES = { source: 'files' };
const STREAM = { source: 'stream', endless: true, captures: true, aggregates: { total } };

const LOADED = 'fetch unzip prepare split load load finish';
const ROUND = 'prepare follow aggregate split load publish';
/** What a stream that is stopped does: it publishes its last checkpoint and its open windows. */
const WIND_UP = 'drain emit split load publish abandon';

const upTo = (trace, name) => trace.slice(0, trace.indexOf(name) + name.length);
const throwing = (error) => () => Promise.reject(error);
const round = (more) => () => ({ outcome: 'done', checkpoint: checkpoint(5), partials: {}, ...more });
const idling = (run) => waitFor(() => run.calls.some(({ name, unit }) => name === 'follow' && unit === 1));

describe.concurrent('a finite run', () => {
  const MOMENTS = ['fetch', 'unzip', 'prepare', 'split', 'load', 'finish'];
  const readBy = (name, inUnit = 0) => ({ load: inUnit, finish: 10 })[name] ?? 0;

  test.for(MOMENTS)('that is cancelled in %s is abandoned', async (name, { expect }) => {
    const run = await startHeld(FILES, name);
    await run.cancel();
    expect([await run.ending(), run.trace()]).toEqual([
      ['CANCELLED', readBy(name, 3)],
      `${upTo(LOADED, name)} abandon`,
    ]);
  });

  test.for(MOMENTS)('that fails in %s is abandoned', async (name, { expect }) => {
    const run = await start(FILES, { [name]: [throwing(fault('permanent'))] });
    expect([await run.ending(), run.trace()]).toEqual([['FAILED', readBy(name)], `${upTo(LOADED, name)} abandon`]);
  });

  test.for([
    ['fetch', 'fetch unzip'],
    ['prepare', 'fetch unzip prepare'],
    ['split', 'fetch unzip prepare split'],
  ])('that is paused in %s writes nothing until it is resumed', async ([name, trace], { expect }) => {
    const run = await startHeld(FILES, name);
    await run.pause();
    run.release();
    await run.settled();
    expect(run.trace()).toBe(trace);
    await run.resume();
    expect([await run.ending(), run.trace()]).toEqual([['COMPLETED', 10], LOADED]);
  });

  test('that is paused in a unit goes on from its checkpoint', async ({ expect }) => {
    const run = await startHeld(FILES, 'load');
    await run.pause();
    await run.settled();
    expect(await run.progress()).toMatchObject({ paused: true, read: 3, rate: 0 });
    await run.resume();
    expect(await run.ending()).toEqual(['COMPLETED', 10]);
    const loads = run.calls.filter(({ name }) => name === 'load');
    expect(loads.map(({ resume }) => resume)).toEqual([undefined, checkpoint(3), undefined]);
  });

  test.for(['fetch', 'split', 'load'])('continues as new after %s, and repeats nothing', async (name, { expect }) => {
    const run = await startHeld(FILES, name);
    await run.lengthen();
    run.release();
    expect([await run.ending(), run.trace(), await run.hasContinued()]).toEqual([['COMPLETED', 10], LOADED, true]);
  });

  test('that is cancelled in plan is reported', async ({ expect }) => {
    const run = await startHeld(FILES, 'plan');
    await run.cancel();
    expect([await run.ending(), run.trace()]).toEqual([['CANCELLED', 0], 'refuse']);
  });

  test('that is cancelled as it takes its locks ends, and frees them', async ({ expect }) => {
    const locks = Array.from({ length: 30 }, () => randomUUID());
    const run = await start({ ...FILES, locks }, { fetch: [() => untilCancelled()] });
    const held = () => run.client.workflow.getHandle(locks[0]).describe();
    await waitFor(() => held().catch(() => undefined));
    await run.cancel();
    expect(await run.ending()).toEqual(['CANCELLED', 0]);
    await waitFor(async () => (await held()).status.name === 'COMPLETED');
  });

  test('keeps its timeout through a pause, and then fails', async ({ expect }) => {
    const run = await startHeld({ ...FILES, timeoutMs: 3000 }, 'fetch');
    await run.pause();
    run.release();
    expect([await run.ending(), run.calls.at(-1)]).toMatchObject([['FAILED', 0], { name: 'abandon', timedOut: true }]);
  });

  test("shows its phase and counts in Temporal's web UI", async ({ expect }) => {
    const run = await startHeld(FILES, 'finish');
    const { currentDetails } = await run.handle.query('__temporal_workflow_metadata');
    expect(currentDetails).toMatch(/finish\. Units done: 2 of 2\.\s+Read 10,/);
    run.release();
  });
});

describe.concurrent('a stream', () => {
  const PUBLISHING = ['aggregate', 'split', 'load', 'publish'];

  test('that is cancelled or fails in prepare is abandoned', async ({ expect }) => {
    const [cancelled, failed] = [await startHeld(STREAM, 'prepare'), await startHeld(STREAM, 'prepare')];
    await cancelled.cancel();
    failed.release(fault('permanent'));
    expect([await cancelled.ending(), cancelled.trace()]).toEqual([['CANCELLED', 0], 'prepare abandon']);
    expect([await failed.ending(), failed.trace()]).toEqual([['FAILED', 0], 'prepare abandon']);
  });

  describe.for(['running', 'paused'])('that is %s, and cancelled', (mode) => {
    test('in follow publishes its last checkpoint', async ({ expect }) => {
      const run = await startHeld(STREAM, 'follow');
      if (mode === 'paused') await run.pause().then(run.settled);
      await run.cancel();
      expect([await run.ending(), run.trace()]).toEqual([['CANCELLED', 3], `prepare follow ${WIND_UP}`]);
    });

    test.for(['aggregate', 'split', 'publish'])(
      'in %s ends that round, and emits its windows',
      async (name, { expect }) => {
        const run = await startHeld(STREAM, name);
        if (mode === 'paused') await run.pause();
        await run.cancel();
        run.release();
        expect([await run.ending(), run.trace()]).toEqual([['CANCELLED', 5], `${ROUND} ${WIND_UP}`]);
      },
    );
  });

  test('with no aggregate that is cancelled in publish needs no more rounds', async ({ expect }) => {
    const run = await startHeld({ ...STREAM, aggregates: {} }, 'publish');
    await run.cancel();
    run.release();
    expect([await run.ending(), run.trace()]).toEqual([['CANCELLED', 5], 'prepare follow publish abandon']);
  });

  test('that fails in follow publishes its last checkpoint', async ({ expect }) => {
    const run = await start(STREAM, { follow: [throwing(fault('permanent', checkpoint(2)))] });
    expect([await run.ending(), run.trace()]).toEqual([['FAILED', 2], `prepare follow ${WIND_UP}`]);
  });

  test('whose capture fails stops reading, and publishes its last checkpoint', async ({ expect }) => {
    const run = await startHeld(STREAM, 'capture', { follow: [() => untilCancelled(checkpoint(2))] });
    await waitFor(() => run.trace().endsWith('follow'));
    run.release(fault('permanent'));
    expect([await run.ending(), run.trace()]).toEqual([['FAILED', 2], `prepare follow ${WIND_UP}`]);
  });

  test.for(PUBLISHING)('that fails in %s is abandoned', async (name, { expect }) => {
    const run = await start(STREAM, { [name]: [throwing(fault('permanent'))] });
    expect([await run.ending(), run.trace()]).toEqual([['FAILED', 5], `${upTo(ROUND, name)} abandon`]);
  });

  test('that has too many rejects publishes the round, and fails', async ({ expect }) => {
    const run = await start(
      { ...STREAM, maxRejects: { count: 0 } },
      { follow: [round({ checkpoint: checkpoint(5, 1) })] },
    );
    expect([await run.ending(), run.trace()]).toEqual([
      ['FAILED', 5],
      'prepare follow emit split load publish abandon',
    ]);
  });

  test('shows a transient fault, and goes on from the last checkpoint that any attempt made', async ({ expect }) => {
    const follow = [throwing(fault('transient', checkpoint(2))), throwing(fault('transient')), () => untilCancelled()];
    const run = await start(STREAM, { follow });
    await waitFor(() => follow.length === 0);
    expect([(await run.progress()).retrying, run.calls.at(-1).resume]).toEqual(['A transient fault.', checkpoint(2)]);
    await run.cancel();
    expect(await run.ending()).toEqual(['CANCELLED', 2]);
  });

  test('gives up its last round after three tries', async ({ expect }) => {
    const run = await start(STREAM, { follow: Array(4).fill(throwing(fault('permanent'))) });
    expect([await run.ending(), run.trace()]).toEqual([['FAILED', 0], 'prepare follow drain drain drain abandon']);
  });

  test.for([
    ['prepare', 'prepare'],
    ['follow', 'prepare follow'],
    ['aggregate', 'prepare follow aggregate'],
    ['load', 'prepare follow aggregate split load'],
    ['publish', ROUND],
  ])('that is paused in %s only captures, until it is resumed', async ([name, trace], { expect }) => {
    const run = await startHeld(STREAM, name);
    await run.pause();
    if (name !== 'follow' && name !== 'load') run.release();
    await run.settled();
    expect(run.trace()).toBe(trace);
    await run.resume();
    await idling(run);
    await run.cancel();
    expect([await run.ending(), run.calls.filter((call) => call.name === 'capture').length]).toEqual([
      ['CANCELLED', 5],
      1,
    ]);
  });

  test.for(['prepare', 'follow', ...PUBLISHING])(
    'continues as new after %s, and repeats nothing',
    async (name, { expect }) => {
      const run = await startHeld(STREAM, name);
      await run.lengthen();
      run.release();
      await idling(run);
      expect([run.trace(), await run.hasContinued()]).toEqual([`${ROUND} follow`, true]);
      await run.cancel();
      expect(await run.ending()).toEqual(['CANCELLED', 5]);
    },
  );

  describe('that is stopping its capture in order to continue as new', () => {
    async function continuing() {
      let letGo: (() => void) | undefined;
      const linger = () => new Promise((_, reject) => (letGo = () => reject(new CancelledFailure('Cancelled'))));
      const run = await startHeld(STREAM, 'publish', { capture: [() => untilCancelled().catch(linger)] });
      await waitFor(() => run.calls.some(({ name }) => name === 'capture'));
      await run.lengthen();
      run.release();
      await waitFor(() => letGo);
      return { ...run, letGo };
    }

    test('hears a cancellation, and ends in this history', async ({ expect }) => {
      const run = await continuing();
      await run.cancel();
      run.letGo();
      expect(await run.ending()).toEqual(['CANCELLED', 5]);
      expect([run.trace(), await run.hasContinued()]).toEqual([`${ROUND} ${WIND_UP}`, false]);
    });

    test('hears a pause', async ({ expect }) => {
      const run = await continuing();
      await run.pause();
      run.letGo();
      await waitFor(run.hasContinued);
      expect([await run.progress(), run.trace()]).toMatchObject([{ paused: true, read: 5 }, ROUND]);
      await run.cancel();
      await run.ending();
    });
  });

  describe('whose source ends', () => {
    const BOUNDED = { ...STREAM, endless: false, captures: false };

    test('emits its windows, and finishes', async ({ expect }) => {
      const run = await start(BOUNDED, { follow: [round({ outcome: 'ended' })] });
      expect([await run.ending(), run.trace()]).toEqual([['COMPLETED', 5], 'prepare follow emit split load finish']);
    });

    test('emits no totals if it is cancelled first', async ({ expect }) => {
      const run = await startHeld(BOUNDED, 'follow');
      await run.cancel();
      expect([await run.ending(), run.trace()]).toEqual([['CANCELLED', 3], 'prepare follow drain publish abandon']);
    });
  });
});

describe.concurrent('an observer', () => {
  test('sends no query while the history stands still', async ({ expect }) => {
    const run = await startHeld(FILES, 'load');
    let queries = 0;
    const { connection, workflow } = run.client;
    const getHandle = (id) => {
      const handle = workflow.getHandle(id);
      return { ...handle, query: (name) => handle.query(name).finally(() => queries++) };
    };
    const observer = new Observer({ connection, workflow: { getHandle } }, run.handle.workflowId);
    await waitFor(async () => (await observer.look()).progress);
    for (let looks = 0; looks < 6; looks++) await sleep(400).then(() => observer.look());
    expect(queries).toBeLessThanOrEqual(2);
    run.release();
    await waitFor(async () => (await observer.look()).progress?.read === 10);
  });
});
