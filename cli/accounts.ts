import type { Client } from '@temporalio/client';
import { Accounts } from '../control/accounts.ts';
import { temporalAddress } from '../control/address.ts';
import { connect } from '../control/client.ts';
import type { Account, Listing } from '../core/account.ts';
import type { Registry } from '../core/connector.ts';
import { messageOf } from '../core/faults.ts';
import { storeLocation } from '../engine/home.ts';
import { readPipelineFile } from '../engine/pipeline/catalog.ts';
import { say } from './output.ts';
import { isFile } from './target.ts';

/** The runs that a FILE or a workflow id stands for. `client` is absent if Temporal cannot be reached. */
export async function accountsOf(
  argument: string,
  limit: number,
  registry: Registry,
): Promise<Listing & { client: Client | undefined }> {
  const file = isFile(argument) ? await readPipelineFile(argument) : undefined;
  const [temporal, store] = await Promise.all([temporalAddress(), registry.storage(storeLocation())]);
  const client = await connect(temporal).catch((error: unknown) => {
    say(`${messageOf(error)} Only the store is asked, which cannot tell an open run from a terminated one.`);
    return undefined;
  });
  const accounts = new Accounts(store, temporal, client);
  return { ...(await (file ? accounts.ofFile(file, limit) : accounts.ofWorkflow(argument, limit))), client };
}

/** As `--json` shows it: the report or the progress, with the rest beside their keys. */
export function flat({ report, progress, ...account }: Account): object {
  return { ...report, ...progress, ...account };
}
