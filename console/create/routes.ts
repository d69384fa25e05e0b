import * as z from 'zod';
import type { Route } from '../route.ts';
import type { Backing } from '../runs/operator.ts';
import { LABELS } from './api.ts';
import { create } from './create.ts';
import { rename } from './rename.ts';

const boxes = Object.fromEntries(
  ['name', 'kind', ...Object.keys(LABELS)].map((field) => [field, z.string().optional()]),
);
const creation = z.object({ ...boxes, place: z.string() });
const renaming = z.object({ to: z.string().trim() });

export function createRoutes(route: Route, backing: Backing): void {
  // The page cancels by dropping its request.
  route('post', '/pipelines', async (request) =>
    create(backing.workspace, creation.parse(await request.json()), request.raw.signal),
  );
  route('post', '/pipelines/:name/rename', async (request, name) => {
    const { to } = renaming.parse(await request.json());
    await rename(backing, name, to);
    return { name: to };
  });
}
