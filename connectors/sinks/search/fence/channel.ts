import { Fault } from '../../../../core/faults.ts';
import type { RunScope } from '../../../../core/run.ts';
import type { WriterContext } from '../../../../core/sink.ts';
import type { Aliases, Driver, Engine } from '../driver.ts';
import type { Plan } from '../plan.ts';
import { ReplyError } from '../reply-error.ts';
import { closeAliases, openAlias, openAliases } from './aliases.ts';

/** `finish` stands for a review or a publish. It shares the alias of the resend passes, and opens it. */
type Stage = 'load' | 'resend' | 'finish';

/** For one request. `alias` is where it must go, if the run has a fence. */
export interface Passage {
  alias: string | undefined;
  signal: AbortSignal;
  /** To be called for each try that got no answer, and that may therefore still arrive. */
  onDoubt(): void;
}

/** Of a run with no fence. See `Channel.folder`. */
const doubtsFolder = ({ scratch }: RunScope): string => `${scratch}/doubts`;

/** What the report must say if a request got no answer and nothing keeps it out. */
export async function doubtNotices(
  scope: RunScope,
  collection: string,
  { title, fenceNeeds }: Engine,
): Promise<string[]> {
  if ((await scope.store.children(doubtsFolder(scope))).length === 0) return [];
  return [
    `An update to ${collection} got no answer, so its fate is unknown: if it still reaches ${title}, it can undo a later one. To keep such requests out, Penstock needs ${fenceNeeds}.`,
  ];
}

/**
 * The way by which one attempt's updates reach the engine. A finite run has one alias for its load and one for what follows.
 * A stream changes its alias whenever a request may still be on its way, since any later batch may replace a document.
 */
export class Channel {
  private readonly aliases: Aliases;
  private readonly plan: Plan;
  private readonly scope: RunScope;
  private readonly attempt: WriterContext['attempt'];
  private readonly stage: Stage;
  private entered: Promise<string | undefined> | undefined;
  private readonly marks: string[] = [];
  private underWay = 0;
  private inDoubt = false;

  constructor({ aliases }: Driver, context: Pick<WriterContext, 'scope' | 'plan' | 'attempt'>, stage: Stage) {
    this.aliases = aliases;
    this.plan = context.plan as Plan;
    this.scope = context.scope;
    this.attempt = context.attempt;
    this.stage = stage;
  }

  /** Gives the alias for the next update. */
  open(): Promise<string | undefined> {
    if (this.inDoubt && this.rotates) this.entered = undefined;
    this.entered ??= this.enter().catch((error: unknown) => {
      this.entered = undefined;
      throw error;
    });
    return this.entered;
  }

  async send<T>(request: (passage: Passage) => Promise<T>): Promise<T> {
    const alias = await this.open();
    const onDoubt = (): void => {
      this.inDoubt = true;
    };
    this.attempt.assertLive();
    this.underWay++;
    try {
      return await request({ alias, signal: this.attempt.signal, onDoubt });
    } catch (error) {
      throw alias !== undefined && error instanceof ReplyError && error.isAbsence
        ? await this.explainAbsence(alias, error)
        : error;
    } finally {
      this.underWay--;
    }
  }

  async close(): Promise<void> {
    if (this.inDoubt || this.underWay > 0) return;
    for (const mark of this.marks) await this.scope.store.remove(`${this.folder}/${mark}`);
  }

  /** Holds an empty file for each attempt that is writing, that died, or that left a request unanswered. */
  private get folder(): string {
    return this.rotates ? `${this.scope.scratch}/writing` : doubtsFolder(this.scope);
  }

  private get rotates(): boolean {
    return this.scope.stream && this.plan.fence !== undefined;
  }

  private async enter(): Promise<string | undefined> {
    const { fence, collection } = this.plan;
    if (fence === undefined) return void (await this.mark());
    if (this.rotates) return this.rotate(fence);
    if (this.stage === 'finish') await openAlias(this.aliases, `${fence}resend`, collection, this.attempt);
    return fence + (this.stage === 'load' ? 'load' : 'resend');
  }

  private async mark(): Promise<string> {
    const mark = `${this.attempt.token}-${crypto.randomUUID().slice(0, 8)}`;
    await this.scope.store.write(`${this.folder}/${mark}`, Buffer.alloc(0));
    this.marks.push(mark);
    return mark;
  }

  /** Keeps the stream's alias if every request that went through it was answered. */
  private async rotate(fence: string): Promise<string> {
    const { aliases, scope, attempt } = this;
    const left = await scope.store.children(this.folder);
    const others = left.filter((mark) => !this.marks.includes(mark));
    const mark = await this.mark();
    const open = await openAliases(aliases, fence);
    if (!this.inDoubt && others.length === 0 && open.length === 1) return open[0] as string;
    const alias = fence + mark;
    await openAlias(aliases, alias, this.plan.collection, attempt);
    // If the others are gone, the next run has closed them, and an attempt that outlives its run must stay out.
    if (this.stage === 'load' && (await openAliases(aliases, fence)).length < 2) {
      await closeAliases(aliases, [alias]);
      throw this.shutOut();
    }
    await closeAliases(aliases, open, attempt);
    for (const other of others) await scope.store.remove(`${this.folder}/${other}`);
    this.inDoubt = false;
    return alias;
  }

  private async explainAbsence(alias: string, error: ReplyError): Promise<Fault> {
    if ((await openAliases(this.aliases, alias)).length > 0) return error;
    if (!this.rotates) return this.shutOut();
    this.entered = undefined;
    return new Fault('transient', `The alias ${alias} has been replaced.`);
  }

  private shutOut(): Fault {
    return new Fault(
      'permanent',
      `The alias through which this run writes to ${this.plan.collection} was deleted, by hand or by another run of the pipeline. Run it again.`,
    );
  }
}

/** Runs updates that follow the load. */
export async function withChannel<T>(
  driver: Driver,
  context: Pick<WriterContext, 'scope' | 'plan' | 'attempt'>,
  work: (channel: Channel) => Promise<T>,
): Promise<T> {
  const channel = new Channel(driver, context, 'finish');
  try {
    return await work(channel);
  } finally {
    await channel.close();
  }
}
