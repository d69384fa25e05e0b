import type { Run } from '../../../core/run.ts';
import type { Client } from '../search/client.ts';
import type { Generation, Generations } from '../search/driver.ts';
import { generationOf } from '../search/rebuild.ts';
import { administer } from './client.ts';
import { findIndex, loadIndex } from './indexes.ts';
import type { Mappings } from './schema/mapping.ts';

export class OpenSearchGenerations implements Generations {
  private readonly client: Client;
  private readonly alias: string;

  constructor(client: Client, alias: string) {
    this.client = client;
    this.alias = alias;
  }

  /** An index's name has no capitals. */
  nameFor(run: Run): string {
    return generationOf(this.alias, run).toLowerCase();
  }

  async list(): Promise<Generation[]> {
    const request = { path: `${this.alias}_*/_mapping`, query: { filter_path: '*.mappings._meta.penstock' } };
    const found = await this.client.json<Record<string, { mappings: Mappings }>>(request);
    const all: Generation[] = [];
    for (const [name, { mappings }] of Object.entries(found)) {
      const { alias, pipeline = '', tag, previous, index } = mappings._meta?.penstock ?? {};
      // A copy that someone made of a generation is theirs.
      if (alias === undefined || index !== name) continue;
      all.push({ name, alias, pipeline, tag, previous: previous && (await findIndex(this.client, previous))?.name });
    }
    return all;
  }

  async succeed(generation: string, previous: string): Promise<void> {
    const { _meta } = (await loadIndex(this.client, generation)).mappings;
    const body = { _meta: { ..._meta, penstock: { ..._meta?.penstock, previous } } };
    await administer(this.client, 'PUT', `${generation}/_mapping`, body);
  }

  async drop(generation: string): Promise<void> {
    await administer(this.client, 'DELETE', `${generation}?ignore_unavailable=true`);
  }
}
