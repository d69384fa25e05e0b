import type { Registry } from '../../core/connector.ts';
import { amqp } from './amqp/index.ts';
import { file } from './file/index.ts';
import { kafka } from './kafka/index.ts';
import { log } from './log.ts';
import { opensearch } from './opensearch/index.ts';
import { solr } from './solr/index.ts';

export const sinks: Registry['sinks'] = { solr, opensearch, file, log, kafka, amqp };
