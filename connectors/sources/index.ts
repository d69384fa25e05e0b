import type { Registry } from '../../core/connector.ts';
import { amqp } from './amqp/index.ts';
import { file } from './file/index.ts';
import { http } from './http/index.ts';
import { kafka } from './kafka/index.ts';
import { sql } from './sql/index.ts';

export const sources: Registry['sources'] = {
  file,
  http,
  sql,
  kafka,
  amqp,
};
