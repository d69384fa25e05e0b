import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { registry } from '../../connectors/registry.ts';
import { edited } from '../../console/builder/draft.ts';
import sample from '../../console/builder/sample-thread.ts';
import { save } from '../../console/builder/save.ts';
import { secretsIn } from '../../console/builder/secrets/find.ts';
import { generalSchema } from '../../console/builder/snapshot.ts';
import { load, print } from '../../console/builder/yaml/document.ts';
import { applyEdit } from '../../console/builder/yaml/edits.ts';
import { Workspace } from '../../console/workspace.ts';
import { folder } from './cli.ts';

/** The values that the console hides in a pipeline's settings. */
export const hiddenIn = (tree, schema = generalSchema(registry)): string[] =>
  secretsIn(tree, schema).flatMap(({ secrets }) => secrets.map(({ value }) => value));

/** The builder's server and its page's copy of the file, with no browser. `sent` is all that the page was told. */
export async function openBuilder(text: string, files = {}, name = 'p.yaml', root = folder({ ...files })) {
  const path = join(root, name);
  const workspace = new Workspace(root, registry);
  const sent: unknown[] = [];
  function told<T>(answer: T): T {
    sent.push(answer);
    return answer;
  }
  writeFileSync(path, text);
  const changed = async (changes) => edited(await workspace.find('p'), registry, changes);
  let base = told((await changed({ edits: [] })).draft).disk;
  let edits = [];
  return {
    sent,
    disk: () => readFileSync(path, 'utf8'),
    write: (next: string) => writeFileSync(path, next),
    edit: (...more) => void edits.push(...more),
    screen(): string {
      const document = load(base.text);
      for (const edit of edits) applyEdit(document.contents, edit);
      return print(document, { name, text: base.text });
    },
    mistakes: async () => told((await changed({ base: base.id, edits })).draft).mistakes,
    async sample(reading?: string) {
      const { result, secrets } = await changed({ base: base.id, edits });
      return told(await sample({ file: result.file, secrets, reading }));
    },
    async save({ winner = undefined, anyway = true, keep = false } = {}) {
      const request = { base: base.id, edits, anyway };
      let saved = told(await save(workspace, 'p', request));
      if (winner && saved.outcome === 'conflict')
        saved = told(await save(workspace, 'p', { ...request, resolution: { disk: saved.disk, winner } }));
      if (saved.outcome === 'saved' && !keep) [base, edits] = [saved.disk, []];
      return saved;
    },
  };
}
