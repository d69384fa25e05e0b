// The forms and places in which suppliers deliver a feed. None of these runs unless it is named.
import { createReadStream } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { join } from 'node:path';
import { S3Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { acceptedLoan } from '../../examples/loans/generate.ts';
import { REPOSITORY } from '../data/cache.ts';
import { loanParquet, loanTar } from '../data/repacked.ts';
import { loanWorkbook } from '../data/workbook.ts';
import { parquetFiles } from '../destinations/parquet.ts';
import { listen } from '../loopback.ts';
import { faster, SMALL_MEMORY } from '../targets.ts';
import type { Trial } from '../trial.ts';
import type { Measurement, Workload } from '../workload.ts';
import { alone } from './extras.ts';
import { loansToFiles } from './table.ts';

const PAGE_RECORDS = 500;

interface Server {
  url: string;
  env: Record<string, string>;
  files: string;
  close(): Promise<void>;
}

/** The real servers that the tests use, which have no types. */
async function startServer(file: string, start: string): Promise<Server> {
  return (await import(join(REPOSITORY, 'test', 'support', file)))[start]();
}

async function fromS3(trial: Trial): Promise<Measurement> {
  const { url, env, close } = await startServer('s3.ts', 'startS3');
  try {
    const credentials = {
      accessKeyId: String(env.AWS_ACCESS_KEY_ID),
      secretAccessKey: String(env.AWS_SECRET_ACCESS_KEY),
    };
    const client = new S3Client({
      endpoint: env.AWS_ENDPOINT_URL,
      credentials,
      region: 'us-east-1',
      forcePathStyle: true,
    });
    const Body = createReadStream(String(trial.setting.env.BENCH_INPUT));
    await new Upload({ client, params: { Bucket: new URL(url).host, Key: 'loans.csv', Body } }).done();
    return await trial.run(undefined, { ...env, BENCH_INPUT: `${url}/loans.csv` });
  } finally {
    await close();
  }
}

async function fromSftp(trial: Trial): Promise<Measurement> {
  const { url, env, files, close } = await startServer('sshd.ts', 'startSshd');
  try {
    await copyFile(String(trial.setting.env.BENCH_INPUT), join(files, 'loans.csv'));
    return await trial.run(undefined, { ...env, BENCH_INPUT: `${url}/loans.csv` });
  } finally {
    await close();
  }
}

async function fromApi(trial: Trial): Promise<Measurement> {
  const { count } = trial.setting.size;
  const pages = Array.from({ length: Math.ceil(count / PAGE_RECORDS) }, (_, page) => {
    const first = page * PAGE_RECORDS;
    const data = Array.from({ length: Math.min(PAGE_RECORDS, count - first) }, (_, at) => acceptedLoan(first + at));
    return Buffer.from(JSON.stringify({ data, next: first + PAGE_RECORDS < count ? String(page + 1) : null }));
  });
  const server = await listen(({ url = '' }, response) => {
    const page = pages[Number(url.split('cursor=')[1] ?? 0)] as Buffer;
    response.writeHead(200, { 'content-type': 'application/json', 'content-length': page.length }).end(page);
  });
  return trial.run(undefined, { BENCH_INPUT: `${server.url}/loans` }).finally(server.close);
}

const LEAN = { targets: [SMALL_MEMORY] };
const BESIDE_DUCKDB: Partial<Workload> = {
  contenders: ['penstock', 'duckdb'],
  targets: [faster('duckdb', 0.5), SMALL_MEMORY],
  records: 4_100_000,
  checkOnce: true,
};

const parquetIn = alone('parquet-in', 'Loans, Parquet to files', loansToFiles, {
  ...BESIDE_DUCKDB,
  job: 'parquet-in',
  input: (size) => loanParquet(size),
  yields: () => undefined,
});

export const SUPPLIERS = [
  parquetIn,
  alone('parquet-2gb', '2 GB of plain Parquet', parquetIn, { ...LEAN, input: (size) => loanParquet(size, true) }),
  alone('parquet-out', 'Loans, 2 GB of CSV to Parquet', loansToFiles, {
    ...BESIDE_DUCKDB,
    job: 'parquet-out',
    destination: parquetFiles,
  }),
  alone('excel', 'Loans in a workbook', loansToFiles, { ...LEAN, job: 'excel', input: loanWorkbook, checkOnce: true }),
  alone('tar', 'Loans in a gzipped tar', loansToFiles, { ...LEAN, input: loanTar }),
  alone('from-s3', 'Loans from S3', loansToFiles, { ...LEAN, run: fromS3 }),
  alone('from-sftp', 'Loans from SFTP', loansToFiles, { ...LEAN, run: fromSftp }),
  alone('paged-api', 'Loans from a paged API', loansToFiles, {
    ...LEAN,
    job: 'paged-api',
    records: 200_000,
    run: fromApi,
  }),
];
