// Puts masks in place of a text's secrets, and the secrets back once the text has been edited.

import { type Redact, redactor } from '../../../engine/pipeline/redact.ts';
import { MASK } from '../../tree.ts';
import type { Secret } from './find.ts';

/** The parts of a text around its secrets. */
function around(text: string, secrets: Secret[]): string[] {
  const ends = [0, ...secrets.map(({ start, value }) => start + value.length)];
  return ends.map((end, at) => text.slice(end, secrets[at]?.start));
}

export const masked = (text: string, secrets: Secret[]): string => around(text, secrets).join(MASK);

/** What tells each mask from the others, such as the `apiKey=` before it. None if something was typed against it. */
function labelsOf(parts: string[]): (string | undefined)[] {
  return parts.slice(1).map((after, at) => {
    const before = parts[at] as string;
    if (before + after === '' && parts.length === 2) return '';
    if (after.startsWith('@')) return /:\/\/$/.test(before) ? '//@' : before.endsWith(':') ? ':@' : undefined;
    if (after.startsWith('</')) return /<[^<>]+>$/.exec(before)?.[0];
    return /^($|[\s"&;,])/.test(after) ? /[^\s?&;,{]+\s*[:=]\s*"?$/.exec(before)?.[0] : undefined;
  });
}

const dots = (parts: string[]): number => parts.join('').split(MASK.charAt(0)).length;

/** What was typed over a masked text, with the secrets back in it. Undefined if a mask is broken or out of its place. */
export function unmasked(typed: string, text: string, secrets: Secret[]): string | undefined {
  if (typed === masked(text, secrets)) return text;
  const [before, parts] = [around(text, secrets), typed.split(MASK)];
  if (secrets.length > 0 && dots(parts) > dots(before)) return undefined;
  const [known, labels] = [labelsOf(before), labelsOf(parts)];
  const values = labels.map((label, at) => {
    const own = secrets.filter((_, index) => label !== undefined && known[index] === label);
    const alike = [...labels.keys()].filter((index) => labels[index] === label);
    return own.length === alike.length ? own[alike.indexOf(at)]?.value : undefined;
  });
  return values.includes(undefined) ? undefined : parts.map((part, at) => part + (values[at] ?? '')).join('');
}

/** Masks the secrets wherever they turn up, also without the `Bearer` before them. */
export function redactorOf(secrets: Secret[]): Redact {
  const values = secrets.flatMap(({ value }) => [value, value.replace(/^(Bearer|Basic|Token) /i, '')]);
  const redact = redactor(new Map(values.map((value) => [value, MASK])));
  // A suggestion is a word of Penstock's own.
  return (text) =>
    text
      .split(/( Did you mean "\w+"\?)/)
      .map((part, at) => (at % 2 ? part : redact(part)))
      .join('');
}
