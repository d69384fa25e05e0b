import { diffArrays } from 'diff';
import { parseDocument } from 'yaml';
import { load, print } from './document.ts';

const linesOf = (text: string): string[] => text.split(/(?<=\n)/);

/**
 * Printing has its own ways with spaces, brackets and folded text. This gives the lines that no edit touched as they
 * were written, unless they would then read differently, as under another indentation.
 */
export function withOwnLines(edited: string, file: { name: string; text: string }): string {
  const reprinted = (text: string): string => print(load(text), file);
  const [printed, lines] = [linesOf(reprinted(file.text)), linesOf(edited)];
  // For each printed line, where it is after the edits.
  const places: (number | undefined)[] = [];
  let place = 0;
  for (const { added, removed, count } of diffArrays(printed, lines)) {
    for (let left = count; left > 0; left--) {
      if (!added) places.push(removed ? undefined : place);
      if (!removed) place++;
    }
  }
  let at = 0;
  const changes = diffArrays(printed, linesOf(file.text));
  for (const [index, { added, removed, count }] of changes.entries()) {
    const [first, next] = [places[at] ?? Number.NaN, changes[index + 1]];
    if (removed && next?.added && next.count === count) {
      for (const [offset, line] of next.value.entries()) {
        const place = places[at + offset];
        if (place !== undefined) lines[place] = line;
      }
    } else if (removed && places.slice(at, at + count).every((one, offset) => one === first + offset)) {
      lines.fill('', first, first + count);
      lines[first] = next?.added ? next.value.join('') : '';
    }
    if (!added) at += count;
  }
  const result = lines.join('');
  return parseDocument(result).errors.length === 0 && reprinted(result) === reprinted(edited) ? result : edited;
}
