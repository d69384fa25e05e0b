import { pieces, writeWhole } from '../../examples/text-file.ts';
import { cached, type Size } from './cache.ts';

/** Finished bodies for Solr's `/update`, one a line. */
export function requestBodies(
  name: string,
  size: Size,
  perRequest: number,
  documentAt: (index: number) => object,
): Promise<string> {
  const text = (index: number): string => {
    const opens = index % perRequest === 0;
    const closes = (index + 1) % perRequest === 0 || index + 1 === size.count;
    return (opens ? '[' : ',') + JSON.stringify(documentAt(index)) + (closes ? ']\n' : '');
  };
  return cached(`${name}-bodies-of-${perRequest}`, size, (path) => writeWhole(path, pieces('', size.count, text)));
}
