import type { HonoRequest } from 'hono';
import * as z from 'zod';
import { Fault } from '../../core/faults.ts';
import { pipelineJsonSchema } from '../../engine/pipeline/json-schema.ts';
import type { Route } from '../route.ts';
import type { Workspace } from '../workspace.ts';
import type { Changes } from './api.ts';
import { type Edited, edited } from './draft.ts';
import { Sampler } from './sampler.ts';

const path = z.array(z.union([z.string(), z.int().min(0)])).min(1);
const changes = z.object({
  base: z.string().optional(),
  edits: z.array(
    z.union([
      z.strictObject({ path, rename: z.string() }),
      z.strictObject({ path, move: z.int() }),
      z.strictObject({ path, value: z.json().optional() }),
    ]),
  ),
});

export function builderRoutes(route: Route, workspace: Workspace): void {
  const { registry } = workspace;
  const sampler = new Sampler();
  const draft = async (request: HonoRequest, name: string): Promise<Edited> =>
    edited(await workspace.find(name), registry, changes.parse(await request.json()) as Changes);
  route('get', '/schema', () => pipelineJsonSchema(registry));
  route('post', '/pipelines/:name/draft', async (request, name) => (await draft(request, name)).draft);
  route('post', '/pipelines/:name/sample', async (request, name) => {
    const changed = await draft(request, name);
    if (changed.draft.problem) throw new Fault('pipeline', changed.draft.problem);
    return sampler.sample(changed);
  });
  route('post', '/pipelines/:name/save', async (request, name) => {
    const { file } = await draft(request, name);
    await workspace.save(file, file.text);
    return (await edited(file, registry)).draft;
  });
}
