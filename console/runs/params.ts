// A run's parameters, and what the page may see of them.
import { isAlias, isMap, parseDocument } from 'yaml';
import type { Registry, ServiceName } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { inspect } from '../../engine/pipeline/inspect.ts';
import { type Redact, redactor } from '../../engine/pipeline/redact.ts';
import { redactorOf } from '../builder/secrets/masks.ts';
import { secretsOf, snapshot } from '../builder/snapshot.ts';
import { MASK, type Tree } from '../tree.ts';
import type { Params } from './api.ts';

const KEPT = 500;

const escaped = (value: string): string => value.replaceAll('${', () => '$${');
const paramsIn = (tree: unknown): Params => Object(Object(tree).params);

/** The file with these parameters as its defaults, so that it can be checked and masked as a run would have it. */
function withParams(file: PipelineFile, given: Params): { file: PipelineFile; values: Params } {
  const document = parseDocument(file.text, { schema: 'failsafe' });
  const node = document.errors.length === 0 && document.get('params');
  const map = isAlias(node) ? node.resolve(document) : node;
  if (!isMap(map)) return { file, values: {} };
  const values = { ...map.toJSON(), ...given };
  const known = Object.entries(given).filter(([name]) => map.has(name));
  for (const [name, value] of known) map.set(name, escaped(value));
  return { file: known.length > 0 ? { ...file, text: document.toString({ lineWidth: 0 }) } : file, values };
}

/** Throws unless the pipeline can run with these parameters. Gives the local services that it then needs. */
export async function check(file: PipelineFile, given: Params, registry: Registry): Promise<ServiceName[]> {
  const own = withParams(file, given).file;
  const { problem, tree } = await snapshot(own, registry, { isDraft: true });
  if (problem) throw new Fault('pipeline', problem);
  const names = Object.keys(paramsIn(tree));
  for (const [name, value] of Object.entries(given)) {
    if (!names.includes(name))
      throw new Fault('pipeline', `${file.name} has no parameter "${name}" under params.${suggest(name, names)}`);
    if (value.includes(MASK.charAt(0).repeat(2)))
      throw new Fault('pipeline', `The parameter ${name} holds a mask, and not the secret behind it. Type all of it.`);
  }
  return (await inspect(own, registry)).services;
}

export interface Masked {
  /** The file's, with its own defaults. */
  tree: Tree;
  params: Params;
  /** From the value of each parameter that is hidden, given or not, to its mask. */
  secrets: Map<string, string>;
  /** Hides those, and the file's own secrets, in a message. */
  redact: Redact;
}

/** Views ask every second about each of their runs. An edit of the file makes another question. */
const known = new Map<string, Promise<Masked>>();

/** A parameter is hidden if its default is or comes from the environment, or if its value would be as a default. */
export function masked(file: PipelineFile, given: Params, registry: Registry): Promise<Masked> {
  if (known.size >= KEPT) known.clear();
  return known.getOrInsertComputed(JSON.stringify([file, given]), async () => {
    const { file: own, values } = withParams(file, given);
    const [before, after] = await Promise.all([snapshot(file, registry), snapshot(own, registry, { isDraft: true })]);
    const { tree } = before;
    const isHidden = (name: string): boolean => {
      const written = paramsIn(tree)[name];
      if (typeof written !== 'string' || written.includes(MASK)) return true;
      const value = given[name];
      return value !== undefined && (/\$\{\s*env\./.test(written) || paramsIn(after.tree)[name] !== escaped(value));
    };
    const hidden = Object.entries({ ...values, ...given }).filter(([name]) => isHidden(name));
    const secrets = new Map(hidden.map(([, value]) => [String(value), MASK]));
    const [hide, hideOwn] = [redactor(secrets), redactorOf(secretsOf(before))];
    return {
      tree,
      params: Object.fromEntries(Object.entries(given).map(([name, value]) => [name, isHidden(name) ? MASK : value])),
      secrets,
      redact: (text) => hideOwn(hide(text)),
    };
  });
}
