import { writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { type Answers, draftPipeline, isDatabase, suggestedName } from '../../api/init/draft.ts';
import { asFault, codeOf, Fault } from '../../core/faults.ts';
import { schemeOf } from '../../core/url.ts';
import type { Workspace } from '../workspace.ts';
import { type Created, type Creation, type Flag, LABELS } from './api.ts';

const FLAG = new RegExp(`(?<![\\w-])--(${Object.keys(LABELS).join('|')})\\b`, 'g');

/**
 * Writes a pipeline as `penstock init` does, unless `signal` has fired by then. The secrets that it keeps out of the
 * file go into this process's environment, which samples and runs read.
 */
export async function create(workspace: Workspace, creation: Creation, signal: AbortSignal): Promise<Created> {
  const { root, registry } = workspace;
  const { place: typed = '', name: wanted, ...answers } = tidied(creation);
  if (typed === '') throw new Fault('pipeline', 'Give a URL or a path.');
  const place = schemeOf(typed) || isDatabase(typed, answers) ? typed : resolve(root, typed);
  const name = wanted ?? suggestedName(place, answers);
  // A name that was not asked for may not be the last word, as when the table is still to be chosen.
  if (wanted !== undefined) await workspace.assertFree(name);
  const others = await workspace.list();
  // Another pipeline that names the variable would send this secret to its own server.
  const isTaken = (variable: string, value: string): boolean =>
    variable in process.env
      ? process.env[variable] !== value
      : others.some(({ file }) => file.text.includes(`env.${variable}`));
  const values: Record<string, string> = {};
  const keep = (variable: string, value: string): void => {
    values[variable] = value;
  };
  const target = { name, directory: root, signal, isTaken, keep };
  const { text, notices, variables } = await draftPipeline(place, answers, target, registry).catch(reworded);

  await workspace.assertFree(name);
  signal.throwIfAborted();
  await writeFile(join(root, `${name}.yaml`), text, { flag: 'wx' }).catch((error: unknown) => {
    throw codeOf(error) === 'EEXIST' ? new Fault('pipeline', `${name}.yaml exists. Choose another name.`) : error;
  });
  Object.assign(process.env, values);
  const kept = Object.entries(variables).map(
    ([variable, meaning]) =>
      `${variable} is not in the file, and this console keeps it only until it closes. For later, set it to ${meaning}.`,
  );
  return { name, notices: [...kept, ...notices] };
}

/** Without empty boxes, or the spaces that come with pasting. A password may have those. */
function tidied({ kind, password, header = '', ...boxes }: Creation): Answers & { place?: string; name?: string } {
  const lines = header.split(/\r?\n/).filter((line) => line.trim());
  const filled = Object.entries(boxes).map(([field, text]) => [field, text?.trim() || undefined]);
  return {
    ...Object.fromEntries(filled),
    database: kind === 'database',
    password: password || undefined,
    header: lines[0] ? lines : undefined,
  };
}

function reworded(error: unknown): never {
  const { kind, message } = asFault(error);
  const labelled = message.replace(FLAG, (_, flag: Flag) => `“${LABELS[flag]}”`);
  throw new Fault(kind, labelled.replace(' With init, give ', ' Fill in '));
}
