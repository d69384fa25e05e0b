import { hash, randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { opensearch } from '../../connectors/sinks/opensearch/index.ts';
import { solr } from '../../connectors/sinks/solr/index.ts';
import { DiskStorage } from '../../connectors/storage/disk.ts';
import { Fault } from '../../core/faults.ts';
import { SurveyNeeded } from '../../core/sink.ts';
import { createCompiler } from '../../engine/expressions/compiler.ts';
import { opensearchUrl } from './opensearch.ts';
import { solrUrl } from './solr.ts';

/** With `index` it is an `opensearch` sink, and with `collection` a `solr` one. */
export function searchSink(settings, directory = '.') {
  const [connector, service] = 'index' in settings ? [opensearch, opensearchUrl] : [solr, solrUrl];
  return connector.create(connector.schema.parse(settings), {
    name: 'search',
    directory,
    service,
    compiler: createCompiler({}, ''),
  });
}

export function itemOf(record, seq = 0, key = 'id') {
  const id = record[key] === undefined ? undefined : String(record[key]);
  return { record, row: { seq }, part: '', id, recordId: `row ${seq}` };
}

let runs = 0;

/**
 * Takes a search sink through a run as the engine would, with no workflow, so that a test costs only the server's time.
 * Units are loaded last to first, which is the worst order for repeated ids. Transient faults are retried.
 */
export async function loadInto(settings, units, options = {}) {
  const { key = 'id', stream = false, owner = 'owner', replays, beforePublish, onSend } = options;
  const root = options.store ?? (await mkdtemp(join(tmpdir(), 'penstock-search-')));
  const run = {
    id: `20270102T${String(++runs).padStart(6, '0')}-${randomUUID().slice(0, 8)}`,
    pipeline: 'test',
    pipelineId: owner,
    replays,
  };
  const tag = hash('sha256', owner).slice(0, 16);
  const scope = {
    run,
    stream,
    partial: stream,
    tag,
    store: new DiskStorage(root),
    scratch: `runs/${run.id}`,
    cache: 'cache',
    keptBy: (id) => `kept/${id}`,
  };
  const attempt = () => ({ token: randomUUID(), signal: new AbortController().signal, assertLive() {} });
  const sink = await searchSink(settings);
  const faults = [];
  const persist = async (action, retried = /^/) => {
    for (;;) {
      try {
        return await action();
      } catch (error) {
        if (error.kind !== 'transient' || !retried.test(error.message) || faults.push(error) > 300) throw error;
        await new Promise((resolve) => setTimeout(resolve, options.retryMs ?? 20));
      }
    }
  };

  let plan: unknown;
  const loadUnit = async (unit, pass, dies = false) => {
    const writer = await persist(() => sink.open({ scope, plan, unit, pass, attempt: attempt() }));
    const rejects = [];
    let batch = [];
    const flush = async () => {
      for (const route of new Set(batch.map(({ entry }) => entry.route))) {
        const part = batch.filter(({ entry }) => entry.route === route);
        const refusals = await persist(() => writer.send(part.map(({ entry }) => entry)));
        for (const { index, reason } of refusals) rejects.push({ id: part[index].id, reason });
        await onSend?.(writer);
      }
      batch = [];
    };
    try {
      for (const [seq, record] of units[unit].entries()) {
        const item = itemOf(record, seq, key);
        try {
          if (item.id === undefined) throw new Error('no id');
          const entry = writer.encode(item);
          if (entry) batch.push({ entry, id: item.id });
        } catch (error) {
          if (error instanceof SurveyNeeded || error instanceof Fault) throw error;
          rejects.push({ id: item.id, reason: error.message });
        }
        if (batch.length >= Math.min(writer.limits.records, options.batch ?? 1000)) await flush();
      }
      await flush();
      return { unit, state: await writer.seal(true), rejects };
    } finally {
      if (!dies) await writer.close();
    }
  };
  const loadAll = async (pass, numbers = [...units.keys()]) => {
    const outputs = [];
    for (const unit of stream || (await sink.needsOrder()) ? numbers : numbers.toReversed())
      outputs.push(await loadUnit(unit, pass));
    return outputs.sort((a, b) => a.unit - b.unit);
  };

  try {
    // Tests look at the other faults of this step.
    plan = await persist(() => sink.prepare(scope, attempt(), { inherited: [], suspect: false }), /reached all its/);
    const load = async () => {
      if (options.firstAttemptDies) await loadUnit(0, 'load', true);
      return loadAll('load');
    };
    const outputs = await load().catch(async (error) => {
      if (!(error instanceof SurveyNeeded)) throw error;
      const surveyed = await loadAll('survey');
      plan = await persist(() => sink.adapt({ scope, plan, outputs: surveyed, attempt: attempt() }));
      return load();
    });
    const rejects = outputs.flatMap((output) => output.rejects);
    const context = {
      scope,
      plan,
      outputs,
      accepted: units.flat().length - rejects.length,
      final: true,
      hasGaps: options.hasGaps,
      attempt: attempt(),
      async *rejectedIds() {
        yield rejects.map(({ id }) => id);
      },
    };
    await options.afterLoad?.();
    for (let resent = 0; !stream; resent++) {
      const wanted = await persist(() => sink.review({ ...context, attempt: attempt() }, resent));
      if (wanted.length === 0) break;
      await loadAll('resend', wanted);
    }
    await beforePublish?.(plan);
    await persist(() => sink.approve(context));
    const published = await persist(() => sink.publish(context));
    await persist(() => sink.verify(context));
    if (options.publishTwice) await sink.approve(context);
    return { ...(options.publishTwice ? await sink.publish(context) : published), rejects, faults };
  } catch (error) {
    error.notices = await sink.recover(scope);
    await sink.abandon(scope, plan).catch(() => {});
    throw error;
  } finally {
    await rm(options.store ? join(root, 'runs') : root, { recursive: true, force: true });
  }
}
