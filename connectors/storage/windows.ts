// What a disk needs on Windows alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/faults.ts';

/** Characters that no name may have, a dot or a space at its end, and the first letter of a device's name. */
const FORBIDDEN = /[<>|]|[. ]$|^(?=(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³]) *(?:\.|$))./gi;
const ESCAPED = /%(3C|3E|7C)|%(2E|20)$|^%([46][13CE]|[57]0)/g;
const IN_USE = /^(EPERM|EACCES|EBUSY)$/;
const PATIENCE_MS = 10_000;

/** One part of a key as a file's name. It is escaped as Hive escapes a partition's value, which covers `:*?"\` already. */
export function windowsName(name: string): string {
  if (name === '.' || name === '..') return name;
  return name.replace(FORBIDDEN, (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The reverse. A name that `windowsName` would not have made stays as it is. */
export function keyName(name: string): string {
  const plain = name.replace(ESCAPED, decodeURIComponent);
  return windowsName(plain) === name ? plain : name;
}

/** Windows refuses to replace or move a file while anything has it open: another worker, or a virus scanner. */
export async function whileInUse<T>(work: () => T | Promise<T>): Promise<T> {
  const deadline = Date.now() + PATIENCE_MS;
  for (let waitMs = 5; ; waitMs = Math.min(waitMs * 2, 500)) {
    try {
      return await work();
    } catch (error) {
      if (!IN_USE.test(codeOf(error)) || Date.now() > deadline) throw error;
      await sleep(waitMs);
    }
  }
}
