import type { Driver } from './driver.ts';
import { TAG_DIGITS } from './ids/marks.ts';
import type { SearchSettings } from './settings.ts';

/** Whose documents the index holds: by their marks, or for `rebuild` by the live generation's own tag. */
export async function tagsIn(driver: Driver, { mode }: SearchSettings): Promise<string[]> {
  const located = await driver.locate();
  if (!located) return [];
  if (mode === 'rebuild')
    return (await driver.generations.list()).flatMap(({ name, tag }) => (name === located.name && tag) || []);
  const tags: string[] = [];
  for (;;) {
    // No hexadecimal digit sorts after g.
    const mark = await driver.firstMark(located.name, tags.length > 0 ? `${tags.at(-1)}g` : '0');
    if (mark === undefined) return tags;
    tags.push(mark.slice(0, TAG_DIGITS));
  }
}
