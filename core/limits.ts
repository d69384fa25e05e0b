const MB = 1024 * 1024;

/** Input past one of these is refused. Each is far above what real feeds hold. */
export const LIMITS = {
  /** The bytes of one record, or of one message. */
  recordBytes: 32 * MB,
  /** A pipeline's file, or one of included steps; and how many of those one pipeline may read. */
  pipelineBytes: MB,
  includes: 200,
  /** Arrays, objects or elements inside one another. */
  depth: 500,
  /** Characters that XML entities may add to one record. */
  entityExpansion: 8 * MB,
  /** An archive may expand to this many times its size, or to `archiveFloorBytes` if that is more. */
  archiveRatio: 500,
  archiveFloorBytes: 256 * MB,
  /** Archives inside one another. */
  archiveDepth: 3,
  /** A Parquet file's footer, or one of its pages when unpacked. */
  parquetBytes: 256 * MB,
  /** Different top-level fields among the records that are written as Parquet. */
  parquetFields: 5000,
  /** Files and folders that a source's path takes in on a server. */
  listedNames: 1_000_000,
  /** Files that `only: new` still knows after they have gone. Past that it forgets the oldest. */
  goneFiles: 100_000,
  /** The texts that a workbook's cells share, in UTF-8, with 4 bytes more for each. They are held in memory. */
  sharedStringBytes: 512 * MB,
  /** A workbook's sheets, its styles, or a sheet's merged ranges. */
  workbookItems: 1_000_000,
  /** A lookup's table on a server. */
  tableBytes: 4096 * MB,
  /** The pages of one HTTP feed; the bytes of one; and the pages in a row that promise more and bring nothing new. */
  pages: 200_000,
  pageBytes: 128 * MB,
  idlePages: 500,
  /** How long a server may answer 202 while it makes an export. */
  exportMs: 12 * 3_600_000,
  /** The vectors that the store keeps. Past that, it forgets the longest unused. */
  embeddingCacheBytes: 10_240 * MB,
  /** One reply of an embedding endpoint. */
  embeddingReplyBytes: 256 * MB,
  /** How long a plug-in's module may take to load. */
  pluginLoadMs: 30_000,
} as const;
