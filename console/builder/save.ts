import { Fault } from '../../core/faults.ts';
import type { PipelineFile } from '../../engine/pipeline/catalog.ts';
import { pathText, valueAt } from '../../engine/pipeline/yaml-file.ts';
import type { Tree } from '../tree.ts';
import type { Workspace } from '../workspace.ts';
import type { Conflict, Edit, Saved, Saving, Side } from './api.ts';
import { applyEdits, edited } from './draft.ts';
import { redactorOf } from './secrets/masks.ts';
import { type Snapshot, snapshot } from './snapshot.ts';
import { load, print } from './yaml/document.ts';
import { withOwnLines } from './yaml/layout.ts';
import { Merge, twinsOf } from './yaml/merge.ts';

/** Applies the edits to the file as it is now. It asks first about conflicts, and before it breaks what works. */
export async function save(workspace: Workspace, name: string, saving: Saving): Promise<Saved> {
  const { registry } = workspace;
  const file = await workspace.find(name);
  const { disk, base, result, broken, secrets } = await edited(file, registry, saving);
  if (broken[0]) throw new Fault('pipeline', `${pathText(broken[0].path)}: ${broken[0].text}`);
  if (disk.version.text === undefined)
    throw new Fault('pipeline', `${file.name} is no longer valid YAML. Mend it in your editor, and save again.`);

  let { text } = result.file;
  if (base.file.text !== file.text) {
    const winner = saving.resolution?.disk === disk.version.id ? saving.resolution.winner : undefined;
    const merged = rebased(base, saving.edits, disk, winner ?? 'disk');
    const { conflicts } = merged;
    if (conflicts.length > 0 && !winner) return { outcome: 'conflict', disk: disk.version.id, conflicts };
    text = merged.text;
  }
  const next = { ...file, text: withOwnLines(text, file) };
  const { problem, isMiswritten } = await snapshot(next, registry, { isDraft: true });
  const isWorse = !disk.problem || (isMiswritten && !disk.isMiswritten);
  if (problem && isWorse && !saving.anyway) return { outcome: 'invalid', problem: redactorOf(secrets)(problem) };
  // Loading plug-ins takes long enough for an editor to have saved meanwhile.
  if ((await workspace.find(name)).text !== file.text) return save(workspace, name, saving);
  if (next.text !== file.text) await workspace.save(file, next.text);
  const versionOf = async (one: PipelineFile): Promise<Snapshot['version']> => (await snapshot(one, registry)).version;
  return { outcome: 'saved', disk: await versionOf(next), edited: await versionOf(result.file) };
}

function rebased(base: Snapshot, edits: Edit[], disk: Snapshot, winner: Side): { text: string; conflicts: Conflict[] } {
  const [old, mine, theirs] = [load(base.file.text), load(base.file.text), load(disk.file.text)];
  const merge = new Merge(twinsOf(old.contents, mine.contents), winner);
  applyEdits(mine.contents, edits, base);
  merge.collections(old.contents, mine.contents, theirs.contents);
  const conflicts = merge.conflicts.map(({ path, isOnDisk }) => ({
    where: pathText(path),
    onDisk: isOnDisk ? (valueAt(disk.tree, path) as Tree) : undefined,
  }));
  return { text: print(theirs, disk.file), conflicts };
}
