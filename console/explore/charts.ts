// Chooses the facets and the charts.

import type { ChartSettings } from '../../engine/pipeline/schema.ts';
import type { Box, Chart } from './api.ts';
import { type Axis, rangeAxis, restOf, statesAxis, valuesAxis } from './axes.ts';
import { cellSize, type Question } from './driver.ts';
import { type Column, columnNamed, isLabel, isNumber, isRange } from './survey.ts';

/** What to count for a chart or a facet. */
export interface Plan {
  across: Axis;
  down?: Axis;
  map?: Question['maps'][number];
}

const MOST_FACETS = 6;
const MOST_CHARTS = 4;
const MOST_MAP_CELLS = 4000;

const naturally = new Intl.Collator('en', { numeric: true }).compare;

const repeats = ({ distinct, filled }: Column): boolean =>
  distinct > 1 && distinct <= Math.min(60, Math.max(filled / 2, 3));

/** The short labels that part the documents best. */
export function facetColumns(columns: Column[]): Column[] {
  const labels = columns.filter((column) => isLabel(column) && repeats(column) && !/(^|\.)id$/.test(column.name));
  return labels.sort((a, b) => Number(b.distinct > 2) - Number(a.distinct > 2)).slice(0, MOST_FACETS);
}

/** A chart of each kind that the fields allow. */
export function chartsFor(columns: Column[]): ChartSettings[] {
  const varied = columns.filter(({ distinct }) => distinct > 1);
  const place = varied.find(({ isState }) => isState) ?? varied.find(({ kind, list }) => kind === 'location' && !list);
  const label = facetColumns(columns).find(({ isState }) => !isState);
  const measures = varied.filter((one) => isNumber(one) && !/(^|[_.])(id|sku|code|zip)$|[a-z]Id$/.test(one.name));
  const number = measures.find(({ kind }) => kind === 'double' || kind === 'float') ?? measures[0];
  const singles = [place, number, varied.find(({ kind }) => kind === 'date'), label];
  const crossed = number && label ? [{ x: number.name, y: label.name }] : [];
  return [...singles.flatMap((column) => (column ? [{ x: column.name }] : [])), ...crossed].slice(0, MOST_CHARTS);
}

/** Or why it cannot be drawn. */
export function planChart(settings: ChartSettings, columns: Column[]): (Plan & Pick<Chart, 'kind' | 'title'>) | string {
  const names = [settings.x, settings.y ?? []].flat();
  const about = names.join(' against ');
  const found: Column[] = [];
  for (const name of names) {
    const column = columnNamed(columns, name);
    if (!column?.filled) return `No chart of ${about}: the documents have no field ${name} to draw.`;
    const isMapped = column.kind === 'location' && names.length === 1 && !column.list;
    if (!isLabel(column) && !isRange(column) && !isMapped)
      return `No chart of ${about}: ${name} holds no labels, numbers or dates to count.`;
    found.push(column);
  }
  const [x, y] = found as [Column, Column?];
  const { title = about, brackets } = settings;
  if (y) {
    const across = isRange(x) ? rangeAxis(x, 7, brackets) : valuesAxis(x, 7, naturally);
    return { kind: 'cross', title, across, down: isRange(y) ? rangeAxis(y, 8) : valuesAxis(y, 12, naturally) };
  }
  if (x.kind === 'location') return { kind: 'map', title, ...planMap(x) };
  if (x.kind === 'date') return { kind: 'timeline', title, across: rangeAxis(x, 60) };
  if (isNumber(x)) return { kind: 'histogram', title, across: rangeAxis(x, 20, brackets) };
  return x.isState
    ? { kind: 'states', title, across: statesAxis(x) }
    : { kind: 'bars', title, across: valuesAxis(x, 12) };
}

/** The finest cells of which not too many cover the sample, with a margin. */
function planMap(field: Column): Plan {
  const [south, west, north, east] = field.box;
  const margin = Math.max((east - west) / 10, 0.05);
  for (let length = 7; ; length--) {
    const [width, height] = cellSize(length);
    const below = (value: number, size: number, limit: number): number =>
      Math.max(Math.floor((value - margin) / size) * size, -limit);
    const box: Box = [
      below(south, height, 90),
      below(west, width, 180),
      -below(-north, height, 90),
      -below(-east, width, 180),
    ];
    if (((box[2] - box[0]) / height) * ((box[3] - box[1]) / width) > MOST_MAP_CELLS) continue;
    const filters = restOf(field, [{ box }], 'elsewhere');
    return { across: { column: field, limit: 0, filters: () => filters }, map: { field, box, length } };
  }
}
