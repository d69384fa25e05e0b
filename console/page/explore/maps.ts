// Outlines: the US Census Bureau's, from us-atlas, and Natural Earth's, from world-atlas.
import * as Plot from '@observablehq/plot';
import type { Feature, FeatureCollection } from 'geojson';
import { feature } from 'topojson-client';
import type { Topology } from 'topojson-specification';
import type { Filter } from '../../explore/api.ts';
import { POSTAL } from '../../explore/states.ts';
import { type Datum, nameOf, pickable } from './picking.ts';
import type { Toggle } from './search.ts';

const LAND = { fill: 'var(--wash)', stroke: 'var(--line)' };

function outlines({ default: atlas }: { default: unknown }, name: string): Feature[] {
  const topology = atlas as Topology;
  return (feature(topology, topology.objects[name] as Topology['objects'][string]) as FeatureCollection).features;
}

/** The largest figures in words, which give the shades their scale. */
function leaders(data: Datum[]): Plot.Markish {
  const lines = data.slice(0, 4).map(nameOf);
  return Plot.text([lines.join('\n')], { frameAnchor: 'bottom-right', lineHeight: 1.3, fill: 'var(--quiet)' });
}

export async function mapOf(kind: 'states' | 'map', data: Datum[], pick: Toggle): Promise<Plot.PlotOptions> {
  const most = Math.max(...data.map(({ count }) => count), 1);
  if (kind === 'states') {
    const states = outlines(await import('us-atlas/states-albers-10m.json'), 'states');
    const shapeOf = ({ filters }: Datum): Feature | undefined =>
      states.find(({ id }) => POSTAL[Number(id) - 1] === filters[0]?.label);
    const fillOpacity = ({ count }: Datum): number => 0.1 + 0.9 * Math.sqrt(count / most);
    const filled = Plot.geo(data, {
      geometry: shapeOf,
      fill: 'var(--accent)',
      fillOpacity,
      stroke: 'var(--paper)',
      strokeWidth: 0.6,
      ...pickable(data, pick),
    });
    const domain: FeatureCollection = { type: 'FeatureCollection', features: states };
    return {
      projection: { type: 'identity', domain, insetRight: 44 },
      opacity: { type: 'identity' },
      marks: [Plot.geo(states, LAND), filled, leaders(data)],
    };
  }
  const centre = ({ filters: [filter] }: Datum): [number, number] => {
    const [south, west, north, east] = (filter as Filter & { box: [number, number, number, number] }).box;
    return [(west + east) / 2, (south + north) / 2];
  };
  const corners = data.map(centre).flatMap(([lon, lat]) => [
    [lon - 1, lat - 1],
    [lon + 1, lat + 1],
  ]);
  const dots = {
    x: (datum: Datum) => centre(datum)[0],
    y: (datum: Datum) => centre(datum)[1],
    r: 'count',
    fill: 'var(--accent)',
    fillOpacity: 0.6,
  };
  return {
    projection: {
      type: 'mercator',
      inset: 10,
      domain: corners.length > 0 ? { type: 'MultiPoint', coordinates: corners } : undefined,
    },
    r: { range: [1, 8], domain: [0, most] },
    marks: [
      Plot.geo(outlines(await import('world-atlas/countries-110m.json'), 'countries'), LAND),
      Plot.dot(data, { ...dots, ...pickable(data, pick) }),
    ],
  };
}
