/** A text's vector, or why the model would not take that text. */
export type Embedding = Float32Array | string;

export interface Model {
  /** The same for two models only if they give the same vectors. */
  identity: string;
  /** All else that two steps must agree on to share it. */
  setup: unknown;
  /** The most texts in one call, and the most calls under way. */
  batch: number;
  concurrency: number;
  /** Gives a result for each text, and throws only Faults. It never waits for ever. */
  embed(texts: string[]): Promise<Embedding[]>;
}
