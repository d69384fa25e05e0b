import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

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
