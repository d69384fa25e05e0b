// Fits labels into the room that a chart has for them.

export const FONT_PX = 11;
export const LINE_PX = 14;

const ruler = document.createElement('canvas').getContext('2d') as CanvasRenderingContext2D;
ruler.font = `${FONT_PX}px ${getComputedStyle(document.body).fontFamily}`;

/** Of the widest line. */
export const widthOf = (...texts: string[]): number =>
  Math.max(0, ...texts.flatMap((text) => text.split('\n')).map((line) => ruler.measureText(line).width));

export function clipped(label: string, room: number): string {
  const letters = [...label.replace(/\s+/g, ' ')];
  if (widthOf(letters.join('')) <= room) return letters.join('');
  letters.length = Math.min(letters.length, 80);
  while (letters.length > 1 && widthOf(`${letters.join('')}…`) > room) letters.pop();
  return `${letters.join('')}…`;
}

export const rounded = (count: number): string => count.toLocaleString('en', { notation: 'compact' });

/** In two lines, if it has a place to break. */
export const folded = (label: string): string => label.replace(/\s+/g, ' ').replace(/(?<=–)| (?!.*–)/, '\n');

/** The places of as many labels as fit, where each needs `size` and the next is a `step` away. */
export const spaced = (count: number, size: number, step: number): number[] =>
  [...Array(count).keys()].filter((at) => at % Math.ceil(size / step) === 0);
