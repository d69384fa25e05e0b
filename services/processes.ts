import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import type { Launch } from './service.ts';

// The other user keeps root's right to pass through folders such as /root, also in access(2).
const AS_NOBODY = [
  ...['--reuid=65534', '--regid=65534', '--clear-groups', '--securebits=+no_setuid_fixup'],
  ...['--inh-caps=+dac_override', '--ambient-caps=+dac_override'],
];

/** For a program that refuses to run as root. */
export function notAsRoot(command: string, args: string[]): Launch {
  return process.getuid?.() === 0 ? { command: 'setpriv', args: [...AS_NOBODY, command, ...args] } : { command, args };
}

export function commandOf(pid: number): string {
  if (!existsSync('/proc/self')) return String(spawnSync('ps', ['-ww', '-o', 'command=', '-p', `${pid}`]).stdout);
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

export function signalGroup(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-pid, signal);
  } catch {
    // All of the group has ended.
  }
}
