// A real S3 server, SeaweedFS, on loopback.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { start, stop } from '../../services/supervisor.ts';
import { freePort } from './ports.ts';

const credentials = { accessKeyId: 'penstock-test', secretAccessKey: 'only-for-this-test' };
const BUCKET = 'feeds';
const PORTS = ['master', 'volume', 'filer', 's3'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);

const seaweed = {
  name: 's3',
  title: 'SeaweedFS',
  packages: ['seaweedfs=4.18'],
  ports: Object.fromEntries(await Array.fromAsync(PORTS, async (name) => [name, await freePort()])),
  compose: [],
  async launch({ programs, data, ports }) {
    const keys = [{ accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey }];
    const identities = [{ name: 'test', credentials: keys, actions: ['Admin', 'Read', 'Write', 'List'] }];
    await writeFile(join(data, 's3.json'), JSON.stringify({ identities }));
    const options = {
      ...ports,
      dir: data,
      ip: '127.0.0.1',
      'ip.bind': '127.0.0.1',
      s3: true,
      's3.config': join(data, 's3.json'),
      's3.port.iceberg': 0,
      's3.localSocket': join(data, 's3.sock'),
      'filer.localSocket': join(data, 'filer.sock'),
      'master.peers': 'none',
      'master.telemetry': false,
      'master.volumeSizeLimitMB': 256,
      'volume.max': 32,
      'volume.minFreeSpace': '100MiB',
      'volume.preStopSeconds': 0,
    };
    const args = Object.entries(options).map(([name, value]) => `-${name}=${value}`);
    return { command: join(programs, 'bin', 'weed'), args: ['server', ...args] };
  },
  addresses: (ports) => ({ s3: `http://127.0.0.1:${ports['s3.port']}` }),
  async answers(ports) {
    const client = clientOf(seaweed.addresses(ports).s3);
    await client.send(new CreateBucketCommand({ Bucket: BUCKET })).catch((error) => {
      if (!error.name.startsWith('BucketAlready')) throw error;
    });
    await client.send(new PutObjectCommand({ Bucket: BUCKET, Key: 'ready', Body: 'ready' }));
    return true;
  },
};

function clientOf(endpoint) {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  return new S3Client({ endpoint, credentials, region: 'us-east-1', forcePathStyle: true, maxAttempts: 1 });
}

/** The environment in which the AWS client talks to this endpoint and to nothing else. */
export function s3Environment(endpoint) {
  return {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ENDPOINT_URL_S3: endpoint,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    AWS_SESSION_TOKEN: '',
    AWS_PROFILE: '',
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
}

export async function startS3() {
  const root = await mkdtemp(join(tmpdir(), 'penstock-s3-'));
  const { addresses, pid } = await start(seaweed, { root }).catch(async (error) => {
    await stop(seaweed, { root });
    throw error;
  });
  const close = async () => {
    // It lingers for many seconds after a SIGTERM.
    process.kill(pid, 'SIGKILL');
    await rm(root, { recursive: true, force: true, maxRetries: 5 });
  };
  return { url: `s3://${BUCKET}`, env: s3Environment(addresses.s3), close };
}
