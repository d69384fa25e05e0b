import { Fault } from '../../core/faults.ts';
import { suggest } from '../../engine/nearest.ts';
import { services } from '../../services/index.ts';
import { startLocal } from '../local.ts';
import { answer, type Options } from '../output.ts';

export default async function up(named: string[], options: Options): Promise<void> {
  const known = Object.keys(services);
  const unknown = named.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new Fault('pipeline', `There is no local service "${unknown}".${suggest(unknown, known)}`);
  const addresses = await startLocal(['temporal', 'solr', ...named]);
  await answer(options, addresses, () =>
    Object.entries(addresses).map(([name, address]) => `${name.padEnd(11)} ${address}`),
  );
}
