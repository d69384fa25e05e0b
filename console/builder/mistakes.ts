import { pathText } from '../../engine/pipeline/yaml-file.ts';
import type { Path, Tree } from '../tree.ts';
import type { Mistake } from './api.ts';

function* pathsIn(tree: Tree, path: Path = []): Iterable<Path> {
  yield path;
  if (typeof tree !== 'object') return;
  for (const [key, inner] of Array.isArray(tree) ? tree.entries() : Object.entries(tree))
    yield* pathsIn(inner, [...path, key]);
}

const sentence = (text: string): string => text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase());

/** Finds the setting that each line of a pipeline's fault is about: such a line opens with a place and a path. */
export function mistakesOf(problem: string | undefined, name: string, tree: Tree): Mistake[] {
  const paths = new Map([...pathsIn(tree)].map((path) => [pathText(path) || 'the pipeline', path]));
  const longestFirst = [...paths.keys()].sort((a, b) => b.length - a.length);
  const place = String.raw`${RegExp.escape(name)}:\d+:\d+: `;
  return (problem?.split(new RegExp(`\n(?=${place})`)) ?? []).map((line) => {
    const text = line.replace(new RegExp(`^${place}`), '');
    if (text === line) return { path: [], text };
    const [, key, within] = /^unknown key "(.*?)" in (.*)/s.exec(text) ?? [];
    const where = longestFirst.find(
      (one) => (within ?? text).startsWith(one) && /^[.: ]/.test((within ?? text).slice(one.length)),
    );
    const [path, rest] = [paths.get(where ?? '') ?? [], (within ?? text).slice(where?.length)];
    if (key !== undefined) return { path: [...path, key], text: `There is no setting "${key}"${rest}` };
    const missing = /^\.?(\w+) is missing\.$/.exec(rest)?.[1];
    if (missing) return { path: [...path, missing], text: 'It needs a value.' };
    if (where === undefined || rest.startsWith('.')) return { path, text };
    return { path, text: rest.startsWith(': ') ? sentence(rest.slice(2)) : `It${rest}` };
  });
}
