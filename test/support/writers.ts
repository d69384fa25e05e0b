// Transactions on the shop's tables that begin, write and end in a seeded order. Each stamps its rows with the time at which
// it began, by a clock that often stands still and sometimes leaps.
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { numbers } from './shop.ts';

const DAY_MS = 86_400_000;

const CHANGES = [
  (id, stamp, n) => `update product set name = 'name ${n}', updated_at = ${stamp} where id = ${id}`,
  (id, stamp) => `update product set active = not active, updated_at = ${stamp} where id = ${id}`,
  (id) => `delete from product where id = ${id}`,
  (id, stamp, n) =>
    `delete from product where id = ${id}; insert into product values (${id}, 's${id}', 'new ${n}', true, ${stamp})`,
  (id, stamp, n) => `insert into variant values (${1_000_000 + n}, ${id}, 'added', ${stamp})`,
  (id, stamp, n) => `update variant set colour = 'colour ${n}', updated_at = ${stamp} where id = ${10 * id + 1}`,
  (id) => `delete from variant where id = ${10 * id + 2}`,
  (id, _, n) => `insert into tag values (${id}, 'tag ${n}')`,
  (id) => `delete from tag where product_id = ${id} and label = 'even'`,
];

/** Calls `write` again and again, also while its server is down. What it gives stops it, and says how many writes succeeded. */
export function keepWriting(write, pauseMs) {
  let [stopped, written] = [false, 0];
  const writing = (async () => {
    for (let turn = 0; !stopped; turn++)
      await Promise.all([
        write(turn).then(
          () => written++,
          () => {},
        ),
        sleep(pauseMs),
      ]);
    return written;
  })();
  function stop() {
    stopped = true;
    return writing;
  }
  onTestFinished(stop);
  return stop;
}

export class Writers {
  committed = 0;
  private clock = Date.UTC(2021, 0, 1);
  private changes = 0;
  /** By product, the times that it or its children have been stamped with. */
  private readonly stamps = new Map();
  private writers;
  private random;
  private ids;

  /** Changes the products whose ids are up to `ids`. */
  static async open(database, random, ids) {
    async function connect() {
      const client = await database.connect();
      // So MySQL locks no gaps, and no writer waits for another.
      if (database.url.startsWith('mysql'))
        await client.query('set session transaction isolation level read committed');
      return { client, held: new Set(), began: undefined };
    }
    return Object.assign(new Writers(), { random, ids, writers: await Promise.all(numbers(1, 4).map(connect)) });
  }

  async step() {
    const { random } = this;
    // The first writer seldom moves, so its transactions outlast several runs.
    const writer = this.writers[random.integer(0, 15) === 0 ? 0 : random.integer(1, 3)];
    const draw = random.integer(0, 19);
    if (draw === 0) this.clock += 1000;
    if (draw === 1 && !this.writers.some(({ repeats }) => repeats)) this.clock += 3 * DAY_MS;
    if (writer.began !== undefined && draw > 13) return this.end(writer, draw === 19 ? 'rollback' : 'commit');
    if (writer.began === undefined) {
      writer.began = this.clock;
      await writer.client.query('begin');
    }
    const id = random.integer(1, this.ids);
    const used = this.stamps.get(id) ?? new Set();
    const isRepeat = used.has(writer.began);
    // A stamp that a row has had before, committed days late, is beyond what `changed` can show.
    if (this.writers.some((other) => other !== writer && other.held.has(id))) return;
    if (isRepeat && this.clock - writer.began >= DAY_MS) return;
    writer.repeats ||= isRepeat;
    writer.held.add(id);
    this.stamps.set(id, used.add(writer.began));
    const stamp = `'${new Date(writer.began).toISOString().slice(0, 19).replace('T', ' ')}'`;
    await writer.client.query(random.pick(CHANGES)(id, stamp, this.changes++));
  }

  async commitAll() {
    for (const writer of this.writers) if (writer.began !== undefined) await this.end(writer, 'commit');
  }

  private async end(writer, how) {
    await writer.client.query(how);
    Object.assign(writer, { held: new Set(), began: undefined, repeats: false });
    if (how === 'commit') this.committed++;
  }
}
