import { basename } from 'node:path';
import { type Batch, rowKey } from '../../core/records.ts';
import type { Source, SourceFile } from '../../core/source.ts';
import type { Storage } from '../../core/storage.ts';
import { bareUrl } from '../../core/url.ts';
import { suggest } from '../nearest.ts';
import { assetsOnDisk } from '../pipeline/assets.ts';
import type { Asset, Definition } from '../pipeline/definition.ts';
import { Pipeline } from '../pipeline/pipeline.ts';
import { isRemote } from '../pipeline/remote-tables.ts';
import { chosen } from '../pipeline/schema.ts';
import { type Path, valueAt } from '../pipeline/yaml-file.ts';
import type { TestData } from './data.ts';
import type { TestSettings } from './schema.ts';

/** The pipeline with the test's data in place of its source and its tables. Its sinks are made, and never opened. */
export async function openOffline(
  definition: Definition,
  test: TestSettings,
  { at, data, disk }: { at: Path; data: TestData; disk: Storage },
): Promise<{ pipeline: Pipeline; input: AsyncIterable<Batch> }> {
  const { registry, settings } = definition;
  const { kind, connector, settings: own } = chosen(settings.source, registry.sources);
  const key = connector.key?.(own);
  const { entries } = (own ?? {}) as Pick<Source, 'entries'>;
  const source = { kind: 'splits', entries, ...(key && { key }) } as Source;
  const tables = await standInTables(definition, test, at, data);
  const onDisk = assetsOnDisk(definition);
  const sources = { ...registry.sources, [kind]: { ...connector, create: () => source } };
  const pipeline = await Pipeline.open(
    { ...definition, registry: { ...registry, sources } },
    {
      places: { disk, store: disk },
      assets: { ...onDisk, table: async (asset) => tables.get(asset) ?? onDisk.table(asset) },
      startedAt: new Date(test.startedAt ?? Date.now()).toISOString(),
    },
  );
  const { need } = await pipeline.flow();
  const batches = data.input(pipeline, need, test.input, [...at, 'input'], test.fileName);
  return { pipeline, input: key ? keyed(batches, key) : batches };
}

async function* keyed(batches: AsyncIterable<Batch>, key: string[]): AsyncIterable<Batch> {
  for await (const batch of batches) {
    const rows = [...batch.rows].map((row) => {
      const cells = key.map((field) => row.record && row.origin.original(row)[field]);
      return cells.some((cell) => cell === undefined || cell === null)
        ? row
        : { ...row, key: rowKey(cells.map(String)) };
    });
    yield { ...batch, rows };
  }
}

async function standInTables(
  { assets, file }: Definition,
  test: TestSettings,
  at: Path,
  data: TestData,
): Promise<Map<Asset, SourceFile[]>> {
  const tables = assets.filter(({ kind }) => kind === 'table');
  const namesOf = (table: Asset): string[] => {
    const written = valueAt(file.value, table.at) as string;
    return [written, table.path, ...[written, table.path].map((path) => basename(bareUrl(path)))];
  };
  const shortName = (table: Asset): string => namesOf(table)[2] as string;
  for (const name of Object.keys(test.tables).filter((one) => !tables.flatMap(namesOf).includes(one)))
    throw file.fault([...at, 'tables', name], `no lookup has this table.${suggest(name, tables.map(shortName))}`);
  const found = new Map<Asset, SourceFile[]>();
  for (const table of tables) {
    const name = namesOf(table).find((one) => Object.hasOwn(test.tables, one));
    if (name !== undefined) found.set(table, [await data.asFile(test.tables[name] ?? [], [...at, 'tables', name])]);
    else if (isRemote(table) || table.path.includes('${')) {
      const advice = `tables: { ${JSON.stringify(shortName(table))}: [{ … }] }`;
      throw file.fault(
        at,
        `a test cannot reach the table of ${file.stageName(table.at.slice(0, -1))}. Give its rows:\n  ${advice}`,
      );
    }
  }
  return found;
}
