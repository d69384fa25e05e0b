import type { Client } from '../../search/client.ts';
import type { Aliases } from '../../search/driver.ts';
import { ReplyError } from '../../search/reply-error.ts';
import { admin, aliases } from './collections.ts';

export function aliasesOf(client: Client): Aliases {
  const probe = (name: string): Promise<unknown> => client.json({ path: `${name}/update`, body: '{}' });
  return {
    list: () => aliases(client),
    set: (name, collections) => admin(client, 'CREATEALIAS', { name, collections }),
    remove: (name) => admin(client, 'DELETEALIAS', { name }),
    // A proxy may serve only the collections that it knows. A Solr that is starting serves none.
    async takesWrites(alias, collection) {
      for (let tries = 0; tries < 2; tries++) {
        try {
          await probe(alias);
          return true;
        } catch (error) {
          if (!(error instanceof ReplyError && error.isAbsence)) throw error;
          await probe(collection);
        }
      }
      return false;
    },
  };
}
