import { parseDocument } from 'yaml';
import * as z from 'zod';
import { Fault, messageOf } from '../../core/faults.ts';
import type { Notify } from '../../core/protocol.ts';
import type { PipelineFile } from './catalog.ts';
import { placeholdersOf, readHead } from './definition.ts';
import { environmentSecrets } from './environment.ts';
import { namesIn } from './placeholders.ts';
import { type Redact, redactor } from './redact.ts';
import { type NotifySettings, notifySchema } from './schema.ts';
import { YamlFile } from './yaml-file.ts';

/** Without the webhook, so that it may enter Temporal. */
export function notifyOf(settings: NotifySettings | undefined): Notify | undefined {
  return settings && { events: settings.events, stalledAfter: settings.stalledAfter };
}

/** A file's `notify`, read apart from the rest: a mistake there is just what someone must be told of. */
export function readNotify(
  { name, text, directory }: PipelineFile,
  given: Record<string, string>,
): { settings: NotifySettings; redact: Redact } | undefined {
  try {
    const { notify, params = {}, properties } = parseDocument(text, { schema: 'failsafe' }).toJS();
    if (notify === undefined) return undefined;
    const needed = neededBy(notify, params, properties);
    const file = new YamlFile(name, JSON.stringify(needed));
    const head = readHead(file);
    const own = Object.entries(given).filter(([key]) => Object.hasOwn(head.params ?? {}, key));
    const placeholders = placeholdersOf(file, head, directory, Object.fromEntries(own), false);
    const fill = (key: string, value: unknown): unknown =>
      typeof value === 'string' ? placeholders.fill(value, key === 'webhook' ? 'url' : undefined) : value;
    const settings = notifySchema.parse(JSON.parse(JSON.stringify(notify), fill));
    return { settings, redact: redactor(new Map([...environmentSecrets(), ...placeholders.secrets])) };
  } catch (error) {
    if (!/\bnotify"?\s*:/.test(text)) return undefined;
    const why = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Fault('transient', `${name}: notify cannot be read: ${why}`);
  }
}

/** The part of the head that fills the placeholders of `notify`. */
function neededBy(notify: unknown, params: Record<string, string>, properties: string | undefined): object {
  const names = namesIn(JSON.stringify(notify)).filter((name) => !name.startsWith('env.'));
  if (names.length === 0) return {};
  const wanted = [...names, ...namesIn(properties ?? '')];
  return { properties, params: Object.fromEntries(Object.entries(params).filter(([name]) => wanted.includes(name))) };
}
