// Which routes each delivered record has reached. Where routes overlap, their own counts cannot tell how many records
// are in none of those that a run has published.
import type { Flow } from '../pipeline/flow.ts';

/** How many delivered records have reached just these routes. */
export type Reached = [routes: string[], count: number][];

/** Without a condition or steps, each route has every record. */
export const mayOverlap = ({ routes }: Pick<Flow, 'routes'>): boolean =>
  routes.length > 1 && routes.some(({ when, otherwise, steps }) => when || otherwise || steps.length > 0);

/** A set of routes, by their indexes. It leads to each set that has one more. */
export class RouteSet {
  count = 0;
  private readonly members: number[];
  private readonly larger: (RouteSet | undefined)[] = [];

  constructor(members: number[] = []) {
    this.members = members;
  }

  /** The empty set, from which those of `reached` are found with their counts. */
  static of({ routes }: Flow, reached: Reached = []): RouteSet {
    const empty = new RouteSet();
    for (const [names, count] of reached)
      names.reduce((set, name) => set.with(routes.findIndex((route) => route.name === name)), empty).count = count;
    return empty;
  }

  with(route: number): RouteSet {
    return this.larger[route] ?? this.grow(route);
  }

  reached(flow: Flow): Reached {
    const names = this.members.map((at) => flow.routes[at]?.name as string);
    const own: Reached = this.count > 0 ? [[names, this.count]] : [];
    return own.concat(this.larger.flatMap((set) => (set && set !== this ? set.reached(flow) : [])));
  }

  private grow(route: number): RouteSet {
    this.larger[route] = this.members.includes(route) ? this : new RouteSet([...this.members, route]);
    return this.larger[route];
  }
}

/** One record's place in those counts. The count of the empty set is never above zero. */
export class Reach {
  /** An item refers to it. Otherwise it serves the next record too. */
  isKept = false;
  set: RouteSet | undefined;

  constructor(empty: RouteSet) {
    this.set = empty;
  }

  add(route: number): void {
    if (this.set === undefined) return;
    this.set.count--;
    this.set = this.set.with(route);
    this.set.count++;
  }

  /** It is a reject, whichever routes it reaches. */
  end(): void {
    if (this.set) this.set.count--;
    this.set = undefined;
  }
}
