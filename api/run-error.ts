import { Fault } from '../core/faults.ts';
import type { Report } from '../core/report.ts';

interface Unfinished {
  status: Report['status'];
  /** The pipeline file or the input is what was wrong. */
  invalid?: boolean | undefined;
  report?: Report | undefined;
}

/** A run began, and then failed or was cancelled. */
export class RunError extends Fault {
  readonly status: Report['status'];
  /** What the run had done, where that is known. */
  readonly report: Report | undefined;

  constructor(message: string, { status, invalid, report }: Unfinished) {
    super(invalid ? 'pipeline' : 'permanent', message);
    this.name = 'RunError';
    this.status = status;
    this.report = report;
  }

  /** The package's entry and the program each have a copy of this class. */
  static override [Symbol.hasInstance](value: unknown): value is RunError {
    return value instanceof Fault && value.name === 'RunError';
  }
}
