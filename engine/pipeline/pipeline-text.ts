import { readFileSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, normalize, resolve } from 'node:path';
import { codeOf, type Fault, messageOf } from '../../core/faults.ts';
import { LIMITS } from '../../core/limits.ts';
import { type Fields, isFields } from '../../core/records.ts';
import { schemeOf } from '../../core/url.ts';
import { type Path, pathText, valueAt, YamlFile } from './yaml-file.ts';

/** Where something is written. */
interface Place {
  file: YamlFile;
  at: Path;
  /** The file's path from the pipeline's folder. The pipeline's own has none. */
  path?: string;
  /** The step that includes the file. */
  by?: Place;
}

interface Surroundings {
  directory: string;
  fill(text: string): string;
  /** The texts that a run began with, in the order in which they were read. */
  pinned: string[] | undefined;
}

/** A path that is written in a file in `folder`, as the pipeline's own file would give it. */
export function fromFolder(folder: string, path: string): string {
  return folder === '.' || isAbsolute(path) || schemeOf(path) ? path : join(folder, path);
}

/** A pipeline file with the included steps in place of each `include`. Paths are into that, and messages name the files. */
export class PipelineText {
  readonly name: string;
  readonly value: unknown;
  /** The included files' texts, in the order in which they were read. */
  readonly included: string[] = [];
  /** For each top-level step as it is written: how many steps there are up to its end. */
  readonly stepEnds: number[] = [];
  private readonly own: YamlFile;
  private readonly surroundings: Surroundings;
  private readonly names: string[];
  /** By the path of each step. */
  private readonly places = new Map<string, Place>();

  constructor(own: YamlFile, surroundings: Surroundings) {
    this.name = own.name;
    this.own = own;
    this.surroundings = surroundings;
    this.names = [own.name];
    const { sinks, ...rest } = this.withSteps([]) as Fields;
    const each = isFields(sinks) && Object.keys(sinks).map((name) => [name, this.withSteps(['sinks', name])]);
    this.value = { ...(own.value as Fields), ...rest, ...(each && { sinks: Object.fromEntries(each) }) };
  }

  fault(path: Path, message: string): Fault {
    const { file, at } = this.locate(path);
    return file.fault(at, message);
  }

  /** Whether a message opens with a place in one of the files. */
  isPlaced(message: string): boolean {
    return this.names.some((name) => message.startsWith(`${name}:`));
  }

  /** Where the relative paths of the setting at a path start, from the pipeline's folder. */
  folderOf(path: Path): string {
    return dirname(this.locate(path).path ?? '.');
  }

  /** What rejects and notices call a step: `steps[2].map`, or `steps[0].include(clean.yaml:12:3).map`. */
  stageName(path: Path): string {
    const step = this.places.get(stepKey(path));
    if (!step) return pathText(path);
    const nameOf = ({ file, at, path: own, by }: Place): string =>
      by ? `${nameOf(by)}.include(${own}${file.placeOf(at).slice(file.name.length)})` : pathText(at);
    return pathText([nameOf(step), ...path.slice(stepDepth(path))]);
  }

  locate(path: Path): Place {
    const step = this.places.get(stepKey(path));
    return step ? { ...step, at: [...step.at, ...path.slice(stepDepth(path))] } : { file: this.own, at: path };
  }

  private withSteps(at: Path): unknown {
    const holder = valueAt(this.own.value, at);
    if (!isFields(holder) || !Array.isArray(holder.steps)) return holder ?? {};
    const list = [...at, 'steps'];
    const found: Place[] = [];
    for (const index of holder.steps.keys()) {
      for (const place of this.stepsAt({ file: this.own, at: [...list, index] })) found.push(place);
      if (at.length === 0) this.stepEnds.push(found.length);
    }
    for (const [index, place] of found.entries()) this.places.set(stepKey([...list, index]), place);
    return { ...holder, steps: found.map(({ file, at: own }) => valueAt(file.value, own)) };
  }

  /** An `include` that is wrongly written stays, for the schema to tell of. */
  private *stepsAt(step: Place): Iterable<Place> {
    const { include, ...others } = Object(valueAt(step.file.value, step.at));
    if (typeof include !== 'string' || include === '' || Object.keys(others).length > 0) return yield step;
    const { path, text } = this.read(step, include);
    const file = new YamlFile(fromFolder(dirname(this.name), path), text);
    this.names.push(file.name);
    const list = isFields(file.value) && Object.keys(file.value).join() === 'steps' ? ['steps'] : [];
    const steps = valueAt(file.value, list) || [];
    if (!Array.isArray(steps))
      throw step.file.fault([...step.at, 'include'], `${path} must hold a list of steps, alone or under "steps".`);
    for (const index of steps.keys()) yield* this.stepsAt({ file, at: [...list, index], path, by: step });
  }

  private read(step: Place, written: string): { path: string; text: string } {
    const { directory, fill, pinned } = this.surroundings;
    try {
      const filled = fill(written);
      if (schemeOf(filled)) throw new Error('must be the path of a file on the worker, and is a URL');
      const path = normalize(fromFolder(dirname(step.path ?? '.'), filled));
      const chain = [path];
      for (let above: Place | undefined = step; above?.path; above = above.by) chain.unshift(above.path);
      if (chain.slice(0, -1).some((one) => resolve(directory, one) === resolve(directory, path)))
        throw new Error(`the files include each other in a loop: ${chain.join(', ')}.`);
      if (this.included.length === LIMITS.includes)
        throw new Error(`a pipeline can include files ${LIMITS.includes} times at most.`);
      const text = pinned?.[this.included.length] ?? readSteps(resolve(directory, path));
      this.included.push(text);
      return { path, text };
    } catch (error) {
      const why = codeOf(error) === 'ENOENT' && `there is no file ${(error as NodeJS.ErrnoException).path}.`;
      throw step.file.fault([...step.at, 'include'], why || messageOf(error));
    }
  }
}

const stepDepth = (path: Path): number => (path[0] === 'sinks' ? 4 : 2);
const stepKey = (path: Path): string => JSON.stringify(path.slice(0, stepDepth(path)));

function readSteps(path: string): string {
  const found = statSync(path);
  if (!found.isFile()) throw new Error(`${path} is no file.`);
  if (found.size > LIMITS.pipelineBytes) throw new Error(`${path} is too large for a file of steps. Is it the data?`);
  return readFileSync(path, 'utf8');
}
