import type { createLogUpdate } from 'log-update';
import prettyBytes from 'pretty-bytes';
import prettyMs from 'pretty-ms';
import { doing, type Progress } from '../core/progress.ts';
import { counted, figure, printable, say } from './output.ts';

const BAR_WIDTH = 24;
const RATE_WINDOW_MS = 8000;
const PLAIN_EVERY_MS = 5000;

function fraction({ phase, bytes, continuous }: Progress): number | undefined {
  const measured = !continuous && bytes.total > 0 && ['fetch', 'survey', 'load'].includes(phase);
  return measured ? Math.min(bytes.done / bytes.total, 1) : undefined;
}

/** What a run is doing, in a line. */
export function progressLine(progress: Progress, perSecond = progress.rate, msLeft?: number): string {
  const { phase, paused, bytes, files, read, rejected, continuous } = progress;
  const done = fraction(progress);
  const parts = [`${paused ? 'Paused' : doing(progress)}${done === undefined ? '' : ` ${Math.floor(done * 100)}%`}`];
  if ((phase === 'fetch' || phase === 'unzip') && bytes.done > 0) {
    parts.push(prettyBytes(bytes.done) + (bytes.total > 0 ? ` of ${prettyBytes(bytes.total)}` : ''));
  }
  if (files > 0 && !continuous && (phase === 'load' || phase === 'survey')) parts.push(counted(files, 'file'));
  if (phase === 'load' || read > 0) parts.push(counted(read, 'record'));
  if (rejected > 0) parts.push(`${figure(rejected)} rejected`);
  if (phase === 'load' && !paused && perSecond > 0) parts.push(`${figure(perSecond)}/s`);
  if (msLeft && !paused) parts.push(`${prettyMs(Math.ceil(msLeft / 1000) * 1000)} left`);
  return parts.join(' · ');
}

/** Shows a run on standard error: as a live bar on a terminal, else as a plain line now and then. */
export class ProgressDisplay {
  private readonly redraw: ReturnType<typeof createLogUpdate> | undefined;
  private samples: { at: number; progress: Progress }[] = [];
  private announced = false;
  private said = { at: 0, state: '', line: '' };

  private constructor(create?: typeof createLogUpdate) {
    this.redraw = create?.(process.stderr, { showCursor: true });
  }

  static async open(live: boolean): Promise<ProgressDisplay> {
    return new ProgressDisplay(live ? (await import('log-update')).createLogUpdate : undefined);
  }

  show(progress: Progress): void {
    if (progress.phase === 'done') return;
    // A stream's report may be weeks away, and its first notices say where it began.
    if (progress.continuous && progress.phase === 'load' && !this.announced) {
      this.announced = true;
      this.clear();
      for (const notice of progress.notices) say(notice);
    }
    const at = Date.now();
    const recent = this.samples.filter(
      ({ progress: { phase, paused }, at: then }) =>
        phase === progress.phase && paused === progress.paused && at - then < RATE_WINDOW_MS,
    );
    this.samples = [...recent, { at, progress }];
    const [first = { at, progress }] = recent;
    const ms = at - first.at;
    const done = fraction(progress);
    const gained = (done ?? 0) - (fraction(first.progress) ?? 0);
    const perSecond = ms >= 1000 ? ((progress.read - first.progress.read) * 1000) / ms : progress.rate;
    const line = progressLine(
      progress,
      perSecond,
      gained > 0 && ms >= 1000 ? ((1 - (done ?? 0)) * ms) / gained : undefined,
    );
    const fault = progress.retrying && `${progress.phase === 'wait' ? '' : 'Retrying: '}${progress.retrying}`;
    const remark = progress.paused ? 'To go on: penstock resume FILE' : fault;
    if (this.redraw) {
      const filled = Math.round((done ?? 0) * BAR_WIDTH);
      const bar = done === undefined ? '' : `${'█'.repeat(filled)}${'░'.repeat(BAR_WIDTH - filled)} `;
      this.redraw(printable([bar + line, remark].filter(Boolean).join('\n')));
      return;
    }
    const state = [progress.phase, progress.paused, remark].join();
    if (state === this.said.state && (at - this.said.at < PLAIN_EVERY_MS || line === this.said.line)) return;
    say(remark ? `${line} · ${remark}` : line);
    this.said = { at, state, line };
  }

  clear(): void {
    this.redraw?.clear();
  }
}
