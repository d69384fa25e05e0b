import type { RunScope } from '../../../core/run.ts';
import { compareDeclared } from '../search/schema/declared.ts';
import type { SearchSettings } from '../search/settings.ts';
import type { Index } from './indexes.ts';
import { HIDDEN, Mapping, type Mappings, type Origin } from './schema/mapping.ts';

type Shape = Pick<Index, 'mappings' | 'settings'>;

/** No fields yet, so that those of an index template stand. A field and its objects and keyword each count as one. */
const NEW: Shape = {
  mappings: { _meta: { penstock: { ours: true } } },
  settings: { 'index.mapping.total_fields.limit': '20000' },
};

/** Settings that tell of one index's past or state, and that another cannot or should not be given. */
const NOT_COPIED =
  /^index\.(uuid|creation_date|provided_name|verified_\w+|(version|history|blocks|resize|shrink|remote_store|routing\.allocation\.initial_recovery)\..*)$/;

/** A field that `_source` lacks is in no hit, and is gone once someone else updates the document. */
function hiding(mappings: Mappings): Mappings {
  const { _source } = mappings;
  if (_source?.enabled === false) return mappings;
  return { ...mappings, _source: { ..._source, excludes: [...new Set([...(_source?.excludes ?? []), HIDDEN])] } };
}

export function newShape(): Shape {
  return { ...NEW, mappings: hiding(NEW.mappings) };
}

/** A rebuild's index is like the live one, but for the fields to which `fields` gives another type. */
export function generationShape(name: string, live: Shape = NEW, settings: SearchSettings, scope: RunScope): Shape {
  const mapping = new Mapping(live.mappings);
  const { conflicts } = compareDeclared(settings.fields, mapping, { ascii: false, fresh: true });
  const lists = Object.keys(settings.children).filter((list) => !mapping.isNested(list));
  const kept = mapping.without([...conflicts.map(({ field }) => field.name), ...lists]).mappings;
  const { ours = false } = kept._meta?.penstock ?? {};
  const origin: Origin = {
    index: name,
    ours,
    alias: settings.collection,
    pipeline: scope.run.pipeline,
    tag: scope.tag,
  };
  return {
    mappings: hiding({ ...kept, _meta: { ...kept._meta, penstock: origin } }),
    settings: Object.fromEntries(Object.entries(live.settings).filter(([key]) => !NOT_COPIED.test(key))),
  };
}
