// A document's version rises with each write in its series. Solr has one series, and OpenSearch one for each shard.

/** The bits above these name the series. */
export const SERIES_BITS = 64n;

/** Of the versions that `Driver.latestVersion` gave, the one in the same series as `version`. */
export function latestIn(latest: string, version: bigint): bigint | undefined {
  return latest
    .split(',')
    .map(BigInt)
    .find((one) => one >> SERIES_BITS === version >> SERIES_BITS);
}

/** Whether a document of this version had been written by the time of `latest`. */
export function isUpTo(version: bigint, latest: string | undefined): boolean {
  return latest !== undefined && version <= (latestIn(latest, version) ?? -1n);
}

/** Whether it is known to have been written since. */
export function isAfter(version: bigint | undefined, latest: string | undefined): boolean {
  return version !== undefined && latest !== undefined && !isUpTo(version, latest);
}
