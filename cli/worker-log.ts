import type { Log } from '../api/types.ts';
import { say } from './output.ts';

/** For a command's own worker, whose log stays out of the way of the progress. */
export const sparseLog: Log = (_, message, fields) => {
  if (process.env.PENSTOCK_DEBUG || message.startsWith('Failing workflow task'))
    say(`${message} ${JSON.stringify(fields)}`);
};
