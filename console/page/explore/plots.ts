// A mark's place on an axis is its index, since two labels may read alike.
import * as Plot from '@observablehq/plot';
import { type Chart, isRest } from '../../explore/api.ts';
import { figure } from '../wording.ts';
import { gridOf } from './grid.ts';
import { clipped, FONT_PX, rounded, spaced, widthOf } from './lettering.ts';
import { type Datum, dataOf, pickable } from './picking.ts';
import type { Toggle } from './search.ts';

const HEIGHT = 230;
const INK = 'var(--accent)';

export async function draw(chart: Chart, width: number, pick: Toggle): Promise<Element> {
  const { kind } = chart;
  const options =
    kind === 'states' || kind === 'map'
      ? await (await import('./maps.ts')).mapOf(kind, dataOf(chart), pick)
      : kind === 'cross'
        ? gridOf(chart, width, HEIGHT, pick)
        : (kind === 'bars' ? barsOf : seriesOf)(chart, width, pick);
  return Plot.plot({ width, height: HEIGHT, style: { fontSize: `${FONT_PX}px`, overflow: 'visible' }, ...options });
}

function barsOf(chart: Chart, width: number, pick: Toggle): Plot.PlotOptions {
  const data = dataOf(chart);
  const y = [...data.keys()];
  const names = chart.buckets.map(({ filter }) => clipped(filter.label, width / 3));
  const fill = ({ filters }: Datum): string => (filters.some(isRest) ? 'var(--quiet)' : INK);
  const padding = data.length < 4 ? 0.5 : 0.2;
  return {
    ...{ marginLeft: widthOf(...names) + 8, marginRight: 60, marginBottom: 4, marginTop: 4 },
    x: { axis: null },
    y: { label: null, type: 'band', domain: y, tickSize: 0, tickFormat: (at) => names[at], padding },
    color: { type: 'identity' },
    marks: [
      Plot.barX(data, { y, x: 'count', fill, rx: 2, ...pickable(data, pick) }),
      Plot.text(data, { y, x: 'count', text: ({ count }) => figure(count), dx: 4, textAnchor: 'start' }),
    ],
  };
}

/** A histogram or a time line. */
function seriesOf(chart: Chart, width: number, pick: Toggle): Plot.PlotOptions {
  const data = dataOf(chart);
  const [x, picks] = [[...data.keys()], pickable(data, pick)];
  const labels = chart.buckets.map(({ filter }) => filter.label);
  const most = Math.max(...data.map(({ count }) => count), 1);
  const isLine = chart.kind === 'timeline';
  const marks = isLine
    ? [
        Plot.areaY(data, { x, y: 'count', fill: INK, fillOpacity: 0.12 }),
        Plot.lineY(data, { x, y: 'count', stroke: INK }),
        Plot.dot(data, { x, y: 'count', r: 3, fill: INK, stroke: 'transparent', strokeWidth: 8, ...picks }),
      ]
    : [Plot.barY(data, { x, y: 'count', fill: INK, rx: 2, ...picks })];
  const [marginLeft, marginRight] = [40, 24];
  const ticks = spaced(x.length, widthOf(...labels) + 12, (width - marginLeft - marginRight) / x.length);
  return {
    ...{ marginTop: 10, marginLeft, marginRight },
    x: {
      label: null,
      type: isLine ? 'point' : 'band',
      round: false,
      domain: x,
      ticks,
      tickFormat: (at) => labels[at],
      tickSize: 0,
    },
    y: { label: null, grid: true, zero: true, tickFormat: rounded, ticks: Math.min(4, most) },
    marks: [Plot.ruleY([0], { strokeOpacity: 0.3 }), ...marks],
  };
}
