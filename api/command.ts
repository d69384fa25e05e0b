/** What a command adds to a call, and a library cannot: it has the process to itself, and ends it after the call. */
export interface Command {
  /** Standard output is kept for its result. */
  json: boolean;
}
