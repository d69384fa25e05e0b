// What the server and the page say to each other about runs.

import type { Account, Listing, ScheduleState } from '../../core/account.ts';
import type { Reject } from '../../core/records.ts';
import type { Tree } from '../tree.ts';

export interface Listed {
  name: string;
  file: string;
  tree: Tree;
  valid: boolean;
  /** The open run that matters most, or else the latest. */
  last: Account | undefined;
  outstandingRejects: number;
}

export interface Overview extends Listing {
  file: string;
  tree: Tree;
  /** Why it cannot run as it stands. */
  problem: string | undefined;
  schedule: ScheduleState | undefined;
}

export type Action = 'start' | 'pause' | 'resume' | 'cancel' | 'replay' | 'schedule' | 'unschedule';

export interface RejectsPage {
  run: string | undefined;
  total: number;
  /** Why they cannot be replayed. */
  barred: string | undefined;
  groups: { stage: string; reason: string; count: number }[];
  /** One page of the chosen group. */
  rejects: Reject[];
}

export const REJECTS_PER_PAGE = 25;
