import { type Client, defaultPayloadConverter, type WorkflowExecutionDescription } from '@temporalio/client';
import type { Heartbeat } from '../core/attempt.ts';
import { type Advance, advanced, type Observation, type Progress, rateOf } from '../core/progress.ts';
import type { Checkpoint } from '../core/protocol.ts';
import { type Trimmed, untrimmed } from '../core/report.ts';

/** States of a pending activity. */
const [SCHEDULED, STARTED] = [1, 2];
const QUERY_MS = 3000;
const QUERY_GAP_MS = 1000;
/** A round that has lasted this long is past the fault that ended the try before. */
const RECOVERED_MS = 90_000;

type Pending = NonNullable<WorkflowExecutionDescription['raw']['pendingActivities']>[number];

const historyOf = ({ runId, historyLength }: WorkflowExecutionDescription): string => `${runId} ${historyLength}`;

function heartbeatOf({ heartbeatDetails }: Pending): Partial<Heartbeat<Checkpoint>> {
  const [payload] = heartbeatDetails?.payloads ?? [];
  return (payload && defaultPayloadConverter.fromPayload<Heartbeat<Checkpoint>>(payload)) ?? {};
}

function workOf({ raw }: WorkflowExecutionDescription): Pending[] {
  return (raw.pendingActivities ?? []).filter(({ activityType }) => activityType?.name !== 'watch');
}

function isBusy(pending: Pending): boolean {
  const isUnderWay = pending.state === STARTED && pending.attempt === 1 && !heartbeatOf(pending).status?.retrying;
  return isUnderWay && /^(prepare|adapt|aggregate|finish)$/.test(pending.activityType?.name ?? '');
}

/** Adds what the heartbeats say: units under way, a download, and faults that are being retried. */
function withHeartbeats(answer: Progress, description: WorkflowExecutionDescription): Progress {
  let progress = { ...answer, bytes: { ...answer.bytes } };
  let retrying: string | undefined;
  for (const pending of workOf(description)) {
    const { saved, status, from } = heartbeatOf(pending);
    const name = pending.activityType?.name;
    const startedAt = Number(pending.lastStartedTime?.seconds ?? 0) * 1000;
    const waitsToRetry = startedAt === 0 || pending.state === SCHEDULED;
    retrying ??= status?.retrying ?? (waitsToRetry ? pending.lastFailure?.message : undefined) ?? undefined;
    if (name === 'fetch' || name === 'unzip')
      progress.bytes = { done: status?.bytes ?? 0, total: status?.totalBytes ?? 0 };
    if (name === 'waitForLock') progress.waitsFor = status?.waitsFor;
    if (name === 'follow') progress.caughtUp = status?.caughtUp;
    if (name === 'follow' && !waitsToRetry && Date.now() - startedAt > RECOVERED_MS) progress.retrying = undefined;
    if (saved && from !== undefined) progress = advanced(progress, saved, (from ?? undefined) as Advance | undefined);
    else if (saved && name === 'load' && progress.phase === 'survey') progress.bytes.done += saved.bytes;
  }
  return { ...progress, retrying: progress.retrying ?? retrying, rate: rateOf(progress) };
}

/**
 * Follows an open run. Temporal Cloud charges for a query and not for a description, so the workflow is asked again
 * only once its history has grown, or after `keepMs`, to see that a worker is still there.
 */
export class Observer {
  private readonly client: Client;
  private readonly workflowId: string;
  private readonly keepMs: number;
  private asked: { at: number; history: string; answer: Progress | undefined } | undefined;
  private last: Progress | undefined;

  constructor(client: Client, workflowId: string, keepMs = Number.POSITIVE_INFINITY) {
    this.client = client;
    this.workflowId = workflowId;
    this.keepMs = keepMs;
  }

  async look(): Promise<Observation & { description: WorkflowExecutionDescription }> {
    const handle = this.client.workflow.getHandle(this.workflowId);
    let description = await handle.describe();
    const age = Date.now() - (this.asked?.at ?? 0);
    const isKnown = this.asked?.answer && this.asked.history === historyOf(description) && age < this.keepMs;
    const asks = !isKnown && age >= QUERY_GAP_MS;
    if (asks) {
      const query = (): Promise<Trimmed<Progress>> => handle.query('progress');
      const answered = await this.client.connection.withDeadline(Date.now() + QUERY_MS, query).catch(() => undefined);
      this.asked = { at: Date.now(), history: historyOf(description), answer: answered && untrimmed(answered) };
      description = await handle.describe();
    }
    const { answer } = this.asked ?? {};
    const now = isKnown || asks ? answer && withHeartbeats(answer, description) : this.last;
    // A unit that has just ended is in no heartbeat, and not yet in the answer.
    const isBehind = now && this.last && now.run === this.last.run && now.read < this.last.read;
    const isMoving = description.raw.pendingWorkflowTask || this.asked?.history !== historyOf(description);
    if (!(isBehind && isMoving)) this.last = now;
    const saved = workOf(description).map((pending) => [pending.activityId, heartbeatOf(pending).saved?.counts?.read]);
    return {
      description,
      progress: this.last,
      isBusy: workOf(description).some(isBusy),
      pulse: JSON.stringify([answer?.phase, answer?.units.done, saved.sort()]),
    };
  }
}
