import { join } from 'node:path';
import { PIPELINE_ATTRIBUTE } from '../core/protocol.ts';
import { httpAnswers, type Service } from './service.ts';

// Together these cut the cost of an activity from about 90 ms to about 13.
const DYNAMIC_CONFIG = ['history.transferProcessorMaxPollRPS=1000', 'system.enableActivityEagerExecution=true'];

export const temporal: Service<'grpc' | 'ui'> = {
  name: 'temporal',
  title: 'Temporal',
  packages: ['temporalio-cli=1.7.0'],
  ports: { grpc: 7233, ui: 8233 },
  compose: ['temporal', 'temporal-ui', 'temporal-schema', 'temporal-namespace', 'postgres'],
  launch: async ({ programs, data, ports }) => ({
    command: join(programs, 'bin', 'temporal'),
    args: [
      ...['server', 'start-dev', '--ip', '127.0.0.1', '--port', `${ports.grpc}`, '--ui-port', `${ports.ui}`],
      ...['--db-filename', join(data, 'temporal.db'), '--sqlite-pragma', 'journal_mode=WAL'],
      ...['--search-attribute', `${PIPELINE_ATTRIBUTE}=Keyword`],
      ...DYNAMIC_CONFIG.flatMap((value) => ['--dynamic-config-value', value]),
    ],
  }),
  addresses: (ports) => ({ temporal: `127.0.0.1:${ports.grpc}`, temporalUi: `http://127.0.0.1:${ports.ui}` }),
  answers: (ports) => httpAnswers(`http://127.0.0.1:${ports.ui}/api/v1/namespaces/default`),
};
