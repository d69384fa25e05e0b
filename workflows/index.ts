export { ingest } from './ingest.ts';
export { hold } from './locks.ts';
export { notify } from './notify.ts';
