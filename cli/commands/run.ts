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
  let started: StartedRun | undefined;
  let display: ProgressDisplay | undefined;
  const options: RunOptions = {
    ...{ ...flags, params: param, signal, onMessage: say, onLog: sparseLog },
    progressMs: process.stderr.isTTY ? 300 : 1000,
    async onStart(run) {
      started = run;
      display = await ProgressDisplay.open(Boolean(process.stderr.isTTY) && !run.prints);
    },
    onProgress: (progress) => display?.show(progress),
  };
  signal.onabort = () => {
    display?.clear();
    say('Stopping at a checkpoint. The same command resumes this run; add --restart to abandon it.');
  };
  try {
    const report = await runPipeline(path, options, { json }).finally(() => display?.clear());
    await answer({ json }, report, () => summary(report, path, started?.link));
    return 0;
  } catch (error) {
    if (error === signal.reason) return INTERRUPTED;
    if (!(error instanceof RunError && started)) throw error;
    const { pipeline, workflowId, link } = started;
    const { status, report, message, kind } = error;
    if (report && report.read > 0) say(summary(report, path, link).join('\n'));
    fail(message, json, { pipeline, workflowId, status, ...report });
    return kind === 'pipeline' ? 2 : 1;
  }
}
