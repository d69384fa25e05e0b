import * as Plot from '@observablehq/plot';
import type { Chart, Filter } from '../../explore/api.ts';
import { figure } from '../wording.ts';
import { type Datum, pickable } from './picking.ts';

type Pick = (...filters: Filter[]) => void;

const HEIGHT = 230;
const INK = 'var(--accent)';
const COUNT_AXIS = { label: null, grid: true, tickFormat: '~s', ticks: 4, zero: true } as const;

const x = ({ filters }: Datum): string => filters[0]?.label ?? '';
const y = ({ filters }: Datum): string => filters[1]?.label ?? '';
const clipped = (label: string): string => (label.length > 20 ? `${label.slice(0, 19)}…` : label);
const folded = (label: string): string => clipped(label).replace(/ |(?<=–)/, '\n');
const marginFor = (labels: string[]): number => Math.max(...labels.map((label) => clipped(label).length), 3) * 6.4 + 12;

/** As many of the labels as fit side by side. */
function spaced(labels: string[], width: number, format: (label: string) => string): string[] {
  const lines = labels.flatMap((label) => format(label).split('\n'));
  const every = Math.ceil((labels.length * (marginFor(lines) - 10)) / width);
  return labels.filter((_, at) => at % every === 0);
}

export async function draw(chart: Chart, width: number, pick: Pick): Promise<Element> {
  const data = chart.buckets.flatMap(({ filter, count, cells }): Datum[] =>
    cells
      ? cells.map((cell) => ({ filters: [filter, cell.filter], count: cell.count }))
      : [{ filters: [filter], count }],
  );
  const frame = { width, height: HEIGHT, style: { fontSize: '11px', overflow: 'visible' } };
  if (chart.kind === 'states' || chart.kind === 'map')
    return Plot.plot({ ...frame, ...(await (await import('./maps.ts')).mapOf(chart.kind, data, pick)) });
  const picks = pickable(data, pick);
  const labels = chart.buckets.map(({ filter }) => filter.label);
  const along = (room: number, tickFormat = clipped): Plot.ScaleOptions => ({
    label: null,
    type: 'band',
    domain: labels,
    ticks: spaced(labels, room, tickFormat),
    tickFormat,
    tickSize: 0,
  });

  if (chart.kind === 'bars') {
    const marks = [
      Plot.barX(data, { y: x, x: 'count', fill: INK, rx: 2, ...picks }),
      Plot.text(data, { y: x, x: 'count', text: ({ count }) => figure(count), dx: 4, textAnchor: 'start' }),
    ];
    const names = {
      label: null,
      type: 'band',
      domain: labels,
      tickSize: 0,
      tickFormat: clipped,
      padding: labels.length < 4 ? 0.5 : 0.2,
    } as const;
    return Plot.plot({
      ...frame,
      marginLeft: marginFor(labels),
      marginRight: 56,
      marginBottom: 4,
      marginTop: 4,
      x: { axis: null },
      y: names,
      marks,
    });
  }
  if (chart.kind === 'cross') {
    const rows = [...new Set(data.map(y))];
    const marginLeft = marginFor(rows);
    const most = Math.max(...data.map(({ count }) => count), 1);
    const strength = ({ count }: Datum): number => 0.08 + 0.92 * Math.sqrt(count / most);
    const room = width - marginLeft;
    const notation = room / labels.length > figure(most).length * 7 + 8 ? 'standard' : 'compact';
    const text = ({ count }: Datum): string => count.toLocaleString('en', { notation });
    const marks = [
      Plot.cell(data, { x, y, fill: INK, fillOpacity: strength, rx: 3, ...picks }),
      Plot.text(data, {
        x,
        y,
        text,
        fill: (datum) => (strength(datum) > 0.6 ? 'var(--on-accent)' : 'currentColor'),
        pointerEvents: 'none',
      }),
    ];
    const down = { label: null, type: 'band', domain: rows, tickSize: 0, tickFormat: clipped, padding: 0.06 } as const;
    return Plot.plot({
      ...frame,
      marginLeft,
      marginTop: 4,
      marginRight: 0,
      marginBottom: 34,
      x: { ...along(room, folded), padding: 0.04 },
      y: down,
      opacity: { type: 'identity' },
      marks,
    });
  }
  const marks =
    chart.kind === 'timeline'
      ? [
          Plot.areaY(data, { x, y: 'count', fill: INK, fillOpacity: 0.12 }),
          Plot.lineY(data, { x, y: 'count', stroke: INK }),
          Plot.dot(data, { x, y: 'count', r: 3, fill: INK, stroke: 'transparent', strokeWidth: 8, ...picks }),
        ]
      : [Plot.barY(data, { x, y: 'count', fill: INK, rx: 2, ...picks })];
  const across = { ...along((width - 60) * 0.8), ...(chart.kind === 'timeline' && { type: 'point' as const }) };
  return Plot.plot({
    ...frame,
    marginTop: 10,
    x: across,
    y: COUNT_AXIS,
    marks: [Plot.ruleY([0], { strokeOpacity: 0.3 }), ...marks],
  });
}
