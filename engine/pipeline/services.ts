import type { Connector, ServiceName } from '../../core/connector.ts';
import { localService } from '../home.ts';
import type { Definition } from './definition.ts';
import { type Choice, chosen } from './schema.ts';

const VARIABLES = { solr: 'SOLR_URL', opensearch: 'OPENSEARCH_URL', kafka: 'KAFKA_BROKERS', amqp: 'AMQP_URL' } as const;
const USUAL = {
  solr: 'http://127.0.0.1:8983/solr',
  opensearch: 'http://127.0.0.1:9200',
  kafka: '127.0.0.1:9092',
  amqp: 'amqp://127.0.0.1:5672',
};

/** The address that the environment gives for a service. */
export function givenAddress(name: ServiceName): string | undefined {
  return process.env[VARIABLES[name]] || undefined;
}

export async function serviceAddress(name: ServiceName): Promise<string> {
  return givenAddress(name) ?? (await localService(name))?.addresses[name] ?? USUAL[name];
}

/** The services for which neither the pipeline nor the environment gives an address. */
export function localServicesOf({ settings, registry }: Definition): ServiceName[] {
  const needOf = (choice: Choice, kinds: Record<string, Connector<unknown>>): ServiceName[] => {
    const { connector, settings: own } = chosen(choice, kinds);
    const name = connector.service?.(own);
    return name !== undefined && givenAddress(name) === undefined ? [name] : [];
  };
  return [
    needOf(settings.source, registry.sources),
    ...Object.values(settings.sinks).map((sink) => needOf(sink, registry.sinks)),
  ].flat();
}
