import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { type Context, Hono } from 'hono';
import * as z from 'zod';
import { asFault, Fault } from '../core/faults.ts';
import { withNumbersAsText } from '../core/json.ts';
import { inPackage } from '../engine/installation.ts';
import { builderRoutes } from './builder/routes.ts';
import { createRoutes } from './create/routes.ts';
import { exploreRoutes } from './explore/routes.ts';
import { guard } from './guard.ts';
import type { Route } from './route.ts';
import type { Backing } from './runs/operator.ts';
import { runsRoutes } from './runs/routes.ts';

const PAGE = inPackage('dist/console/page');

/** A browser's JSON has only doubles, so longer numbers go as text. */
function reply(context: Context, value: unknown): Response {
  const text = JSON.stringify(withNumbersAsText(value ?? {}));
  return context.body(text, 200, { 'content-type': 'application/json' });
}

function api(backing: Backing): Hono {
  const app = new Hono();
  const route: Route = (method, at, answer) => {
    app[method](at, async (context) => reply(context, await answer(context.req, context.req.param('name') ?? '')));
  };
  createRoutes(route, backing);
  builderRoutes(route, backing.workspace);
  runsRoutes(route, backing);
  exploreRoutes(route, backing);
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
