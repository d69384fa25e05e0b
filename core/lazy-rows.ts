import type { Row, Rows } from './records.ts';

/** Makes a row only when it is asked for, so that most die young. */
export class LazyRows implements Rows {
  readonly length: number;
  private readonly make: (at: number) => Row;
  private readonly start: number;

  constructor(make: (at: number) => Row, end: number, start = 0) {
    this.make = make;
    this.start = start;
    this.length = end - start;
  }

  at(place: number): Row | undefined {
    if (place >= this.length || place < -this.length) return undefined;
    return this.make(this.start + (place < 0 ? place + this.length : place));
  }

  slice(start = 0, end = this.length): Rows {
    return new LazyRows(this.make, this.start + Math.min(end, this.length), this.start + Math.min(start, this.length));
  }

  *[Symbol.iterator](): Iterator<Row> {
    for (let at = 0; at < this.length; at++) yield this.at(at) as Row;
  }
}
