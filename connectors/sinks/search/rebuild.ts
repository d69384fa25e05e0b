import { Fault } from '../../../core/faults.ts';
import type { Run, RunScope } from '../../../core/run.ts';
import type { Driver } from './driver.ts';
import type { Plan } from './plan.ts';

export function generationOf(alias: string, run: Run): string {
  return `${alias}_${run.id.replace(/\W/g, '_')}`;
}

/** Points the alias at the generation. May be repeated. */
export async function swap(driver: Driver, alias: string, { collection }: Plan): Promise<void> {
  const live = await driver.locate();
  if (live && live.name !== collection) await driver.generations.succeed(collection, live.name);
  await driver.aliases.set(alias, collection);
}

/** After a swap, keeps only the index that was replaced. Gives notices. */
export async function discardOlder(driver: Driver, alias: string, plan: Plan, scope: RunScope): Promise<string[]> {
  const { collection, inherited = [] } = plan;
  const all = await driver.generations.list();
  const kept = [collection, all.find(({ name }) => name === collection)?.previous];
  const notices: string[] = [];
  for (const { name, alias: madeFor, pipeline, tag = '' } of all) {
    const isOurs = pipeline === scope.run.pipeline || [scope.tag, ...inherited].includes(tag);
    if (madeFor !== alias || !isOurs || kept.includes(name)) continue;
    await discard(driver, name).catch((error: Error) =>
      notices.push(`Could not delete the old ${name}. ${error.message}`),
    );
  }
  return notices;
}

/** Deletes a generation, unless an alias points at it. */
export async function discard({ aliases, generations }: Driver, generation: string): Promise<void> {
  const targets = [...(await aliases.list()).values()].flatMap((list) => list.split(','));
  if (!targets.includes(generation)) await generations.drop(generation);
}

export async function rollBack(driver: Driver, alias: string): Promise<string> {
  const live = await driver.locate();
  const previous = live && (await driver.generations.list()).find(({ name }) => name === live.name)?.previous;
  if (!live || live.name === alias || previous === undefined) {
    throw new Fault(
      'permanent',
      `There is nothing to roll ${alias} back to. A rebuild keeps only the one index that it replaced.`,
    );
  }
  // The first rebuild's alias may hide an index of the same name.
  if (previous === alias) await driver.aliases.remove(alias);
  else await driver.aliases.set(alias, previous);
  return `${alias} now serves ${previous}. ${live.name} is kept until the next rebuild.`;
}

/** What an update writes to an index that has been replaced, nobody would see. */
export async function refuseIfRebuilt(driver: Driver, { mode, collection }: Plan): Promise<void> {
  const live = mode === 'update' ? await driver.locate() : undefined;
  if (!live || live.name === collection) return;
  throw new Fault('permanent', `${live.name} has replaced ${collection} while this run was updating it. Run it again.`);
}
