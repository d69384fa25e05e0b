import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';

/** How to install, start and find one local service. `Port` names its ports. */
export interface Service<Port extends string = string> {
  name: string;
  title: string;
  /** Pinned conda-forge packages. The first names the folder in which they are cached. */
  packages: string[];
  /** The usual ports. A free one stands in for any that is taken. */
  ports: Record<Port, number>;
  /** Its services in `docker-compose.yml`. */
  compose: string[];
  /** In place of SIGTERM. */
  stopSignal?: NodeJS.Signals;
  /** Readies the data folder, and gives a command that stays in the foreground and listens on loopback alone. */
  launch(place: { programs: string; data: string; ports: Record<Port, number> }): Promise<Launch>;
  addresses(ports: Record<Port, number>): Record<string, string>;
  /** May throw for "not yet". */
  answers(ports: Record<Port, number>): Promise<boolean>;
}

export interface Launch {
  command: string;
  args: string[];
  env?: Record<string, string>;
}

/** Every `run` asks this first, and `fetch` would take 20 ms to load. */
export async function httpAnswers(url: string): Promise<boolean> {
  const request = get(url, { agent: false, signal: AbortSignal.timeout(5000) });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  response.destroy();
  return response.statusCode === 200;
}
