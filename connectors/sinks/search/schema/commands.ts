// A record that is meant as a command would be flattened into a stub, and replace the whole document of its id.
import { type Fields, isFields } from '../../../../core/records.ts';

const OPERATIONS = new Set(['set', 'add', 'add-distinct', 'remove', 'removeregex', 'inc']);
const REQUESTS = new Set(['add', 'delete', 'commit', 'optimize', 'rollback']);
const UNSET = /^\s*(false|0)?\s*$/i;
const MOST_SHOWN = 60;

function refusal(what: string, otherwise = ''): Error {
  return new Error(
    `${what}, and a record always replaces its whole document. To change some fields use the sink's mode: update, and to remove a document its delete.${otherwise}`,
  );
}

/** Throws if a field of a record is an atomic update, in JSON or in XML. Deeper down, Solr too takes these for data. */
export function refuseUpdate(name: string, value: unknown): void {
  const operation = Array.isArray(value) ? xmlOperation(value.find(xmlOperation)) : operationOf(value);
  if (operation === undefined) return;
  throw refusal(
    `The field ${name.slice(0, MOST_SHOWN)} is spelt as Solr's atomic update "${operation}"`,
    ' If it is data, give it another key in a step.',
  );
}

function operationOf(value: unknown): string | undefined {
  if (!isFields(value)) return undefined;
  let first: string | undefined;
  for (const key in value) {
    if (!OPERATIONS.has(key)) return xmlOperation(value);
    first ??= key;
  }
  return first;
}

function xmlOperation(element: unknown): string | undefined {
  const operation = typeof element === 'object' && (element as Fields | null)?.['@update'];
  return typeof operation === 'string' && OPERATIONS.has(operation) ? operation : undefined;
}

/** What checks the values of a record's field of this name, if the name may be a command. It throws for one. */
export function commandCheck(name: string): ((value: unknown, record: Fields) => void) | undefined {
  const refuse = (whose: string, advice?: string): never => {
    throw refusal(`The field ${name} is a command of ${whose}`, advice);
  };
  if (/^\$deleteDocBy(Id|Query)$/i.test(name)) return () => refuse('the DataImportHandler');
  if (/^\$skip(Doc|Row)$/i.test(name)) {
    return (value) => UNSET.test(String(value)) || refuse('the DataImportHandler', ' To skip it, use a filter step.');
  }
  if (!REQUESTS.has(name)) return undefined;
  return (value, record) =>
    isRequest(name, value) && Object.keys(record).every((key) => REQUESTS.has(key) || key === 'id') && refuse('Solr');
}

function isRequest(name: string, value: unknown): boolean {
  if (name === 'add') return isFields(value) && 'doc' in value;
  return name === 'delete' && (!isFields(value) || 'id' in value || 'query' in value) && !UNSET.test(String(value));
}
