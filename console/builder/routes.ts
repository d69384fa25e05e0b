import * as z from 'zod';
import type { Route } from '../route.ts';
import type { Tree } from '../tree.ts';
import type { Workspace } from '../workspace.ts';
import { edited } from './draft.ts';
import { Sampler } from './sampler.ts';
import { save } from './save.ts';
import { generalSchema } from './snapshot.ts';

const path = z.array(z.union([z.string(), z.int().min(0)])).min(1);
const tree: z.ZodType<Tree> = z.lazy(() => z.union([z.string(), z.array(tree), z.record(z.string(), tree)]));
const changes = z.object({
  base: z.string().optional(),
  edits: z.array(
    z.union([
      z.strictObject({ path, rename: z.string() }),
      z.strictObject({ path, move: z.int() }),
      z.strictObject({ path, from: z.string(), to: z.string(), key: z.string(), value: tree.optional() }),
      z.strictObject({ path, value: tree.optional() }),
    ]),
  ),
});
const sampling = changes.extend({ reading: z.string().optional() });
const saving = changes.extend({
  resolution: z.object({ disk: z.string(), winner: z.enum(['edits', 'disk']) }).optional(),
  anyway: z.boolean().optional(),
});

export function builderRoutes(route: Route, workspace: Workspace): void {
  const { registry } = workspace;
  const sampler = new Sampler();
  route('get', '/schema', () => generalSchema(registry));
  route('post', '/pipelines/:name/draft', async (request, name) => {
    return (await edited(await workspace.find(name), registry, changes.parse(await request.json()))).draft;
  });
  route('post', '/pipelines/:name/sample', async (request, name) => {
    const asked = sampling.parse(await request.json());
    return sampler.sample(await edited(await workspace.find(name), registry, asked), asked.reading);
  });
  route('post', '/pipelines/:name/save', async (request, name) => {
    const asked = saving.parse(await request.json());
    // Each save reads the file that the one before wrote.
    return navigator.locks.request('save', () => save(workspace, name, asked));
  });
}
