import * as z from 'zod';
import type { Route } from '../route.ts';
import type { Workspace } from '../workspace.ts';
import { Explorer } from './explorer.ts';

const filter = { field: z.string(), label: z.string() };
const search = z.object({
  sink: z.string().optional(),
  q: z.string().max(1000),
  start: z.int().min(0),
  filters: z.array(
    z.union([
      z.object({ ...filter, value: z.string() }),
      z.object({ ...filter, box: z.tuple([z.number(), z.number(), z.number(), z.number()]) }),
      z.object({ ...filter, from: z.number().optional(), to: z.number().optional() }),
    ]),
  ),
});

export function exploreRoutes(route: Route, workspace: Workspace): void {
  const explorer = new Explorer(workspace.registry);
  route('post', '/pipelines/:name/explore', async (request, name) =>
    explorer.explore(await workspace.find(name), search.parse(await request.json())),
  );
}
