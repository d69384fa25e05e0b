import { buffer } from 'node:stream/consumers';
import { type Client, unlessRefused } from '../../search/client.ts';
import { ReplyError } from '../../search/reply-error.ts';

interface Listing {
  files: Record<string, { directory?: boolean }>;
}

/** Solr deletes a configset with this ending together with its last collection. */
export const OWN_CONFIG = '.AUTOCREATED';

const BINARY = 'application/octet-stream';

const isTaken = (error: unknown): boolean => error instanceof ReplyError && /already exists/i.test(error.said);

/** Copies `_default` with another text for one of its files. False if Solr does not let this user. */
export async function deriveConfigset(client: Client, name: string, filePath: string, body: string): Promise<boolean> {
  const path = 'admin/configs';
  try {
    await client
      .json({ path, query: { action: 'CREATE', name, baseConfigSet: '_default' } })
      .catch((error: unknown) => {
        if (!isTaken(error)) throw error;
      });
    await client.json({ path, query: { action: 'UPLOAD', name, filePath, overwrite: true }, body, type: BINARY });
    return true;
  } catch (error) {
    unlessRefused(error);
    await deleteConfigset(client, name);
    return false;
  }
}

/** Solr keeps one that a collection uses. */
export async function deleteConfigset(client: Client, name: string): Promise<void> {
  await client.json({ path: 'admin/configs', query: { action: 'DELETE', name } }).catch(unlessRefused);
}

/** Copies `base`, the configset of `collection`, unless an earlier attempt has. */
export async function copyConfigset(client: Client, collection: string, base: string, name: string): Promise<void> {
  try {
    await client.json({ path: 'admin/configs', query: { action: 'CREATE', name, baseConfigSet: base } });
  } catch (error) {
    if (!(error instanceof ReplyError)) throw error;
    if (isTaken(error)) return;
    // Solr 9 lets only a user who has logged in copy a configset that it trusts, but anyone may upload one.
    if (error.status !== 401 || !/trusted/i.test(error.said)) throw error;
    const body = await zipConfigset(client, collection);
    const query = { action: 'UPLOAD', name, overwrite: true };
    await client.json({ path: 'admin/configs', query, body, type: BINARY });
  }
}

async function zipConfigset(client: Client, collection: string): Promise<Buffer> {
  const zip = new (await import('yazl')).default.ZipFile();
  const path = `${collection}/admin/file`;
  async function add(folder: string): Promise<void> {
    const { files } = await client.json<Listing>({ path, query: { file: folder || undefined } });
    for (const [name, { directory }] of Object.entries(files)) {
      const file = folder ? `${folder}/${name}` : name;
      if (directory) await add(file);
      else zip.addBuffer(await client.bytes({ path, query: { file, wt: 'raw' } }), file);
    }
  }
  await add('');
  zip.end();
  return buffer(zip.outputStream);
}
