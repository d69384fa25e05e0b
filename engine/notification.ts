import { doing } from '../core/progress.ts';
import type { Notification } from '../core/protocol.ts';
import { pairsOf } from '../core/start.ts';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Slack would take these for a link or a mention. */
const escaped = (text: string): string => text.replace(/[&<>]/g, (character) => ENTITIES[character] as string);

function whatHappened({ event, report }: Notification): string {
  if (event === 'stalled')
    return `has made no progress since ${report.stalledSince}. ${report.retrying ?? `It is at: ${doing(report)}.`}`;
  if (event === 'failed') return `failed: ${report.error}`;
  return event === 'rejects' ? `rejected ${report.rejected} records.` : 'completed.';
}

/** What a chat channel shows of a notification. */
export function notificationText(notification: Notification & { link?: string | undefined }): string {
  const { pipeline, params, workflowId, report, link } = notification;
  const { read, delivered, filtered, rejected } = report;
  const lines = [
    `${[pipeline, ...pairsOf(params)].join(' ')} ${whatHappened(notification)}`,
    `${read} read, ${delivered} delivered, ${filtered} filtered, ${rejected} rejected.`,
    link ?? `Workflow ${workflowId}`,
  ];
  return escaped(lines.join('\n'));
}
