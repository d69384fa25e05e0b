import type { Storage } from '../../../../core/storage.ts';
import { idHash, mergeRuns, saveRun } from '../../../notes/runs.ts';
import { openSnapshot, type SnapshotHandle } from '../../../notes/snapshot.ts';
import type { Listing } from '../driver.ts';

/** Merges the notes only once it is asked, since most runs move no document. */
export class SentIds {
  private readonly store: Storage;
  private readonly listing: Pick<Listing, 'sent' | 'folder'>;
  private handle: SnapshotHandle | undefined;

  constructor(store: Storage, listing: Pick<Listing, 'sent' | 'folder'>) {
    this.store = store;
    this.listing = listing;
  }

  async among(ids: string[]): Promise<string[]> {
    const { store } = this;
    const { sent, folder } = this.listing;
    if (this.handle === undefined) {
      await saveRun(store, `${folder}/sent`, mergeRuns(store, sent, `${folder}/sent-merged`));
      this.handle = await openSnapshot(store, `${folder}/sent`, 0);
    }
    const { snapshot } = this.handle;
    return ids.filter((id) => snapshot.find(idHash(id, 0), idHash(id, 1)).length > 0);
  }

  close(): void {
    this.handle?.release();
  }
}
