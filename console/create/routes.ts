import * as z from 'zod';
import type { Route } from '../route.ts';
import type { Backing } from '../runs/operator.ts';

const creation = z.object({ place: z.string().min(1), name: z.string().optional() });

export function createRoutes(route: Route, { workspace }: Backing): void {
  route('post', '/pipelines', async (request) => {
    const { place, name } = creation.parse(await request.json());
    return workspace.create(place, name);
  });
}
