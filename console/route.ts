import type { HonoRequest } from 'hono';

/** Answers a request under `/api` with JSON. `name` is the pipeline's, where the path has `:name`. */
export type Route = (
  method: 'get' | 'post',
  at: string,
  answer: (request: HonoRequest, name: string) => unknown,
) => void;
