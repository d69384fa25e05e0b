import { services } from '../../services/index.ts';
import { stop } from '../../services/supervisor.ts';
import { answer, type Options } from '../output.ts';

export default async function down(options: Options): Promise<void> {
  const results = await Promise.all(
    Object.values(services).map(async (service) => ((await stop(service)) ? [service.name] : [])),
  );
  const stopped = results.flat();
  await answer(options, { stopped }, () =>
    stopped.length > 0 ? `Stopped ${stopped.join(', ')}.` : 'No local service was running.',
  );
}
