import { isDeepStrictEqual } from 'node:util';
import { connect as connectToOpenSearch } from '../../connectors/sinks/opensearch/client.ts';
import type { OpenSearchSettings } from '../../connectors/sinks/opensearch/settings.ts';
import { connectToSolr } from '../../connectors/sinks/solr/cluster/client.ts';
import type { SolrSettings } from '../../connectors/sinks/solr/settings.ts';
import type { Registry } from '../../core/connector.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import type { Storage } from '../../core/storage.ts';
import { historyOfPipeline } from '../../engine/ownership/identity.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { type Redact, redactedFault, redactor } from '../../engine/pipeline/redact.ts';
import type { ChartSettings } from '../../engine/pipeline/schema.ts';
import { serviceAddress } from '../../engine/pipeline/services.ts';
import { snapshot } from '../builder/snapshot.ts';
import type { Params } from '../runs/api.ts';
import { masked } from '../runs/params.ts';
import { MASK } from '../tree.ts';
import type { Explored, Results, Search } from './api.ts';
import type { OpenIndex } from './driver.ts';
import { QueryVectors } from './meaning.ts';
import { openOpenSearch } from './opensearch.ts';
import { resultsOf, type Subject } from './results.ts';
import { embedPartsOf, type SinkPart, sinkPartOf } from './sink-part.ts';
import { openSolr } from './solr.ts';
import { type Column, survey } from './survey.ts';

type SearchSink = { solr?: SolrSettings; opensearch: OpenSearchSettings };

/** One search sink, with its placeholders filled. */
interface Place {
  /** The filled settings of the sink and the charts. */
  basis: unknown;
  engine: string;
  charts: ChartSettings[] | undefined;
  open: OpenIndex;
  /** The fields, and the version of the index that had them. */
  known?: { version: string; columns: Column[] };
}

/** A sink as the latest run had it. */
interface Found extends SinkPart {
  key: string;
  place: Place;
  given: Params;
  /** What the page may see. */
  shown: Pick<Explored, 'collection' | 'params'>;
  redact: Redact;
}

/** How many documents a search by meaning finds. */
const NEAREST = 50;
const NOTHING: Results = { found: 0, start: 0, hits: [], facets: [], charts: [], notices: [] };

/** Searches the indexes that pipelines write to. */
export class Explorer {
  private readonly places = new Map<string, Place>();
  private readonly vectors = new QueryVectors();
  private readonly registry: Registry;
  private readonly store: Storage;

  constructor(registry: Registry, store: Storage) {
    this.registry = registry;
    this.store = store;
  }

  async explore(file: PipelineFile, search: Search): Promise<Explored> {
    const [at, began] = [new Date().toISOString(), performance.now()];
    const found = await this.find(file, search.sink).catch(async (error: unknown) => {
      // The whole file's message has the right line numbers.
      throw new Fault('pipeline', (await snapshot(file, this.registry)).problem ?? messageOf(error));
    });
    if (found === undefined) return { sinks: [], sink: '', collection: '', params: {}, at, ms: 0, ...NOTHING };
    const { sinks, sink, place, key, shown, redact } = found;
    try {
      const subject = await subjectOf(place);
      const results = subject ? await this.search(subject, search, file, found) : NOTHING;
      return { sinks, sink, ...shown, at, ms: Math.round(performance.now() - began), ...results };
    } catch (error) {
      // A local server may come back at another address.
      this.places.delete(key);
      const advice = `Check that ${place.engine} is running, and the settings of the sink "${sink}".`;
      throw new Fault('permanent', `${redact(messageOf(error))}\n${advice}`);
    }
  }

  private async find(file: PipelineFile, wanted: string | undefined): Promise<Found | undefined> {
    const part = sinkPartOf(file, wanted);
    if (!part) return undefined;
    const latest = part.params.length > 0 ? await latestParams(this.store, file) : {};
    // The file may have lost a parameter since the run.
    const given = Object.fromEntries(Object.entries(latest).filter(([name]) => part.params.includes(name)));
    const { settings, secrets, params } = await define(part.file, given, this.registry).catch(
      async (error: unknown) => {
        throw redactedFault(error, (await masked(file, given, this.registry)).redact);
      },
    );
    const sink = settings.sinks[part.sink] as SearchSink;
    const collection = sink.solr ? sink.solr.collection : sink.opensearch.index;
    const charts = settings.charts?.filter((chart) => (chart.sink ?? part.sink) === part.sink);

    const mask = await masked(file, params, this.registry);
    const shown = {
      collection: withoutSecrets(collection, [...mask.secrets.keys()]),
      params: Object.fromEntries(Object.entries(mask.params).filter(([name]) => Object.hasOwn(given, name))),
    };
    const hideOwn = redactor(secrets, [collection]);
    const redact: Redact = (text) => mask.redact(hideOwn(text).replaceAll(collection, () => shown.collection));

    const [key, basis] = [JSON.stringify([file.name, part.sink]), [sink, charts]];
    let place = this.places.get(key);
    if (!place || !isDeepStrictEqual(place.basis, basis))
      place = {
        basis,
        charts,
        ...(await connectTo(sink, collection, file.directory).catch((error: unknown) => {
          throw redactedFault(error, redact);
        })),
      };
    this.places.set(key, place);
    return { ...part, key, place, given, shown, redact };
  }

  /** Where the text cannot be embedded, the search is by its words, and says so. */
  private async search(subject: Subject, search: Search, file: PipelineFile, found: Found): Promise<Results> {
    const { sink, given, redact } = found;
    const { index, columns } = subject;
    const vectors = columns.filter(({ kind, list }) => kind === 'vector' && !list);
    let [meaning, ids, failures]: [Results['meaning'], string[] | undefined, string[]] = [undefined, undefined, []];
    try {
      const parts = vectors.length > 0 && index.nearest ? embedPartsOf(file, sink, given) : undefined;
      const field = vectors.find(({ name }) => parts?.has(name));
      const part = field && parts?.get(field.name);
      meaning = part && 'offered';
      if (part && search.byMeaning && search.q.trim())
        ids = await index.nearest?.(field, await this.vectors.of(part, given, search.q), NEAREST);
    } catch (error) {
      failures = [`Cannot search by meaning, so this search is by words. ${redact(messageOf(error))}`];
    }
    const results = await resultsOf(subject, search, ids);
    return { ...results, meaning: ids ? 'used' : meaning, notices: [...failures, ...results.notices] };
  }
}

/** Those of the latest run that is no replay. One that was refused wrote nothing. */
async function latestParams(store: Storage, file: PipelineFile): Promise<Params> {
  for await (const { run, refused } of (await historyOfPipeline(store, file)).runs())
    if (run.replays === undefined && !refused) return run.params;
  return {};
}

/** Unlike a message, a name loses even the shortest. */
function withoutSecrets(name: string, secrets: string[]): string {
  const longestFirst = secrets.filter(Boolean).sort((a, b) => b.length - a.length);
  return longestFirst.reduce((text, secret) => text.replaceAll(secret, MASK), name);
}

async function connectTo(
  { solr, opensearch }: SearchSink,
  collection: string,
  directory: string,
): Promise<Pick<Place, 'engine' | 'open'>> {
  const context = { directory, service: serviceAddress };
  const client = await (solr ? connectToSolr(solr, context) : connectToOpenSearch(opensearch, context));
  return { engine: solr ? 'Solr' : 'OpenSearch', open: () => (solr ? openSolr : openOpenSearch)(client, collection) };
}

/** The fields are surveyed again whenever the index has changed. */
async function subjectOf(place: Place): Promise<Subject | undefined> {
  const { charts, known } = place;
  const index = await place.open();
  if (!index || index.isEmpty) return undefined;
  const charted = charts?.flatMap(({ x, y }) => [x, y ?? []].flat()) ?? [];
  const columns = known?.version === index.version ? known.columns : await survey(index, charted, known?.columns);
  place.known = { version: index.version, columns };
  return { index, columns, charts };
}
