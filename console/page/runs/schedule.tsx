import type { VNode } from 'preact';
import type { Overview } from '../../runs/api.ts';
import { useFocus } from '../focus.ts';
import { Press } from '../parts.tsx';
import { about, ask, useAction } from '../requests.ts';
import { branch, moment, textOf } from '../wording.ts';
import { Refusal } from './refusal.tsx';

const DRIFT = {
  'not applied': 'It is in the file, and not yet in Temporal.',
  changed: "This is not in force: Temporal has another schedule. Update it to apply the file's.",
  removed: 'The file has no schedule, but one is in force in Temporal.',
};

export function Schedule({ name, data, again }: { name: string; data: Overview; again(): void }): VNode | null {
  const { schedule } = data;
  const { busy, error, perform } = useAction(JSON.stringify(data.tree));
  const [box, focusNext] = useFocus<HTMLElement>();
  const { cron, every, timezone } = branch(branch(data.tree).schedule);
  if (!cron && !every && !schedule) return null;
  const button = (action: string, title: string): VNode => {
    const act = (): Promise<void> => {
      // Switch off goes away once it has done its work.
      focusNext('button');
      return perform(() => ask(about(name, `/actions/${action}`), {}).then(again));
    };
    return (
      <Press off={busy} act={act}>
        {title}
      </Press>
    );
  };
  const isOn = schedule?.taskQueue !== undefined;
  const state = schedule?.paused
    ? 'It is paused in Temporal.'
    : schedule?.next &&
      `The next run starts ${moment(schedule.next)}, on a worker of the task queue ${schedule.taskQueue}.`;
  return (
    <section class="panel spread schedule" ref={box}>
      <div>
        <h2>
          Schedule{' '}
          {(cron || every) && (
            <code class="when">{cron ? `${textOf(cron)} ${textOf(timezone ?? 'UTC')}` : `every ${textOf(every)}`}</code>
          )}
        </h2>
        <p class="quiet">
          {schedule?.drift && DRIFT[schedule.drift]} {state}
        </p>
      </div>
      <div class="buttons">
        {(cron || every) && button('schedule', isOn ? 'Update' : 'Switch on')}
        {isOn && button('unschedule', 'Switch off')}
      </div>
      <Refusal text={error} />
    </section>
  );
}
