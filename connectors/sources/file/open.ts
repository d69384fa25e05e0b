import type { Context } from '../../../core/connector.ts';
import { Fault } from '../../../core/faults.ts';
import { schemeOf } from '../../../core/url.ts';
import { openRemote } from '../../storage/index.ts';
import { type Location, parseLocation, rootOf } from '../../storage/location.ts';
import { withSlashes } from '../../storage/real-path.ts';
import { type ArchivePath, Folder } from './folder.ts';
import type { FileSettings } from './index.ts';
import { disk, remoteTree } from './tree.ts';

export async function openFolder(settings: FileSettings, { directory, outputs, written }: Context): Promise<Folder> {
  const { path, ssh } = settings;
  if (/^https?$/.test(schemeOf(path) ?? ''))
    throw new Fault('pipeline', 'its path is an HTTP URL, which the http source reads. Write http: { url: … }.');
  const location = parseLocation(path, { glob: true });
  if (ssh && location?.scheme !== 'sftp')
    throw new Fault('pipeline', 'ssh is only for a path that starts with sftp://.');
  const archive = archiveOf(settings.archive, (written as FileSettings | undefined)?.archive, location);
  if (!location) return new Folder(disk, { ...settings, archive, path: withSlashes(path), start: directory }, outputs);
  const tree = remoteTree(await openRemote(rootOf(location), { ...ssh, directory }));
  return new Folder(tree, { ...settings, archive, path: location.path || '.', start: '' }, outputs);
}

function archiveOf(filled: string | undefined, written = '', source: Location | undefined): ArchivePath | undefined {
  if (filled === undefined) return undefined;
  const location = parseLocation(filled);
  if (location && rootOf(location).url !== (source && rootOf(source).url))
    throw new Fault(
      'pipeline',
      'archive must lie in the same bucket or on the same machine as the files. Give it as a path.',
    );
  const stem = written.includes('${') ? written.slice(0, written.indexOf('${')) : undefined;
  if (!location) return { path: filled, stem };
  return { path: `/${location.path}`, stem: stem && /:\/\/[^/]*(\/.*)/.exec(stem)?.[1] };
}
