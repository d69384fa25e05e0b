import type { VNode } from 'preact';
import type { JsonSchema } from '../../../engine/pipeline/json-schema.ts';
import type { Path } from '../../tree.ts';
import { Press } from '../parts.tsx';
import { type Branch, branch, items } from '../wording.ts';
import { useEditing } from './editing.ts';
import { Form, Settings } from './form.tsx';
import { Key } from './inputs.tsx';

const OF_SOURCE = ['source', 'format'];
const IN_NO_FORM = ['$schema', 'name', 'tests'];

/** The part of the builder whose form has a setting. What is in no form belongs to the file's text. */
export function partOf([section, key]: Path): Path {
  if (section === 'steps' || section === 'sinks') return key === undefined ? ['text'] : [section, key];
  if (section === undefined || IN_NO_FORM.includes(String(section))) return ['text'];
  return OF_SOURCE.includes(String(section)) ? ['source'] : ['rest'];
}

export const partSchemas = ({ properties }: JsonSchema): { step: JsonSchema; sink: JsonSchema } => ({
  step: properties?.steps?.items as JsonSchema,
  sink: properties?.sinks?.additionalProperties as JsonSchema,
});

/** The form of one part. `follow` is told where a step that is moved, or a sink that is renamed, has gone. */
export function Editor({
  schema,
  tree,
  part,
  follow,
  remove,
}: {
  schema: JsonSchema;
  tree: Branch;
  part: Path;
  follow(path: Path): void;
  remove(): void;
}): VNode {
  const { change } = useEditing();
  const [section, key = ''] = part;
  if (section === 'source' || section === 'rest') {
    const only = Object.keys(schema.properties ?? {}).filter((one) => partOf([one])[0] === section);
    return <Settings schema={schema} path={[]} value={tree} label="pipeline" only={only} />;
  }
  const what = section === 'steps' ? 'step' : 'sink';
  const value = what === 'step' ? items(tree.steps)[Number(key)] : branch(tree.sinks)[key];
  if (value === undefined) return <p class="quiet">The file no longer has this {what}.</p>;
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
      {what === 'sink' && (
        <fieldset>
          <legend>name</legend>
          <Key path={part} label="Name of the sink" renamed={(name) => follow(['sinks', name])} />
        </fieldset>
      )}
      <Form schema={partSchemas(schema)[what]} path={part} value={value} label={what} />
      <div class="buttons foot">
        {what === 'step' && move(-1, 'Move up')}
        {what === 'step' && move(1, 'Move down')}
        <button type="button" class="danger" onClick={remove}>
          Remove {what}
        </button>
      </div>
    </>
  );
}
