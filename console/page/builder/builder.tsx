import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import type { Edit, Samples } from '../../builder/api.ts';
import type { Path } from '../../tree.ts';
import { FIELD, useFocus } from '../focus.ts';
import { Awaited, Failure, Notices, Press, Problem, Scroller } from '../parts.tsx';
import { about, useAnswer } from '../requests.ts';
import { type Branch, branch, describe, items } from '../wording.ts';
import { useDraft } from './draft.ts';
import { type Change, Form, freeName, Key, kindsOf, Settings, starter } from './form.tsx';
import { Sample } from './samples.tsx';

const OF_SOURCE = ['source', 'format'];
const ELSEWHERE = [...OF_SOURCE, 'steps', 'sinks', '$schema', 'name', 'tests'];

export function Builder({ name }: { name: string }): VNode {
  const { data: general, error: unread, again: reread } = useAnswer<JsonSchema>('schema');
  const { draft, tree: edited, changes, error, again, change, save, discard } = useDraft(name);
  const samples = useAnswer<Samples>(draft && !draft.problem ? about(name, '/sample') : undefined, changes, {
    delay: 200,
  });
  // Each visit to a part has a form of its own. A part that is renamed or moved keeps its form, and so the focus.
  const [{ part, visit }, setPlace] = useState<{ part: Path; visit: number }>({ part: ['source'], visit: 0 });
  const [box, focusNext] = useFocus();
  if (!draft) return <Awaited what="the builder" error={error} again={again} />;
  const schema = draft.schema ?? general;
  if (!schema) return <Awaited what="the builder" error={unread} again={reread} />;
  if (draft.text === undefined) {
    return (
      <Failure title="The builder needs valid YAML" text={draft.problem}>
        Mend the file in your editor, then reload this page.
      </Failure>
    );
  }

  const tree = branch(edited ?? draft.tree);
  const stepSchema = schema.properties?.steps?.items as JsonSchema;
  const sinkSchema = schema.properties?.sinks?.additionalProperties as JsonSchema;
  const open = (path: Path): void => setPlace({ part: path, visit: visit + 1 });
  const follow = (path: Path): void => setPlace({ part: path, visit });
  function remove(): void {
    change({ path: part });
    open(part[0] === 'steps' && part[1] !== 0 ? ['steps', Number(part[1]) - 1] : ['source']);
    focusNext('.parts [aria-current=true]');
  }
  const tab = (path: Path, title: string, detail = ''): VNode => (
    <button type="button" key={path.join()} aria-current={path.join() === part.join()} onClick={() => open(path)}>
      <strong>{title}</strong> <span>{detail}</span>
    </button>
  );
  const adder = (what: string, of: JsonSchema, path: Path): VNode => (
    <Adder
      what={what}
      kinds={kindsOf(of)}
      add={(kind) => {
        change({ path, value: { [kind]: starter(of.properties?.[kind] ?? {}) } });
        open(path);
        focusNext(`.editor ${FIELD}`);
      }}
    />
  );
  const dirty = changes.edits.length > 0;
  return (
    <div class="builder" ref={box}>
      <nav class="panel outline parts" aria-label="Parts of the pipeline">
        <h2>Source</h2>
        {tab(['source'], describe(tree.source).kind, describe(tree.source).detail)}
        <h2>Steps</h2>
        {items(tree.steps).map((step, at) => tab(['steps', at], describe(step).kind, describe(step).detail))}
        {adder('step', stepSchema, ['steps', items(tree.steps).length])}
        <h2>Sinks</h2>
        {Object.entries(branch(tree.sinks)).map(([sink, settings]) =>
          tab(['sinks', sink], sink, describe(settings).kind),
        )}
        {adder('sink', sinkSchema, ['sinks', freeName(branch(tree.sinks), 'sink')])}
        <h2>Pipeline</h2>
        {tab(['rest'], 'Settings', 'id, aggregates, schedule…')}
        {tab(['text'], 'YAML', 'as it will be saved')}
      </nav>
      <div class="panel editor">
        {part[0] === 'text' ? (
          <Scroller label="The file">
            <pre>{draft.text}</pre>
          </Scroller>
        ) : (
          edited !== undefined && <Editor key={visit} {...{ schema, tree, part, change, follow, remove }} />
        )}
        <div class="spread saving">
          <Problem text={error ?? draft.problem ?? samples.error} />
          <span class="quiet" role="status">
            {dirty ? 'Unsaved edits' : 'Saved'}
          </span>
          <div class="buttons">
            <Press
              off={!dirty}
              act={() => {
                discard();
                open(['source']);
              }}
            >
              Discard
            </Press>
            <Press look="primary" off={!dirty} act={save}>
              Save
            </Press>
          </div>
        </div>
      </div>
      <div class={`samples ${draft.problem || samples.error ? 'outdated' : ''}`}>
        <Notices
          about="these first records"
          all={[
            ...(dirty ? [] : JSON.parse(sessionStorage.getItem(`notices ${name}`) ?? '[]')),
            ...(samples.data?.notices ?? []),
          ]}
        />
        <Around part={part} samples={samples.data} />
      </div>
    </div>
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

function Editor({
  schema,
  tree,
  part,
  change,
  follow,
  remove,
}: {
  schema: JsonSchema;
  tree: Branch;
  part: Path;
  change: Change;
  follow(path: Path): void;
  remove(): void;
}): VNode | null {
  const [section, key = ''] = part;
  const { steps, sinks } = schema.properties ?? {};
  if (section === 'source' || section === 'rest') {
    const only =
      section === 'source' ? OF_SOURCE : Object.keys(schema.properties ?? {}).filter((one) => !ELSEWHERE.includes(one));
    return <Settings schema={schema} path={[]} value={tree} change={change} label="pipeline" only={only} />;
  }
  const isStep = section === 'steps';
  const value = isStep ? items(tree.steps)[Number(key)] : branch(tree.sinks)[key];
  if (value === undefined) return null;
  function rename(edit: Edit): void {
    change(edit);
    if ('rename' in edit) follow(['sinks', edit.rename]);
  }
  const move = (by: number, title: string): VNode => (
    <Press
      off={items(tree.steps)[Number(key) + by] === undefined}
      act={() => {
        change({ path: part, move: by });
        follow(['steps', Number(key) + by]);
      }}
    >
      {title}
    </Press>
  );
  return (
    <>
      {!isStep && (
        <fieldset>
          <legend>name</legend>
          <Key among={branch(tree.sinks)} path={part} change={rename} label="Name of the sink" />
        </fieldset>
      )}
      <Form
        schema={(isStep ? steps?.items : sinks?.additionalProperties) as JsonSchema}
        path={part}
        value={value}
        change={change}
        label={isStep ? 'step' : 'sink'}
      />
      <div class="buttons foot">
        {isStep && move(-1, 'Move up')}
        {isStep && move(1, 'Move down')}
        <button type="button" class="danger" onClick={remove}>
          Remove {isStep ? 'step' : 'sink'}
        </button>
      </div>
    </>
  );
}

function Around({ part: [section, key = 0], samples }: { part: Path; samples: Samples | undefined }): VNode {
  const stages = samples?.stages ?? [];
  if (section === 'source') return <Sample title="From the source" sampled={stages[0]} />;
  if (section !== 'steps' && section !== 'sinks') return <Sample title="After the steps" sampled={stages.at(-1)} />;
  const [before, after] =
    section === 'steps' ? [stages[Number(key)], stages[Number(key) + 1]] : [stages.at(-1), samples?.sinks[key]];
  return (
    <>
      <Sample title="Before" sampled={before} />
      <Sample title={section === 'steps' ? 'After' : 'To this sink'} sampled={after} before={before} />
    </>
  );
}
