import { basename } from 'node:path';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Short files that take long. On a clean clone Vitest goes by size, so one of them would run alone at the end. */
const LONG = new Set([
  'package',
  'scale',
  'solr-lost-log',
  'follow-large',
  'storage-s3',
  'kafka-crashes',
  'solr-sink',
  'console-runs',
  'explore',
]);

const isLong = ({ moduleId }: TestSpecification): boolean => LONG.has(basename(moduleId, '.test.ts'));

export class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    return (await super.sort(files)).toSorted((a, b) => Number(isLong(b)) - Number(isLong(a)));
  }
}
