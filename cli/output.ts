import { once } from 'node:events';
import { styleText } from 'node:util';
import { codeOf } from '../core/faults.ts';
import { toJson } from '../core/json.ts';

export interface Options {
  json?: boolean;
}

// `penstock preview | head` is no error.
process.stdout.on('error', (error) => process.exit(codeOf(error) === 'EPIPE' ? 0 : 1));

const write = process.stdout.write.bind(process.stdout);

/** Keeps standard output for the result. What a plug-in or a script prints goes to standard error. */
export function reserveOutput(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Records and file names may hold control characters, which a terminal would obey. */
export function printable(text: string): string {
  return text.replace(/(?!\n)\p{Cc}/gu, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** A line for people that is not the result. */
export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}

export async function print(text: string): Promise<void> {
  if (!write(text)) await once(process.stdout, 'drain');
}

/** The result: as JSON, or as the lines that `forPeople` makes. */
export function answer({ json }: Options, value: unknown, forPeople: () => string | string[]): Promise<void> {
  return print(`${json ? toJson(value) : printable([forPeople()].flat().join('\n'))}\n`);
}

export function fail(message: string, json: boolean, result: object = {}): void {
  const label = process.stderr.isTTY && process.stderr.hasColors() ? styleText('red', 'Error:') : 'Error:';
  process.stderr.write(`${label} ${printable(message)}\n`);
  if (json) write(`${toJson({ status: 'failed', error: message, ...result })}\n`);
}

export async function exit(status: number): Promise<never> {
  await Promise.all(
    [write, process.stderr.write.bind(process.stderr)].map((to) => new Promise((flushed) => to('', flushed))),
  );
  process.exit(status);
}

/** `1,234,567` */
export function figure(value: number): string {
  return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function counted(value: number, noun: string): string {
  return `${figure(value)} ${noun}${value === 1 ? '' : 's'}`;
}
