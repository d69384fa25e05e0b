import { unescape as percentDecoded } from 'node:querystring';
import type { Attempt } from '../../core/attempt.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import { statusFault } from '../../core/http-status.ts';
import { toJson } from '../../core/json.ts';
import { notificationText } from '../notification.ts';
import { findPipeline } from '../pipeline/catalog.ts';
import { readNotify } from '../pipeline/notify.ts';
import { paramsOf } from './input.ts';
import type { Args, Host, Result } from './job.ts';

const REPLY_MS = 30_000;

/** It reads the file as it stands now, since a run that has ended has no pin, and one that was refused never had. */
export async function send(host: Host, args: Args<'send'>, attempt: Attempt): Result<'send'> {
  const { pipeline, event, report, key } = args;
  const notify = readNotify(await findPipeline(host, pipeline), paramsOf(args));
  if (!notify?.settings.events.includes(event)) return undefined;
  const url = new URL(notify.settings.webhook);
  // The rest of the address is the secret.
  const place = `The webhook at ${url.host}`;
  const headers: Record<string, string> = { 'content-type': 'application/json', 'idempotency-key': key };
  if (url.username || url.password)
    headers.authorization = `Basic ${Buffer.from(percentDecoded(`${url.username}:${url.password}`)).toString('base64')}`;

  const { EnvHttpProxyAgent } = await import('undici');
  const agent = new EnvHttpProxyAgent({ proxyTunnel: false });
  try {
    attempt.assertLive();
    const { statusCode, headers: replied } = await agent
      .request({
        ...{ origin: url.origin, path: url.pathname + url.search, method: 'POST', headers },
        body: toJson({ text: notificationText(args), event, report }),
        // Not the attempt's signal: a request that is cut short may have arrived, and would be sent again.
        signal: AbortSignal.timeout(REPLY_MS),
      })
      .catch((error: unknown) => {
        throw new Fault('transient', `${place} cannot be reached: ${notify.redact(messageOf(error))}`);
      });
    if (statusCode >= 300) throw statusFault(statusCode, replied, `${place} answered ${statusCode}.`);
    return undefined;
  } finally {
    await agent.destroy();
  }
}
