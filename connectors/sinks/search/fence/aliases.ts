import { hash } from 'node:crypto';
import type { Attempt } from '../../../../core/attempt.ts';
import type { RunScope } from '../../../../core/run.ts';
import type { Aliases } from '../driver.ts';
import { ReplyError } from '../reply-error.ts';

// A run sends its updates through aliases of its own. Once one is deleted, the engine refuses whatever still arrives for it.

type Lease = Pick<Attempt, 'assertLive'>;

const short = (text: string): string => hash('sha256', text).slice(0, 8);

/** How the names of this sink's aliases begin in this run. `collection` is as the settings give it. */
export function fenceOf(collection: string, { run, tag }: RunScope): string {
  return ['penstock', short(collection), short(run.pipelineId ?? run.pipeline), tag.slice(0, 8), run.id, ''].join('_');
}

export async function openAlias(aliases: Aliases, name: string, collection: string, lease: Lease): Promise<void> {
  lease.assertLive();
  await aliases.set(name, collection);
}

export async function openAliases(aliases: Aliases, prefix: string): Promise<string[]> {
  return [...(await aliases.list()).keys()].filter((name) => name.startsWith(prefix));
}

export async function closeAliases(aliases: Aliases, names: string[], lease?: Lease): Promise<void> {
  for (const name of names) {
    lease?.assertLive();
    await aliases.remove(name);
  }
}

/** Closes all the aliases whose names begin so. */
export async function closeFence(aliases: Aliases, prefix: string | undefined, lease?: Lease): Promise<void> {
  if (prefix !== undefined) await closeAliases(aliases, await openAliases(aliases, prefix), lease);
}

const unlessForbidden = (error: unknown): false => {
  if (error instanceof ReplyError && error.status === 403) return false;
  throw error;
};

/** Closes what earlier runs of this pipeline or owner left open. They have ended, since this one holds their lock. */
export async function closeEarlier(aliases: Aliases, fence: string, lease: Lease): Promise<void> {
  const [, collection, pipeline, owner, run] = fence.split('_');
  const isEarlier = (name: string): boolean => {
    const parts = name.split('_');
    return (parts[2] === pipeline || parts[3] === owner) && parts[4] !== run;
  };
  // An attempt of a terminated stream may be changing its alias just now.
  for (let earlier: string[] | undefined; earlier?.length !== 0;) {
    earlier = (await openAliases(aliases, `penstock_${collection}_`)).filter(isEarlier);
    if ((await closeAliases(aliases, earlier, lease).catch(unlessForbidden)) === false) return;
  }
}

/** Opens the alias for the load. False if this user may not, or if no update gets through it. */
export async function raiseFence(aliases: Aliases, fence: string, collection: string, lease: Lease): Promise<boolean> {
  const alias = `${fence}load`;
  const opened = openAlias(aliases, alias, collection, lease).then(() => aliases.takesWrites(alias, collection));
  if (await opened.catch(unlessForbidden)) return true;
  await closeFence(aliases, alias, lease);
  return false;
}

/** The aliases through which runs write to this index now, or which runs that were terminated have left. */
export async function aliasesInto(aliases: Aliases, index: string): Promise<string[]> {
  return [...(await aliases.list())].flatMap(([name, to]) =>
    name.startsWith('penstock_') && to === index ? name : [],
  );
}
