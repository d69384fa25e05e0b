import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { join } from 'node:path';
import type { Service } from './service.ts';

// Left to itself Erlang starts epmd as a daemon that outlives it. This one lives exactly as long as the broker.
const SCRIPT = `(trap '' TERM; exec "$0/bin/epmd") & trap : TERM; "$0/lib/rabbitmq/sbin/rabbitmq-server"; kill -KILL $!`;

const SASL_HEADER = Buffer.from('AMQP\x03\x01\x00\x00', 'latin1');

export const amqp: Service<'amqp' | 'distribution' | 'epmd'> = {
  name: 'amqp',
  title: 'RabbitMQ',
  packages: ['rabbitmq-server=4.2.5'],
  // Not epmd's usual port: other Erlang programs would come to rely on one that we stop.
  ports: { amqp: 5672, distribution: 25672, epmd: 24369 },
  compose: ['amqp'],
  async launch({ programs, data, ports }) {
    const config = [`listeners.tcp.1 = 127.0.0.1:${ports.amqp}`, 'distribution.listener.interface = 127.0.0.1'];
    await writeFile(join(data, 'rabbitmq.conf'), [...config, 'log.console.level = warning', ''].join('\n'));
    return {
      command: 'sh',
      args: ['-c', SCRIPT, programs],
      env: {
        // Erlang keeps its cookie there.
        HOME: data,
        ERL_EPMD_ADDRESS: '127.0.0.1',
        ERL_EPMD_PORT: `${ports.epmd}`,
        // For the short-lived nodes that the broker starts, which do not read its configuration.
        ERL_AFLAGS: '-kernel inet_dist_use_interface {127,0,0,1}',
        RABBITMQ_NODENAME: 'penstock@localhost',
        RABBITMQ_DIST_PORT: `${ports.distribution}`,
        RABBITMQ_CONFIG_FILE: join(data, 'rabbitmq.conf'),
        RABBITMQ_ENABLED_PLUGINS_FILE: join(data, 'enabled_plugins'),
        RABBITMQ_MNESIA_BASE: join(data, 'queues'),
        RABBITMQ_LOG_BASE: data,
        RABBITMQ_LOGS: '-',
        RABBITMQ_SCHEDULER_BIND_TYPE: 'u',
      },
    };
  },
  addresses: (ports) => ({ amqp: `amqp://127.0.0.1:${ports.amqp}` }),
  // Docker accepts connections before the broker does, so this waits for the broker's own greeting.
  async answers(ports) {
    const socket = connect({ host: '127.0.0.1', port: ports.amqp, signal: AbortSignal.timeout(5000) });
    try {
      socket.write(SASL_HEADER);
      await once(socket, 'readable');
      return SASL_HEADER.equals(socket.read(SASL_HEADER.length) ?? Buffer.of());
    } finally {
      socket.destroy();
    }
  },
};
