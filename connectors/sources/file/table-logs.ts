import { asFault } from '../../../core/faults.ts';
import { isParquet } from '../../../core/lake-tables.ts';
import type { SourceFile } from '../../../core/source.ts';
import type { Tree } from './tree.ts';

const LOGS = ['_delta_log/*.json', 'metadata/*.metadata.json'];

/**
 * A log of each Delta Lake or Iceberg table that holds some of these files. A glob for Parquet files passes those by,
 * and it is by its log that such a table is refused.
 */
export async function tableLogs(tree: Tree, base: string, files: SourceFile[]): Promise<SourceFile[]> {
  const folders = new Set<string>();
  for (const { name } of files.filter((file) => isParquet(file.name))) {
    // A table's root lies above its partitions.
    const parts = name.split('/').slice(0, -1);
    for (let depth = 0; depth <= parts.length && !parts[depth - 1]?.includes('='); depth++) {
      folders.add(
        parts
          .slice(0, depth)
          .map((part) => `${part}/`)
          .join(''),
      );
    }
  }
  // The path may also start inside a table: at a partition, or at Iceberg's folder of data.
  const inside = /(\/data)?(\/[^/]*=[^/]*)*\/?$/.exec(base)?.[0].match(/[^/]+/g) ?? [];
  if (folders.size > 0 && inside.length > 0) folders.add('../'.repeat(inside.length));
  const logs: SourceFile[] = [];
  for (const folder of folders) {
    for (const pattern of LOGS) {
      const found = await tree.walk(tree.resolve(base, folder || '.'), pattern, () => false).catch(unlessRefused);
      const log = found.find(({ problem }) => !problem);
      if (log) logs.push({ ...log, name: folder + log.name });
    }
  }
  return logs;
}

/** A user may be allowed to list the files and nothing around them. */
function unlessRefused(error: unknown): SourceFile[] {
  if (asFault(error).kind === 'transient') throw error;
  return [];
}
