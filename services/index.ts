import { amqp } from './amqp.ts';
import { kafka } from './kafka.ts';
import { opensearch } from './opensearch.ts';
import { postgres } from './postgres.ts';
import type { Service } from './service.ts';
import { solr } from './solr.ts';
import { temporal } from './temporal.ts';

export const services: Record<string, Service> = { temporal, solr, opensearch, kafka, amqp, postgres };
