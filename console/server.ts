import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { type Context, Hono } from 'hono';
import * as z from 'zod';
import { asFault, Fault } from '../core/faults.ts';
import { withNumbersAsText } from '../core/json.ts';
import { inPackage } from '../engine/installation.ts';
import { pipelineJsonSchema } from '../engine/pipeline/json-schema.ts';
import type { Changes } from './api.ts';
import { type Edited, edited } from './builder/draft.ts';
import { Sampler } from './builder/sampler.ts';
import { Explorer } from './explore/explorer.ts';
import { guard } from './guard.ts';
import { type Backing, Operator } from './operator.ts';
import { RejectBrowser } from './rejects.ts';

const PAGE = inPackage('dist/console/page');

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
const creation = z.object({ place: z.string().min(1), name: z.string().optional() });
const action = z.enum(['start', 'pause', 'resume', 'cancel', 'replay', 'schedule', 'unschedule']);

/** A browser's JSON has only doubles, so longer numbers go as text. */
function reply(context: Context, value: unknown): Response {
  const text = JSON.stringify(withNumbersAsText(value ?? {}));
  return context.body(text, 200, { 'content-type': 'application/json' });
}

function api(backing: Backing): Hono {
  const { workspace, store } = backing;
  const { registry } = workspace;
  const [operator, sampler, rejects, explorer] = [
    new Operator(backing),
    new Sampler(),
    new RejectBrowser(store),
    new Explorer(registry),
  ];
  const app = new Hono();
  const route = (method: 'get' | 'post', at: string, answer: (context: Context, name: string) => unknown): void => {
    app[method](at, async (context) => reply(context, await answer(context, context.req.param('name') ?? '')));
  };
  const draft = async ({ req }: Context, name: string): Promise<Edited> =>
    edited(await workspace.find(name), registry, changes.parse(await req.json()) as Changes);

  route('get', '/schema', () => pipelineJsonSchema(registry));
  route('get', '/pipelines', () => operator.list());
  route('post', '/pipelines', async ({ req }) => {
    const { place, name } = creation.parse(await req.json());
    return workspace.create(place, name);
  });
  route('get', '/pipelines/:name', (_, name) => operator.overview(name));
  route('post', '/pipelines/:name/actions/:action', ({ req }, name) =>
    operator.act(name, action.parse(req.param('action'))),
  );
  route('post', '/pipelines/:name/draft', async (context, name) => (await draft(context, name)).draft);
  route('post', '/pipelines/:name/sample', async (context, name) => {
    const changed = await draft(context, name);
    if (changed.draft.problem) throw new Fault('pipeline', changed.draft.problem);
    return sampler.sample(changed);
  });
  route('post', '/pipelines/:name/save', async (context, name) => {
    const { file } = await draft(context, name);
    await workspace.save(file, file.text);
    return (await edited(file, registry)).draft;
  });
  route('get', '/pipelines/:name/rejects', async ({ req }, name) => {
    return rejects.page(await workspace.find(name), Number(req.query('group') ?? 0), Number(req.query('page') ?? 0));
  });
  route('post', '/pipelines/:name/explore', async ({ req }, name) =>
    explorer.explore(await workspace.find(name), search.parse(await req.json())),
  );
  return app;
}

/** Serves the console on loopback, and gives its address, token included. */
export async function serveConsole(backing: Backing, port: number): Promise<string> {
  const token = randomBytes(24).toString('base64url');
  const app = new Hono()
    .use(guard(token, port))
    .route('/api', api(backing))
    .get('/', serveStatic({ root: PAGE, path: 'index.html' }))
    .get('/assets/*', serveStatic({ root: PAGE, rewriteRequestPath: (requested) => requested.replace('/assets', '') }))
    .onError((error, context) => {
      const { kind, message } =
        error instanceof z.ZodError ? new Fault('pipeline', z.prettifyError(error)) : asFault(error);
      return context.json({ error: message }, kind === 'pipeline' ? 400 : 502);
    });
  await once(serve({ fetch: app.fetch, hostname: '127.0.0.1', port }), 'listening').catch((error: unknown) => {
    throw asFault(error, `Cannot listen on port ${port}`);
  });
  return `http://127.0.0.1:${port}/?token=${token}`;
}
