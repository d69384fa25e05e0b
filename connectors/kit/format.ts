import type { BlobFormat } from '../../core/blob.ts';
import type { FormatConnector } from '../../core/connector.ts';
import type { Format } from '../../core/format.ts';
import type { Fields } from '../../core/records.ts';
import { lineFormat } from '../formats/lines/index.ts';
import { checkedRecord } from '../steps/script-results.ts';
import { type Described, described } from './definition.ts';

export interface FormatDefinition<Settings> extends Described<Settings> {
  /** Files that are named so are read in this format with no setting. In lower case, with no dot. */
  extensions?: readonly string[];
  /**
   * The record of a line that is not blank, or nothing for one that holds none. A throw makes it a reject. It must
   * give the same for the same text, since a line may be read more than once, and on any worker.
   */
  line(text: string, settings: Settings): Fields | null | undefined;
}

/** A format with a record on each line; or, given `create`, any format. */
export function defineFormat<Settings>(
  definition: FormatDefinition<Settings> | FormatConnector<Settings, Format | BlobFormat>,
): FormatConnector<Settings, Format | BlobFormat> {
  if ('create' in definition) return definition;
  return {
    ...(described(definition, 'defineFormat', 'line') as Pick<FormatConnector<Settings>, 'summary' | 'schema'>),
    extensions: definition.extensions ?? [],
    contentTypes: /(?!)/,
    create: (settings) =>
      lineFormat((text) => {
        const record = definition.line(text, settings) ?? undefined;
        return record && checkedRecord(record, 'the format');
      }),
  };
}
