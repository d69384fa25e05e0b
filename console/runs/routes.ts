import type { HonoRequest } from 'hono';
import * as z from 'zod';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import type { Route } from '../route.ts';
import { storedGroups } from './aggregates.ts';
import { MOST_RUNS, RECENT_RUNS, STEERINGS } from './api.ts';
import { Diffs } from './diffs.ts';
import { type Backing, Operator } from './operator.ts';
import { RejectBrowser } from './rejects.ts';
import { Reporter } from './reporter.ts';

const run = z.string().optional();
// An address may have been typed.
const place = z.coerce.number().int().min(0).catch(0);
const overview = z.object({ run, limit: z.coerce.number().int().min(1).max(MOST_RUNS).default(RECENT_RUNS) });
const rejects = z.object({ run, group: z.string().optional(), page: place });
const groups = z.object({ run: z.string(), aggregate: z.string(), start: place });
const started = z.object({ params: z.record(z.string(), z.string()).default({}) });
const steered = z.object({ workflowId: z.string(), run });

const bodyOf = async <T>(request: HonoRequest, schema: z.ZodType<T>): Promise<T> => schema.parse(await request.json());

export function runsRoutes(route: Route, backing: Backing): void {
  const { workspace, store } = backing;
  const reporter = new Reporter(backing);
  const [operator, browser, diffs] = [new Operator(backing, reporter), new RejectBrowser(backing), new Diffs(backing)];
  const act = (action: string, answer: Parameters<Route>[2]): void =>
    route('post', `/pipelines/:name/actions/${action}`, answer);

  route('get', '/pipelines', () => reporter.list());
  route('get', '/pipelines/:name', (request, name) => {
    const { limit, run } = overview.parse(request.query());
    return reporter.overview(name, limit, run);
  });
  route('get', '/pipelines/:name/groups', async (request, name) => {
    const { run, aggregate, start } = groups.parse(request.query());
    return storedGroups(await historyOfPipeline(store, await workspace.find(name)), run, aggregate, start);
  });
  route('get', '/pipelines/:name/rejects', (request, name) => browser.page(name, rejects.parse(request.query())));
  route('get', '/pipelines/:name/diff', (_, name) => diffs.state(name));

  act('start', async (request, name) => operator.start(name, (await bodyOf(request, started)).params));
  act('replay', async (request, name) => operator.replay(name, (await bodyOf(request, z.object({ run }))).run));
  for (const steering of STEERINGS)
    act(steering, async (request, name) => operator.steer(name, steering, await bodyOf(request, steered)));
  act('schedule', (_, name) => operator.schedule(name));
  act('unschedule', (_, name) => operator.unschedule(name));
  act('diff', async (request, name) => diffs.start(name, (await bodyOf(request, started)).params));
  act('cancel-diff', (_, name) => diffs.cancel(name));
}
