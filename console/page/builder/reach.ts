import type { Tree } from '../../tree.ts';
import { branch, items, textOf } from '../wording.ts';

const LOCAL_STEPS = ['map', 'set', 'rename', 'drop', 'filter', 'validate', 'explode', 'script'];

/**
 * The settings by which sampling a pipeline reaches a server, with the parameters in them. While one is half typed, it
 * must not be used: a secret would go to whatever host it names.
 */
export function reachOf(tree: Tree): string[] {
  const { source, steps, sinks, params, properties } = branch(tree);
  function filled(value: unknown, depth = 0): string {
    const param = (whole: string, name: string): string =>
      depth < 5 && Object.hasOwn(branch(params), name.trim()) ? filled(branch(params)[name.trim()], depth + 1) : whole;
    return textOf(value).replace(/\$\{([^}]+)\}/g, param);
  }
  const isLocal = (place: Tree | undefined): boolean => !/:\/|\$\{/.test(filled(place));
  const allSteps = [steps, ...Object.values(branch(sinks)).map((sink) => branch(sink).steps)].flatMap(items);
  const reaching = allSteps.flatMap((step): unknown[] => {
    const { lookup, include } = branch(step);
    const { table, headers, ssh } = branch(lookup);
    if (lookup !== undefined) return isLocal(table) ? [] : [{ table, headers, ssh }];
    if (include !== undefined) return [{ include, params }];
    return Object.keys(branch(step)).every((kind) => LOCAL_STEPS.includes(kind)) ? [] : [step];
  });
  const { file } = branch(source);
  if (file === undefined || !isLocal(branch(file).path)) reaching.push(source);
  return reaching.map((settings) => filled({ settings, properties }));
}
