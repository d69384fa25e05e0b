import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { Progress } from '../core/report.ts';

/** Stops reading at the next checkpoint. */
export const pauseSignal = defineSignal('pause');
/** Goes on after a pause. */
export const resumeSignal = defineSignal('resume');
/** The phase, and the counts of the units that have finished. */
export const progressQuery = defineQuery<Progress>('progress');
