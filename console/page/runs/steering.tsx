import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Steering as Action, RunDetail } from '../../runs/api.ts';
import { Dialog } from '../dialog.tsx';
import { Press } from '../parts.tsx';
import { about, ask, useAction } from '../requests.ts';
import { moment, pairs } from '../wording.ts';
import { Refusal } from './refusal.tsx';

/** The buttons of one open run. */
export function Steering({ name, run, again }: { name: string; run: RunDetail; again(): void }): VNode {
  const { busy, error, perform } = useAction(run.state);
  // The run as it was when Cancel was pressed. Another may take its place while the question is open.
  const [doomed, setDoomed] = useState<RunDetail>();
  const steer = (action: Action, { workflowId, run: id } = run): Promise<void> =>
    perform(() => ask(about(name, `/actions/${action}`), { workflowId, run: id }).then(again));
  const off = busy || run.state === 'cancelling';
  const isPaused = run.progress?.paused;
  const close = (): void => setDoomed(undefined);
  return (
    <>
      <div class="buttons">
        <Press look={isPaused ? 'primary' : ''} off={off} act={() => steer(isPaused ? 'resume' : 'pause')}>
          {isPaused ? 'Resume' : 'Pause'}
        </Press>
        <Press look="danger" off={off} act={() => setDoomed(run)}>
          Cancel
        </Press>
      </div>
      <Refusal text={error} />
      {doomed && (
        <Dialog title="Cancel this run?" close={close}>
          <p>
            The run that started {moment(doomed.startedAt)}
            {pairs(doomed.params) && ` with ${pairs(doomed.params)}`} ends, and cannot be resumed.{' '}
            {run.progress?.continuous
              ? 'It first publishes what it has read.'
              : 'What it has written stays, and what it has only staged is discarded.'}
          </p>
          <div class="buttons">
            <button type="button" onClick={close}>
              Keep it
            </button>
            <button
              type="button"
              class="danger"
              onClick={() => {
                close();
                void steer('cancel', doomed);
              }}
            >
              Cancel the run
            </button>
          </div>
        </Dialog>
      )}
    </>
  );
}
