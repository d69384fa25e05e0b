import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import type { Path } from '../../tree.ts';
import { type Branch, branch, describe, items } from '../wording.ts';
import { freeName, isWithin, kindsOf, starter, useEditing } from './editing.ts';
import { partOf, partSchemas } from './editor.tsx';

/** A tab for each part of the pipeline. */
export function Outline({
  schema,
  tree,
  part,
  open,
  added,
}: {
  schema: JsonSchema;
  tree: Branch;
  part: Path;
  open(path: Path): void;
  added(path: Path): void;
}): VNode {
  const { change, keysAt, mistakes } = useEditing();
  function tab(path: Path, title: string, detail: string): VNode {
    const isWrong = mistakes.some((mistake) => isWithin(partOf(mistake.path), path));
    return (
      <button
        type="button"
        key={path.join()}
        class={isWrong ? 'wrong' : ''}
        title={isWrong ? 'Has a mistake' : undefined}
        aria-current={isWithin(path, part)}
        onClick={() => open(path)}
      >
        <strong>{title}</strong> <span>{detail}</span>
      </button>
    );
  }
  function adder(what: 'step' | 'sink', path: Path): VNode {
    const of = partSchemas(schema)[what];
    function add(kind: string): void {
      change({ path, value: { [kind]: starter(of.properties?.[kind] ?? {}) } });
      added(path);
    }
    return <Adder what={what} kinds={kindsOf(of)} add={add} />;
  }
  return (
    <nav class="panel outline parts" aria-label="Parts of the pipeline">
      <h2>Source</h2>
      {tab(['source'], describe(tree.source).kind, describe(tree.source).detail)}
      <h2>Steps</h2>
      {items(tree.steps).map((step, at) => tab(['steps', at], describe(step).kind, describe(step).detail))}
      {adder('step', ['steps', items(tree.steps).length])}
      <h2>Sinks</h2>
      {keysAt(['sinks']).map((sink) => tab(['sinks', sink], sink, describe(branch(tree.sinks)[sink]).kind))}
      {adder('sink', ['sinks', freeName(keysAt(['sinks']), 'sink')])}
      <h2>Pipeline</h2>
      {tab(['rest'], 'Settings', 'id, aggregates, schedule…')}
      {tab(['text'], 'YAML', 'with your edits')}
    </nav>
  );
}

function Adder({ what, kinds, add }: { what: string; kinds: string[]; add(kind: string): void }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <div class="adder">
      <button type="button" class="add" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        + Add a {what}
      </button>
      {isOpen &&
        kinds.map((kind) => (
          <button
            type="button"
            key={kind}
            aria-label={`Add ${kind}`}
            onClick={() => {
              setOpen(false);
              add(kind);
            }}
          >
            {kind}
          </button>
        ))}
    </div>
  );
}
