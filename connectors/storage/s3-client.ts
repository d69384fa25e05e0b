import { S3Client } from '@aws-sdk/client-s3';
import { asFault, codeOf, Fault, messageOf } from '../../core/faults.ts';
import { statusFault } from '../../core/http-status.ts';

/** S3 sends these with a status that otherwise means "do not try again". */
const TRANSIENT =
  /^(TimeoutError|RequestTimeout|ConditionalRequestConflict|OperationAborted|InternalError|SlowDown|NoSuchUpload)$/;
const CREDENTIALS = 'Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, where the worker runs.';
const ADVICE: Record<string, string> = {
  CredentialsProviderError: CREDENTIALS,
  InvalidAccessKeyId: CREDENTIALS,
  SignatureDoesNotMatch: CREDENTIALS,
  NoSuchBucket: 'Create the bucket, or correct its name.',
  AccessDenied: 'The worker must be allowed to list, get, put and delete objects there.',
};

let shared: S3Client | undefined;

/** One for each thread, so that connections and credentials outlast a unit. */
export function s3Client(): S3Client {
  const { AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL, AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const custom = Boolean(AWS_ENDPOINT_URL_S3 || AWS_ENDPOINT_URL);
  // A write may wait on a read, so a limit on connections could leave both waiting for ever.
  const agent = { maxSockets: Number.POSITIVE_INFINITY };
  shared ??= new S3Client({
    region: AWS_REGION || AWS_DEFAULT_REGION || (custom ? 'us-east-1' : undefined),
    forcePathStyle: custom,
    followRegionRedirects: true,
    // The signature covers each body already, and several other makers' servers refuse these checksums.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: 10_000, socketTimeout: 120_000, httpAgent: agent, httpsAgent: agent },
  });
  return shared;
}

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;
}

export function s3Fault(error: unknown, doing: string): Fault {
  if (error instanceof Fault || !(error instanceof Error)) return asFault(error, doing);
  const status = statusOf(error);
  // The reply to a HEAD has no body, and so no name for its error.
  const nameless = status !== undefined && /^Unknown/.test(error.message);
  const cause = nameless ? `S3 answered ${status}` : messageOf(error).replace(/\.$/, '');
  const advice = nameless && status === 403 ? `${CREDENTIALS} ${ADVICE.AccessDenied}` : ADVICE[error.name];
  const message = `${doing}: ${cause}. ${advice ?? (cause === 'Region is missing' ? 'Set AWS_REGION.' : '')}`.trim();
  if (TRANSIENT.test(error.name)) return new Fault('transient', message);
  return status && !codeOf(error) ? statusFault(status, {}, message) : new Fault(asFault(error).kind, message);
}
