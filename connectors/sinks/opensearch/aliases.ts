import { Fault } from '../../../core/faults.ts';
import type { Client } from '../search/client.ts';
import type { Aliases } from '../search/driver.ts';
import { ReplyError } from '../search/reply-error.ts';
import { administer } from './client.ts';
import type { Alias } from './indexes.ts';

/** The aliases of the index that a sink names, and of those that its rebuilds make. */
export class OpenSearchAliases implements Aliases {
  private readonly client: Client;
  private readonly name: string;

  constructor(client: Client, name: string) {
    this.client = client;
    this.name = name;
  }

  async list(): Promise<Map<string, string>> {
    const all = new Map<string, string>();
    for (const [index, aliases] of await this.around(`${this.name},${this.name}_*`)) {
      for (const alias of Object.keys(aliases)) all.set(alias, [all.get(alias) ?? [], index].flat().join(','));
    }
    return all;
  }

  /** The sink's alias keeps its filter and routing, and a run's own routes as that one does. */
  async set(alias: string, index: string): Promise<void> {
    const own = await this.own();
    const properties = alias === this.name ? own : { index_routing: own?.index_routing };
    const removals = (await this.removals(alias)).filter(({ remove }) => remove.index !== index);
    const actions = [...removals, { add: { ...properties, index, alias } }];
    await administer(this.client, 'POST', '_aliases', { actions }).catch((error: unknown) => {
      if (!(error instanceof ReplyError && error.status === 403 && alias !== this.name)) throw error;
      // With no alias to require, a late request could create an index, so a run does not go on without one.
      throw new Fault('permanent', `${error.message} A run writes through aliases that it makes, named penstock_*.`);
    });
  }

  async remove(alias: string): Promise<void> {
    const actions = await this.removals(alias);
    if (actions.length === 0) return;
    await administer(this.client, 'POST', '_aliases', { actions }).catch((error: unknown) => {
      if (!(error instanceof ReplyError && error.isAbsence && error.said)) throw error;
    });
  }

  async takesWrites(): Promise<boolean> {
    return true;
  }

  /** Undefined if the sink names no alias. */
  async own(): Promise<Alias | undefined> {
    return (await this.around(this.name))[0]?.[1][this.name];
  }

  private async removals(alias: string): Promise<{ remove: { index: string; alias: string } }[]> {
    const holders = (await this.around(alias)).filter(([, aliases]) => Object.hasOwn(aliases, alias));
    return holders.map(([index]) => ({ remove: { index, alias } }));
  }

  /** The indexes that these names stand for, each with all its aliases. */
  private async around(names: string): Promise<[string, Record<string, Alias>][]> {
    const request = { path: `${names}/_alias`, query: { ignore_unavailable: true } };
    const found = await this.client.json<Record<string, { aliases: Record<string, Alias> }>>(request);
    return Object.entries(found).map(([index, { aliases }]) => [index, aliases]);
  }
}
