// What 'penstock/testing' exports: the suites that Penstock's own connectors pass.
/// <reference types="node" preserve="true" />
export type { Test } from './rig.ts';
export { type Destination, type SinkOptions, sinkContract } from './sink.ts';
export { sourceContract } from './source.ts';
export type { Feed } from './source-rig.ts';
export { streamContract } from './stream.ts';
