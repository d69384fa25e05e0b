// Where things lie in the store. docs/architecture.md describes it.

/** What a run needs while it is open. */
export const runFolder = (runId: string): string => `runs/${runId}`;

/** The pipeline's identity, as it was when the run began. */
export const identityOfRun = (runId: string): string => `${runFolder(runId)}/identity.json`;

/** A publication that has begun, and that the source has not yet remembered. */
export const publishingKey = (runId: string): string => `${runFolder(runId)}/publishing.json`;

/** A publication that every sink has approved. */
export const approvalKey = (runId: string): string => `${runFolder(runId)}/approved.json`;

/** Marks the source's files in a run's folder as those that later runs go on with. */
export const keptSourceKey = (runId: string): string => `${runFolder(runId)}/source/kept`;

/** What one unit's attempts write. `list` tells the source's units from those of an aggregate's results. */
export const unitFolder = (runId: string, list: string, unit: number): string =>
  `${runFolder(runId)}/units/${list}/${unit}`;

export const PIPELINES = 'pipelines';
export const HISTORY = 'history';

export const identityKey = (pipelineId: string): string => `${PIPELINES}/${pipelineId}`;

/** Whose output a tag marks. */
export const claimKey = (tag: string): string => `claims/${tag}`;

/** What is kept of the runs of the pipelines that first had this name. */
export const historyFolder = (pipeline: string, runId?: string): string =>
  `${HISTORY}/${pipeline}${runId ? `/${runId}` : ''}`;

/** What a connector keeps from one run to the next. */
export const cacheFolder = (pipeline: string, owner: string): string => `cache/${pipeline}/${owner}`;

/** Which of the runs in that folder may have outstanding rejects. */
export const outstandingKey = (pipeline: string): string => `cache/${pipeline}/outstanding.json`;

/** What sources remember. */
export const positionsFolder = (pipeline: string): string => `positions/${pipeline}`;

/** A number that sorts as text. */
export const padded = (value: number): string => String(value).padStart(9, '0');
