import { run as runPipeline } from '../../api/run.ts';
import { RunError } from '../../api/run-error.ts';
import type { RunOptions, StartedRun } from '../../api/types.ts';
import { INTERRUPTED, interruption } from '../interruption.ts';
import { answer, fail, type Options, say } from '../output.ts';
import { ProgressDisplay } from '../progress.ts';
import { summary } from '../summary.ts';
import { sparseLog } from '../worker-log.ts';

interface RunFlags extends Options, Pick<RunOptions, 'restart' | 'force' | 'fresh' | 'replay'> {
  param?: Record<string, string> | undefined;
}

export default async function run(path: string, { param, json = false, ...flags }: RunFlags): Promise<number> {
  const signal = interruption();
  let first: StartedRun | undefined;
  let started: StartedRun | undefined;
  const isFirst = (): boolean => started === first;
  let display: ProgressDisplay | undefined;
  const options: RunOptions = {
    ...{ ...flags, params: param, signal, onMessage: say, onLog: sparseLog },
    progressMs: process.stderr.isTTY ? 300 : 1000,
    async onStart(run) {
      display?.clear();
      first ??= run;
      started = run;
      display = await ProgressDisplay.open(Boolean(process.stderr.isTTY) && !run.prints);
    },
    async onComplete(report) {
      display?.clear();
      if (!json) await answer({}, report, () => summary(report, isFirst() ? path : undefined, started?.link));
    },
    onProgress: (progress) => display?.show(progress),
  };
  signal.onabort = () => {
    display?.clear();
    say('Stopping at a checkpoint. The same command resumes this run; add --restart to abandon it.');
  };
  try {
    const report = await runPipeline(path, options, { json }).finally(() => display?.clear());
    if (json) await answer({ json }, report, () => []);
    return 0;
  } catch (error) {
    if (error === signal.reason) return INTERRUPTED;
    if (!(error instanceof RunError && started)) throw error;
    const { status, report, message, kind } = error;
    const { pipeline, workflowId } = report ?? started;
    const link = workflowId === started.workflowId ? started.link : undefined;
    if (report && report.read > 0) say(summary(report, isFirst() ? path : undefined, link).join('\n'));
    fail(isFirst() ? message : `${pipeline}: ${message}`, json, { pipeline, workflowId, status, ...report });
    return kind === 'pipeline' ? 2 : 1;
  }
}
