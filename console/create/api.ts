/** The fields of Create that stand for the flags of `penstock init`. */
export const LABELS = {
  header: 'Headers',
  sheet: 'Sheet',
  format: 'Format',
  records: 'Records',
  encoding: 'Encoding',
  entries: 'Entries',
  password: 'Password',
  table: 'Table',
  key: 'Key',
  query: 'Query',
} as const;

export type Flag = keyof typeof LABELS;

/** The boxes as they were filled. `header` has a line for each. */
export type Creation = { place: string } & { [Field in Flag | 'name' | 'kind']?: string | undefined };

export interface Created {
  name: string;
  notices: string[];
}
