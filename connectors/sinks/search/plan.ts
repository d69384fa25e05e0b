/** Where the engine stood before some writes. Either part is absent if it does not show it. */
export type Baseline = {
  /** See `Driver.epoch`. */
  epoch?: string | undefined;
  /** The highest version of any document. */
  version?: string | undefined;
};

/** What `prepare` settles for a run. */
export type Plan = {
  /** The real index that is written to, never an alias. */
  collection: string;
  /** A replay has only a part of the feed, so it runs `sync` and `rebuild` as `upsert`. */
  mode: 'upsert' | 'sync' | 'rebuild' | 'update';
  /** Of an update: the setting. */
  missing?: 'reject' | 'skip' | 'create' | undefined;
  /** Records may delete documents, and the run is surveyed first so that `maxDelete` can guard it. */
  deletes?: boolean | undefined;
  /** Documents carry marks that open with this. */
  tag: string | undefined;
  /** So do those that this run takes over. */
  inherited?: string[];
  /** The feed may be an error message, so it is surveyed and judged before its first record is written. */
  suspect?: boolean;
  /** The index is missing, and is created once a survey has found its fields. Until then the rest is a stand-in. */
  deferred?: boolean;
  /** False where version 0.1 has marked documents, which left a record's own id out of the document and its mark. */
  coversOwnIds?: boolean;
  /** The mode is only the default and the index has documents, so see `refuseCopies`. */
  mayCopy?: boolean;
  /** Reading a unit again may not give the same records, so their documents are kept until they are proved. */
  spooled?: boolean;
  /** The cluster's state can be read. */
  cloud: boolean;
  /** How the names of the aliases begin through which the run writes. Absent if it can have none. */
  fence?: string | undefined;
  since?: Baseline;
  /** A document's shard may depend on more than its id, so an id can be in several. */
  routed?: boolean;
  /** The update chain may drop a document and answer 200. */
  ignores?: boolean;
  /** Of a replay: the run that read its records from the source. */
  origin?: string | undefined;
  /** Penstock created the index. */
  ours: boolean;
  /** See `Naming`. */
  ascii: boolean;
  fresh: boolean;
  declared?: string[];
  cutsTimes?: boolean | undefined;
  vectors?: string[] | undefined;
  children?: Record<string, string> | undefined;
  /** The schema has been fitted to all of the run's records. */
  surveyed: boolean;
};

/** A writer's sealed state in the `load` pass. */
export type Progress = {
  /** Its runs of id notes, within the scratch folder. */
  runs: string[];
  unchanged: number;
  /** The records that it sent as deletes, and the updates that it skipped for want of a document. */
  deletes?: number;
  skipped?: number;
  /** A document counts as unchanged though it lacks its record's own id. */
  displacedId: boolean;
  /** Of a rebuild: some of its ids are made of `meta.recordId`. */
  recordIds?: boolean;
  /** Of an incremental run: some ids are not their rows' keys. */
  idsDiffer?: boolean;
  /** Of a stream's round: where the engine stood before its first write. */
  since?: Baseline | undefined;
  /** How many spools each attempt has saved. */
  spools?: [token: string, count: number][];
  /** Of a replay: the records that a later one had replaced, and those that the index already held as they are. */
  superseded?: number;
  present?: number;
  /** Its runs that note the records' places in the origin. */
  places?: string[];
};
