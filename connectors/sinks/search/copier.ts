import { Fault, messageOf } from '../../../core/faults.ts';
import { type Fields, isFields } from '../../../core/records.ts';
import type { PublishContext } from '../../../core/sink.ts';
import type { Driver } from './driver.ts';
import type { Channel } from './fence/channel.ts';
import { MARK } from './ids/marks.ts';
import type { Plan } from './plan.ts';
import type { Posted } from './posted.ts';
import { Encoder } from './schema/encoder.ts';
import { Target } from './target.ts';

/** Writes what a rebuild has read from the live index into its new one. */
export class Copier {
  private readonly driver: Driver;
  private readonly context: PublishContext;
  private readonly channel: Channel;
  /** Says what would be lost. Without it, what cannot be copied is let go. */
  private readonly complaint: ((why: string) => string) | undefined;
  private target: Promise<Target> | undefined;
  private readonly encoders = new Map<string, Encoder>();

  constructor(driver: Driver, context: PublishContext, channel: Channel, complaint: Copier['complaint']) {
    this.driver = driver;
    this.context = context;
    this.channel = channel;
    this.complaint = complaint;
  }

  /** Gives the number that it sent. An update with no document is skipped. */
  async copy(documents: { id: string; fields: Fields }[], kind?: 'update'): Promise<number> {
    this.target ??= Target.open(this.driver, this.context.plan as Plan, this.context.scope);
    const target = await this.target;
    const posted = documents.flatMap(({ id, fields }): Posted[] => {
      try {
        const encoder = this.encoderFor(target, id, fields);
        const columns = encoder.flatten(fields);
        const open = encoder.serialize(fields, id, columns);
        if (open === undefined) throw new Error('The new schema lacks one of its fields.');
        // Flattening leaves out an update's nulls, and the mark.
        const rest = Object.entries(fields).filter(([name, value]) => (kind && value === null) || name === MARK);
        const members = rest.map(([name, value]) => `,${JSON.stringify(name)}:${JSON.stringify(value)}`);
        return [{ id, kind, bytes: Buffer.from(`,${open}${members.join('')}}`) }];
      } catch (error) {
        this.refuse(`${id}: ${messageOf(error)}`);
        return [];
      }
    });
    if (posted.length === 0) return 0;
    const { refusals } = await target.post(posted, undefined, this.channel);
    if (refusals[0]) this.refuse(refusals[0].reason);
    return posted.length - refusals.length;
  }

  refuse(why: string): 0 {
    if (this.complaint) throw new Fault('permanent', this.complaint(why));
    return 0;
  }

  /** Another feed may have given the document children that this one's settings do not name. */
  private encoderFor({ schema, plan }: Target, id: string, fields: Fields): Encoder {
    const { uniqueKey } = schema;
    const lists = Object.keys(fields).filter((name) => {
      const [first] = [fields[name]].flat();
      if (!isFields(first)) return false;
      return schema.childPrefix(name) === '' || String(first[uniqueKey]).startsWith(`${id}/${name}/`);
    });
    const children = Object.fromEntries(lists.map((name) => [name, uniqueKey]));
    const naming = { ascii: false, fresh: false, declared: plan.declared, children };
    return this.encoders.getOrInsertComputed(String(lists), () => new Encoder(schema, naming, true));
  }
}
