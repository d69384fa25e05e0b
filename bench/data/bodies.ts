import { pieces, writeWhole } from '../../examples/text-file.ts';
import { cached, type Size } from './cache.ts';

export type Engine = 'solr' | 'opensearch';

/** Finished bodies for Solr's `/update` or OpenSearch's `_bulk`, each followed by an empty line. */
export function requestBodies(
  name: string,
  size: Size,
  perRequest: number,
  documentAt: (index: number) => object,
  engine: Engine = 'solr',
): Promise<string> {
  const text = (index: number): string => {
    const opens = index % perRequest === 0;
    const closes = (index + 1) % perRequest === 0 || index + 1 === size.count;
    const document = documentAt(index) as { id: string };
    const json = JSON.stringify(document);
    if (engine === 'solr') return (opens ? '[' : ',') + json + (closes ? ']\n\n' : '');
    return `${JSON.stringify({ index: { _id: document.id } })}\n${json}\n${closes ? '\n' : ''}`;
  };
  const file = `${name}-${engine}-bodies-of-${perRequest}`;
  return cached(file, size, (path) => writeWhole(path, pieces('', size.count, text)));
}
