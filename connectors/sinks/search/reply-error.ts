import { Fault } from '../../../core/faults.ts';

/** The engine answered, with an error. */
export class ReplyError extends Fault {
  readonly status: number;
  /** Its own words; empty if the reply was not its JSON. */
  readonly said: string;

  constructor(fault: Fault, status: number, said: string) {
    super(fault.kind, fault.message, fault.retryAfterMs);
    this.status = status;
    this.said = said;
  }

  /** Nothing is served at that path. Solr's container answers so for a core that is loading, and with 405 to a POST. */
  get isAbsence(): boolean {
    return this.status === 404 || (this.status === 405 && !this.said);
  }
}
