import * as Plot from '@observablehq/plot';
import type { Chart, Filter } from '../../explore/api.ts';
import { figure } from '../wording.ts';
import { clipped, FONT_PX, folded, LINE_PX, rounded, spaced, widthOf } from './lettering.ts';
import { type Datum, dataOf, pickable } from './picking.ts';
import { keyOf, type Toggle } from './search.ts';

const ROW_PX = 20;
const LONGEST_HEADING_PX = 110;
const SMALLEST_FONT_PX = 8;

const roughly = (count: number): string =>
  count.toLocaleString('en', { notation: 'compact', maximumFractionDigits: 0 });

/** Headings that do not fit side by side in two lines stand upright. */
function headings(labels: string[], step: number): { axis: Plot.Markish; height: number } {
  const level = widthOf(...labels) <= step - 8 ? labels : labels.map(folded);
  const isLevel = widthOf(...level) <= step - 4;
  const texts = isLevel ? level : labels.map((label) => clipped(label, LONGEST_HEADING_PX));
  const upright = isLevel ? {} : { tickRotate: -90 };
  const options = { label: null, tickSize: 0, tickFormat: (at: number) => texts[at], ...upright };
  return {
    axis: Plot.axisX(spaced(labels.length, LINE_PX, step), options),
    height: isLevel ? 2 * LINE_PX + 6 : widthOf(...texts) + 10,
  };
}

export function gridOf(chart: Chart, width: number, height: number, pick: Toggle): Plot.PlotOptions {
  const data = dataOf(chart);
  const [columns, rows = []] = [chart.buckets.map(({ filter }) => filter), chart.rows];
  const placeIn = (all: Filter[], side: number): number[] => {
    const keys = all.map(keyOf);
    return data.map(({ filters }) => keys.indexOf(keyOf(filters[side] as Filter)));
  };
  const place = { x: placeIn(columns, 0), y: placeIn(rows, 1) };
  const names = rows.map(({ label }) => clipped(label, width / 3.5));
  const marginLeft = widthOf(...names) + 8;
  const step = (width - marginLeft) / columns.length;
  const { axis, height: marginBottom } = headings(
    columns.map(({ label }) => label),
    step,
  );
  const counts = data.map(({ count }) => count);
  const most = Math.max(...counts, 1);
  const need = (format: typeof figure): number => widthOf(...counts.map(format));
  const format = [figure, rounded].find((one) => need(one) <= step - 6) ?? roughly;
  const fontSize = FONT_PX * Math.min(1, (step - 3) / need(format));
  const fillOpacity = ({ count }: Datum): number => 0.12 + 0.88 * Math.sqrt(count / most);
  return {
    height: Math.max(height, rows.length * ROW_PX + marginBottom),
    ...{ marginLeft, marginBottom, marginTop: 0, marginRight: 0 },
    x: { type: 'band', domain: [...columns.keys()], padding: 0.04, round: false },
    y: {
      type: 'band',
      domain: [...rows.keys()],
      padding: 0.06,
      label: null,
      tickSize: 0,
      tickFormat: (at) => names[at],
    },
    opacity: { type: 'identity' },
    marks: [
      axis,
      Plot.cell(data, { ...place, fill: 'var(--shade)', fillOpacity, rx: 3, ...pickable(data, pick) }),
      fontSize >= SMALLEST_FONT_PX
        ? Plot.text(data, { ...place, text: counts.map(format), fontSize, pointerEvents: 'none' })
        : null,
    ],
  };
}
