import type { Connector } from '../../../core/connector.ts';
import type { Source } from '../../../core/source.ts';
import { type SqlSettings, settingsSchema } from './settings.ts';

export const sql: Connector<Source, SqlSettings> = {
  summary: 'Reads a query from PostgreSQL, MySQL or MariaDB, with lists of children, and then only what changes.',
  schema: settingsSchema,
  key: ({ key }) => key,
  async create(settings, { directory }) {
    const { sqlSource } = await import('./source.ts');
    return sqlSource(settings, directory);
  },
};
