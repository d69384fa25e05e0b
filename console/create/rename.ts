// Runs, rejects, positions and output belong to a pipeline's identity in the store, and so follow it. Open runs, the
// schedule and `then` go by its name.
import { Accounts } from '../../control/accounts.ts';
import { describeSchedule, putSchedule, removeSchedule, scheduleState } from '../../control/schedules.ts';
import { Fault } from '../../core/faults.ts';
import { findIdentity, historyOf, recognise, register } from '../../engine/ownership/identity.ts';
import { isSamePath, pathOf } from '../../engine/ownership/location.ts';
import { nameIn, type PipelineFile, readPipelineFile } from '../../engine/pipeline/catalog.ts';
import { readHead } from '../../engine/pipeline/definition.ts';
import { YamlFile } from '../../engine/pipeline/yaml-file.ts';
import type { Backing } from '../runs/operator.ts';
import { withName, withThen } from './renamed-text.ts';

type Needs = Pick<Backing, 'workspace' | 'store' | 'client' | 'temporal'>;
type Step = { run(): Promise<unknown>; undo?(): Promise<unknown> };

const refusal = (why: string): Fault => new Fault('pipeline', why);

/** Sets the file's `name`. The file stays where it is, since that is how other workers' stores know it again. */
export async function rename(needs: Needs, from: string, to: string): Promise<void> {
  const { workspace } = needs;
  const file = await workspace.find(from);
  if (to === from) return;
  await workspace.assertFree(to);
  const renamed = { ...file, text: withName(file, to) };
  const edits = [{ file, text: renamed.text }];
  for (const { file: other } of await workspace.list()) {
    const text = other.name === file.name ? undefined : withThen(other, from, to);
    if (text !== undefined) edits.push({ file: other, text });
  }
  await assertIdle(
    needs,
    edits.map((edit) => edit.file),
  );
  const [remember, schedule] = await Promise.all([remembering(needs, file), movingSchedule(needs, file, to)]);

  await allOrNone([
    // The store knows a file while either its name or its source is as last seen, so it sees the name change alone.
    remember(file),
    ...schedule.slice(0, 1),
    ...edits.map(({ file, text }) => rewriting(needs, file, text)),
    { ...remember(renamed), undo: remember(file).run },
    ...schedule.slice(1),
  ]);
}

function rewriting({ workspace }: Needs, file: PipelineFile, text: string): Step {
  return {
    async run() {
      if ((await readPipelineFile(pathOf(file))).text !== file.text)
        throw refusal(`${file.name} has just changed. Try again.`);
      await workspace.save(file, text);
    },
    undo: () => workspace.save(file, file.text),
  };
}

async function allOrNone(steps: Step[]): Promise<void> {
  await using undoing = new AsyncDisposableStack();
  for (const { run, undo } of steps) {
    await run();
    if (undo) undoing.defer(async () => void (await undo()));
  }
  undoing.move();
}

/** The first file is the pipeline's own. An open run of another has already noted the name that it starts. */
async function assertIdle({ store, temporal, client }: Needs, files: PipelineFile[]): Promise<void> {
  const accounts = new Accounts(store, temporal, client);
  const executions = await accounts.executions();
  for (const [at, file] of files.entries()) {
    const open = (await accounts.ofFile(file, 1, executions)).runs.find(({ status }) => status === 'running');
    const whose = at === 0 ? 'It' : `${nameIn(file)}, which starts it,`;
    if (open) throw refusal(`${whose} has an open run, ${open.workflowId}. Let that end, or cancel it.`);
  }
}

/** A pipeline that has never run is left unknown to the store. */
async function remembering({ store }: Needs, file: PipelineFile): Promise<(seen: PipelineFile) => Step> {
  const identity = await recognise(store, file);
  const { path, host } = identity.location;
  if (path !== pathOf(file)) throw refusal(`Its runs are those of a copy, ${path} on ${host}. Rename it there.`);
  const isKnown = (await findIdentity(store, identity.id)) || (await historyOf(store, identity).withRejects());
  return (seen) => ({ run: async () => isKnown && register(store, seen, undefined) });
}

/** Making the new schedule, and removing the old. None if it has none. */
async function movingSchedule({ client }: Needs, file: PipelineFile, to: string): Promise<Step[]> {
  // It would start this pipeline, whoever made it.
  if (await describeSchedule(client, to)) throw refusal(`Temporal has a schedule named ${to}. Choose another name.`);
  const path = pathOf(file);
  const [before, after] = [
    { pipeline: nameIn(file), path },
    { pipeline: to, path },
  ];
  const { schedule } = readHead(new YamlFile(file.name, file.text));
  const [found, state] = await Promise.all([
    describeSchedule(client, before.pipeline),
    scheduleState(client, before, schedule),
  ]);
  if (!found || !state || state.drift === 'not applied') return [];
  const applied = found.action.memo?.path;
  if (typeof applied === 'string' && !isSamePath(applied, path))
    throw refusal(`Its schedule was applied from ${applied}. Apply it from here, or remove it.`);
  if (!schedule || state.drift) throw refusal('Its schedule is not the one in its file. Apply that, or remove it.');
  const { paused, note } = found.state;
  return [
    {
      run: () => putSchedule(client, after, schedule, found.action.taskQueue, { paused, note }),
      undo: () => removeSchedule(client, after),
    },
    { run: () => removeSchedule(client, before) },
  ];
}
