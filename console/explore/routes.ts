import * as z from 'zod';
import type { Route } from '../route.ts';
import type { Backing } from '../runs/operator.ts';
import { MOST_FACET_VALUES } from './api.ts';
import { Explorer } from './explorer.ts';

const [latitude, longitude] = [z.number().min(-90).max(90), z.number().min(-180).max(180)];
const value = { value: z.string() };
const box = { box: z.tuple([latitude, longitude, latitude, longitude]) };
const range = { from: z.number().optional(), to: z.number().optional() };
const except = z.array(z.union([z.strictObject(value), z.strictObject(box), z.strictObject(range)]));
const named = z.strictObject({ field: z.string(), label: z.string() });
const filter = z.union(
  [
    named.extend(value),
    named.extend(box),
    named.extend(range),
    named.extend({ except: except.max(MOST_FACET_VALUES) }),
    named.extend({ missing: z.literal(true) }),
  ],
  'The address has a filter that Explore did not make.',
);
const search = z.object({
  sink: z.string().optional(),
  q: z.string().max(1000),
  byMeaning: z.boolean().optional(),
  start: z.int().min(0),
  filters: z.array(filter).max(100),
  more: z.record(z.string(), z.int().min(1).max(MOST_FACET_VALUES)).optional(),
});

export function exploreRoutes(route: Route, { workspace, store }: Backing): void {
  const explorer = new Explorer(workspace.registry, store);
  route('post', '/pipelines/:name/explore', async (request, name) =>
    explorer.explore(await workspace.find(name), search.parse(await request.json())),
  );
}
