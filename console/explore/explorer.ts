import { connect as connectToOpenSearch } from '../../connectors/sinks/opensearch/client.ts';
import type { OpenSearchSettings } from '../../connectors/sinks/opensearch/settings.ts';
import { connectToSolr } from '../../connectors/sinks/solr/cluster/client.ts';
import type { SolrSettings } from '../../connectors/sinks/solr/settings.ts';
import type { Registry } from '../../core/connector.ts';
import { Fault, messageOf } from '../../core/faults.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { define } from '../../engine/pipeline/definition.ts';
import { type Redact, redactor } from '../../engine/pipeline/redact.ts';
import type { ChartSettings } from '../../engine/pipeline/schema.ts';
import { serviceAddress } from '../../engine/pipeline/services.ts';
import { redactorOf } from '../builder/secrets/masks.ts';
import { secretsOf, snapshot } from '../builder/snapshot.ts';
import type { Explored, Results, Search } from './api.ts';
import type { OpenIndex } from './driver.ts';
import { QueryVectors } from './meaning.ts';
import { openOpenSearch } from './opensearch.ts';
import { resultsOf, type Subject } from './results.ts';
import { embedPartsOf, type SinkPart, sinkPartOf } from './sink-part.ts';
import { openSolr } from './solr.ts';
import { type Column, survey } from './survey.ts';

/** One search sink, as one version of a pipeline file has it. */
interface Place {
  text: string;
  engine: string;
  collection: string;
  charts: ChartSettings[] | undefined;
  redact: Redact;
  open: OpenIndex;
  /** The fields, and the version of the index that had them. */
  known?: { version: string; columns: Column[] };
}

/** How many documents a search by meaning finds. */
const NEAREST = 50;
const NOTHING: Results = { found: 0, start: 0, hits: [], facets: [], charts: [], notices: [] };

/** Searches the indexes that pipelines write to. */
export class Explorer {
  private readonly places = new Map<string, Place>();
  private readonly vectors = new QueryVectors();
  private readonly registry: Registry;

  constructor(registry: Registry) {
    this.registry = registry;
  }

  async explore(file: PipelineFile, search: Search): Promise<Explored> {
    const [at, began] = [new Date().toISOString(), performance.now()];
    const found = await this.find(file, search.sink).catch(async (error: unknown) => {
      // The whole file's message has the right line numbers.
      throw new Fault('pipeline', (await snapshot(file, this.registry)).problem ?? messageOf(error));
    });
    if (found === undefined) return { sinks: [], sink: '', collection: '', at, ms: 0, ...NOTHING };
    const { sinks, sink, place, key } = found;
    try {
      const subject = await subjectOf(place);
      const results = subject ? await this.search(subject, search, file, sink) : NOTHING;
      return { sinks, sink, collection: place.collection, at, ms: Math.round(performance.now() - began), ...results };
    } catch (error) {
      // A local server may come back at another address.
      this.places.delete(key);
      const advice = `Check that ${place.engine} is running, and the settings of the sink "${sink}".`;
      throw new Fault('permanent', `${place.redact(messageOf(error))}\n${advice}`);
    }
  }

  private async find(
    file: PipelineFile,
    wanted: string | undefined,
  ): Promise<(SinkPart & { place: Place; key: string }) | undefined> {
    const part = sinkPartOf(file, wanted);
    if (!part) return undefined;
    const key = JSON.stringify([file.name, part.sink]);
    const known = this.places.get(key);
    const place = known?.text === part.file.text ? known : await placeOf(part, this.registry);
    this.places.set(key, place);
    return { ...part, place, key };
  }

  /** Where the text cannot be embedded, the search is by its words, and says so. */
  private async search(subject: Subject, search: Search, file: PipelineFile, sink: string): Promise<Results> {
    const { index, columns } = subject;
    const vectors = columns.filter(({ kind, list }) => kind === 'vector' && !list);
    let [meaning, ids, failures]: [Results['meaning'], string[] | undefined, string[]] = [undefined, undefined, []];
    try {
      const parts = vectors.length > 0 && index.nearest ? embedPartsOf(file, sink) : undefined;
      const field = vectors.find(({ name }) => parts?.has(name));
      const part = field && parts?.get(field.name);
      meaning = part && 'offered';
      if (part && search.byMeaning && search.q.trim())
        ids = await index.nearest?.(field, await this.vectors.of(part, search.q), NEAREST);
    } catch (error) {
      const redact = redactorOf(secretsOf(await snapshot(file, this.registry)));
      failures = [`Cannot search by meaning, so this search is by words. ${redact(messageOf(error))}`];
    }
    const results = await resultsOf(subject, search, ids);
    return { ...results, meaning: ids ? 'used' : meaning, notices: [...failures, ...results.notices] };
  }
}

async function placeOf({ file, sink }: SinkPart, registry: Registry): Promise<Place> {
  const { settings, secrets } = await define(file, {}, registry);
  const { solr, opensearch } = settings.sinks[sink] as { solr?: SolrSettings; opensearch: OpenSearchSettings };
  const context = { directory: file.directory, service: serviceAddress };
  const collection = solr ? solr.collection : opensearch.index;
  const client = await (solr ? connectToSolr(solr, context) : connectToOpenSearch(opensearch, context));
  return {
    text: file.text,
    engine: solr ? 'Solr' : 'OpenSearch',
    collection,
    charts: settings.charts?.filter((chart) => (chart.sink ?? sink) === sink),
    redact: redactor(secrets, [collection]),
    open: () => (solr ? openSolr : openOpenSearch)(client, collection),
  };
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
