import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Progress } from '../core/progress.ts';
import type { Trimmed } from '../core/report.ts';

/** Stops reading at the next checkpoint. */
export const pauseSignal = defineSignal('pause');
/** Goes on after a pause. */
export const resumeSignal = defineSignal('resume');
/** The phase, and the counts of the units that have ended or stopped. */
export const progressQuery = defineQuery<Trimmed<Progress>>('progress');
