import { type CalendarSpecDescription, DAYS_OF_WEEK, MONTHS } from '@temporalio/client';
import { Fault } from '../core/faults.ts';

const LINE = /^((?:CRON_)?TZ=\S+\s+)?([^#]*)/;

/**
 * Temporal's spelling of a crontab line. Where both day fields are restricted, cron runs on the days of either and
 * Temporal on the days of both, so such a line becomes two. As in cron, a field that starts with `*` is not restricted.
 */
export function cronExpressions(line: string): string[] {
  const [, zone, rest = ''] = LINE.exec(line.trim()) ?? [];
  const written = rest.trim().split(/\s+/);
  if (written.length < 5 || written.length > 7) return [line];
  const [day, weekday] = written.length === 7 ? [3, 5] : [2, 4];
  const refuse = (why: string): never => {
    throw new Fault('pipeline', `schedule.cron, "${line}", ${why}`);
  };
  if (written.length === 6 && !/\d{4}/.test(written[5] as string)) {
    refuse(
      'has six fields, so it may start with the second or end with the year. Write five (minute, hour, day, month, weekday), or seven with both.',
    );
  }
  if (written.length > 5 && written[day] === '?' && /\d/.test(written[weekday] as string)) {
    refuse("is in Quartz's style, where weekday 1 is Sunday; in cron it is Monday. Write the day's name, such as MON.");
  }
  const fields = written.map((field, at) => (field === '?' && (at === day || at === weekday) ? '*' : field));
  const either = [day, weekday].every((at) => !fields[at]?.startsWith('*'));
  const lines = either ? [fields.with(weekday, '*'), fields.with(day, '*')] : [fields];
  return lines.map((one) => (zone ? [zone.trim(), ...one] : one).join(' '));
}

const MACROS: Record<string, string> = {
  ...{ '@yearly': '0 0 1 1 *', '@annually': '0 0 1 1 *', '@monthly': '0 0 1 * *', '@weekly': '0 0 * * 0' },
  ...{ '@daily': '0 0 * * *', '@midnight': '0 0 * * *', '@hourly': '0 * * * *' },
};

/** In the order of a line of seven fields. */
const FIELDS = [
  { name: 'second', least: 0, most: 59 },
  { name: 'minute', least: 0, most: 59 },
  { name: 'hour', least: 0, most: 23 },
  { name: 'dayOfMonth', least: 1, most: 31 },
  { name: 'month', least: 1, most: 12, words: MONTHS },
  { name: 'dayOfWeek', least: 0, most: 6, words: DAYS_OF_WEEK },
  { name: 'year', least: 2000, most: 2100 },
] as {
  name: Exclude<keyof CalendarSpecDescription, 'comment'>;
  least: number;
  most: number;
  words?: readonly string[];
}[];

/** The times that seven fields stand for, in one spelling. */
function timesOf(fields: string[]): string {
  const sets = FIELDS.map(({ name, least, most, words }, at) => {
    const read = (word: string): number =>
      /^\d/.test(word) ? Number(word) : least + (words ?? []).findIndex((one) => one.startsWith(word.toUpperCase()));
    const values = (fields[at] || '*').split(',').flatMap((part) => {
      const [range = '', step] = part.split('/');
      const [first = least, last = step ? most : first] = range === '*' ? [least, most] : range.split('-').map(read);
      const all = Array.from({ length: Math.min(last, most + 1) - first + 1 }, (_, offset) => first + offset);
      return all.filter((value) => (value - first) % Number(step ?? 1) === 0);
    });
    return [...new Set(values.map((value) => (name === 'dayOfWeek' ? value % 7 : value)))].sort();
  });
  return JSON.stringify(sets);
}

/** Whether the calendars, into which Temporal turns a crontab line, are those of this one. */
export function isCalendarOf(calendars: CalendarSpecDescription[], line: string): boolean {
  const wanted = cronExpressions(line).map((expression) => {
    const written = (LINE.exec(expression.trim())?.[2] ?? '').trim();
    const fields = (MACROS[written] ?? written).split(/\s+/);
    return timesOf(fields.length === 7 ? fields : ['0', ...fields]);
  });
  const found = calendars.map((calendar) =>
    timesOf(FIELDS.map(({ name }) => calendar[name].map(({ start, end, step }) => `${start}-${end}/${step}`).join())),
  );
  return wanted.sort().join() === found.sort().join();
}
