import { ReplyError } from '../../connectors/sinks/search/reply-error.ts';
import { connectToSolr } from '../../connectors/sinks/solr/cluster/client.ts';
import type { SolrSettings } from '../../connectors/sinks/solr/settings.ts';
import type { Registry } from '../../core/connector.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import type { Definition } from '../../engine/pipeline/definition.ts';
import { redactor } from '../../engine/pipeline/redact.ts';
import { serviceAddress } from '../../engine/pipeline/services.ts';
import type { Explored, Search } from './api.ts';
import { type FacetReply, termsAxis } from './axes.ts';
import { chartQuery, chartsFor, facetColumns } from './charts.ts';
import { Collection, type Survey } from './collection.ts';
import { type HitsReply, hitParams, hitsOf, matching } from './query.ts';
import { solrPartOf } from './solr-part.ts';

/** One Solr sink of one version of a pipeline file. */
interface Place {
  text: string;
  definition: Definition;
  sinks: string[];
  sink: string;
  collection: Collection;
  survey?: Survey;
  /** How many documents the collection had when the survey was made. */
  surveyedAt?: number;
}

const FACET_VALUES = 8;
const NOTHING = { found: 0, ms: 0, hits: [], facets: [], charts: [], notices: [] };

/** Searches the collections that pipelines write to. */
export class Explorer {
  private readonly places = new Map<string, Place>();
  private readonly registry: Registry;

  constructor(registry: Registry) {
    this.registry = registry;
  }

  async explore(file: PipelineFile, search: Search): Promise<Explored> {
    const began = performance.now();
    const place = await this.place(file, search.sink);
    if (place === undefined) return { sinks: [], sink: '', collection: '', ...NOTHING };
    const { sinks, sink, collection, definition } = place;
    const about = { sinks, sink, collection: collection.name };
    try {
      const found = await ask(place, search);
      return { ...about, ...found, ms: Math.round(performance.now() - began) };
    } catch (error) {
      // Solr answers a POST to a collection that it does not have with either of these.
      if (error instanceof ReplyError && (error.status === 404 || error.status === 405))
        return { ...about, ...NOTHING };
      const message = redactor(definition.secrets, [collection.name])(messageOf(error));
      throw new Fault('permanent', `${message}\nCheck that Solr is running, and the settings of the sink "${sink}".`);
    }
  }

  private async place(file: PipelineFile, wanted: string | undefined): Promise<Place | undefined> {
    const key = JSON.stringify([file.name, wanted]);
    const known = this.places.get(key);
    if (known?.text === file.text) return known;
    const definition = await solrPartOf(file, this.registry);
    if (definition === undefined) return undefined;
    const sinks = Object.keys(definition.settings.sinks);
    const sink = sinks.find((name) => name === wanted) ?? (sinks[0] as string);
    const settings = definition.settings.sinks[sink]?.solr as SolrSettings;
    const client = await connectToSolr(settings, { directory: file.directory, service: serviceAddress });
    const place = { text: file.text, definition, sinks, sink, collection: new Collection(client, settings.collection) };
    this.places.set(key, place);
    return place;
  }
}

/** The fields are surveyed again once the collection has grown or shrunk by a quarter. */
async function surveyOf(place: Place): Promise<Survey> {
  const { numFound } = (
    await place.collection.select<HitsReply>([
      ['q', '*:*'],
      ['rows', 0],
    ])
  ).response;
  if (place.survey === undefined || Math.abs(numFound - (place.surveyedAt ?? 0)) > numFound / 4) {
    [place.survey, place.surveyedAt] = [await place.collection.survey(), numFound];
  }
  return place.survey;
}

async function ask(
  place: Place,
  search: Search,
): Promise<Pick<Explored, 'found' | 'hits' | 'facets' | 'charts' | 'notices'>> {
  const { collection, definition, sink } = place;
  const survey = await surveyOf(place);
  const { columns } = survey;
  const wanted = definition.settings.charts?.filter((chart) => (chart.sink ?? sink) === sink) ?? chartsFor(columns);
  const charts = wanted.map((settings) => chartQuery(settings, columns));
  const facets = facetColumns(columns).map((column) => ({ field: column.name, axis: termsAxis(column, FACET_VALUES) }));
  const query = matching(search, survey);
  // Each in a request of its own, so that Solr counts them side by side.
  const count = async (facet: object): Promise<unknown> =>
    (
      await collection.select<{ facets?: { it?: unknown } }>([
        ...query,
        ['rows', 0],
        ['json.facet', JSON.stringify({ it: facet })],
      ])
    ).facets?.it;
  const [reply, faceted, charted] = await Promise.all([
    collection.select<HitsReply>([...query, ...hitParams(search, survey)]),
    Promise.all(
      facets.map(async ({ field, axis }) => ({ field, buckets: axis.read((await count(axis.facet)) as FacetReply) })),
    ),
    Promise.all(charts.flatMap((chart) => (chart ? [count(chart.facet).then(chart.read)] : []))),
  ]);
  const undrawn = columns.length > 0 ? wanted.filter((_, at) => !charts[at]) : [];
  const notices = undrawn.map(
    ({ x, y }) => `No chart of ${[x, y ?? []].flat().join(' against ')}: the documents have no such field to draw.`,
  );
  return { found: reply.response.numFound, hits: hitsOf(reply, survey), facets: faceted, charts: charted, notices };
}
