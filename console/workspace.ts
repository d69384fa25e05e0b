import { randomUUID } from 'node:crypto';
import { realpath, rename, stat, writeFile } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type { Registry } from '../core/connector.ts';
import { Fault } from '../core/faults.ts';
import { findPipeline, listPipelines, type PipelineFile } from '../engine/pipeline/catalog.ts';
import { NAME } from '../engine/pipeline/schema.ts';

/** The folder that the console serves. It writes nothing but pipeline files, and none outside it. */
export class Workspace {
  readonly root: string;
  readonly registry: Registry;

  constructor(root: string, registry: Registry) {
    this.root = root;
    this.registry = registry;
  }

  list(): ReturnType<typeof listPipelines> {
    return listPipelines({ root: this.root });
  }

  find(name: string): Promise<PipelineFile> {
    return findPipeline({ root: this.root }, name);
  }

  /** Throws unless a pipeline could be given this name. */
  async assertFree(name: string): Promise<void> {
    if (!NAME.test(name)) throw new Fault('pipeline', 'A name is letters, digits, "_", "-" and ".", up to 100.');
    if ((await this.list()).some(({ pipeline }) => pipeline === name))
      throw new Fault('pipeline', `There is a pipeline named ${name} already. Choose another name.`);
  }

  async save(file: PipelineFile, text: string): Promise<void> {
    const path = await realpath(join(this.root, file.name));
    if (!path.startsWith((await realpath(this.root)) + sep)) {
      throw new Fault('pipeline', `${file.name} is a link to a file outside the console's folder, so it is not saved.`);
    }
    const unfinished = join(path, '..', `.${randomUUID()}`);
    await writeFile(unfinished, text, { mode: (await stat(path)).mode });
    await rename(unfinished, path);
  }
}
