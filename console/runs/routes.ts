import * as z from 'zod';
import type { Route } from '../route.ts';
import { type Backing, Operator } from './operator.ts';
import { RejectBrowser } from './rejects.ts';

const action = z.enum(['start', 'pause', 'resume', 'cancel', 'replay', 'schedule', 'unschedule']);

export function runsRoutes(route: Route, backing: Backing): void {
  const [operator, rejects] = [new Operator(backing), new RejectBrowser(backing.store)];
  route('get', '/pipelines', () => operator.list());
  route('get', '/pipelines/:name', (_, name) => operator.overview(name));
  route('post', '/pipelines/:name/actions/:action', (request, name) =>
    operator.act(name, action.parse(request.param('action'))),
  );
  route('get', '/pipelines/:name/rejects', async (request, name) =>
    rejects.page(
      await backing.workspace.find(name),
      Number(request.query('group') ?? 0),
      Number(request.query('page') ?? 0),
    ),
  );
}
