import { expect, test } from 'vitest';
import { registry } from '../../connectors/registry.ts';
import { History } from '../../engine/history.ts';
import { noteOutstanding, outstanding } from '../../engine/outstanding.ts';
import { replayable } from '../../engine/replayable.ts';
import { folder } from '../support/cli.ts';

const STREAM = { continuous: true };
const NEW = { partial: true };

/** The runs are named a, b, c and so on. With `listed`, each ends as ours do; without, as those of 0.1.0 did. */
async function historyOf(runs, listed) {
  const history = new History(await registry.storage(folder()), 'p');
  for (const [at, { owner = 'o', continuous = false, partial, replays, ...ending }] of runs.entries()) {
    const id = String.fromCharCode(97 + at);
    await history.begin({ run: { id, replays }, owner, continuous, partial });
    const report = { run: id, status: 'completed', rejected: 0, finishedAt: id, ...ending };
    if (listed) await noteOutstanding(history, report);
    await history.end(report);
  }
  return history;
}

test.each([
  ['a cancelled run hides none', [{ rejected: 2 }, { status: 'cancelled' }], 'a'],
  ["nor does another owner's", [{ rejected: 2 }, { owner: 'other' }, { owner: 'other' }], 'a'],
  [
    'nor a stream that goes on from a failed one',
    [{ ...STREAM, status: 'failed', rejected: 500 }, STREAM, STREAM],
    'a',
  ],
  ['nor a run of new files', [{ ...NEW, rejected: 1 }, { ...NEW, rejected: 1 }, NEW], 'ba'],
  ['nor a run that waited for none', [{ rejected: 1, finishedAt: 'z' }, {}], 'a'],
  ['a whole feed does', [{ rejected: 2 }, { status: 'failed', rejected: 9 }, { rejected: 1 }], 'c'],
  ["and new files that are a failed run's", [{ ...NEW, status: 'failed', rejected: 9 }, NEW], ''],
  ['a replay takes them over', [{ rejected: 2 }, { replays: 'a', rejected: 1 }, { owner: 'other' }], 'b'],
  ['unless it fails', [{ rejected: 2 }, { replays: 'a', status: 'failed', rejected: 1 }], 'a'],
])('of rejects, %s', async (_, runs, expected) => {
  for (const listed of [true, false]) {
    const found = await outstanding(await historyOf(runs, listed));
    expect(found.map(({ run }) => run.id).join('')).toBe(expected);
  }
});

test('a replay takes the oldest run that it can', async () => {
  const history = await historyOf(
    [
      { status: 'failed', rejected: 1 },
      { owner: 'x', rejected: 1 },
      { owner: 'y', rejected: 1 },
    ],
    true,
  );
  expect((await replayable(history, undefined)).run.id).toBe('b');
});
