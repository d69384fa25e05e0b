import { asFault } from '../core/faults.ts';
import type { Item } from '../core/records.ts';
import type { Pipeline } from './pipeline/pipeline.ts';
import { ROLES } from './pipeline/plugin-shape.ts';
import type { LoadedPlugin } from './pipeline/plugins.ts';
import { preview } from './preview.ts';

export interface Finding {
  /** `plugins[0]` and so on, `source`, `sample` or `sinks.<name>`. */
  part: string;
  ok: boolean;
  lines: string[];
}

const SAMPLE = 1000;

function listed({ name, adds }: LoadedPlugin, at: number): Finding {
  const kinds = ROLES.flatMap((role) =>
    Object.entries(adds[role]).map(([kind, { summary }]) => `${role}.${kind}: ${summary}`),
  );
  return { part: `plugins[${at}]`, ok: true, lines: [`${name} adds`, ...kinds] };
}

/** Tries each connection, and asks each sink what it would make of the first records. Writes nothing. */
export async function check(pipeline: Pipeline): Promise<Finding[]> {
  const samples = new Map([...pipeline.sinks.keys()].map((name): [string, Item[]] => [name, []]));
  const attempt = async (part: string, look: () => Promise<string[]>): Promise<Finding> => {
    try {
      return { part, ok: true, lines: (await look()).map(pipeline.redact) };
    } catch (error) {
      if (asFault(error).kind === 'pipeline') throw error;
      return { part, ok: false, lines: [pipeline.redact(asFault(error).message)] };
    }
  };

  async function sample(): Promise<string[]> {
    let first: string[] = [];
    const { counts, notices } = await preview(pipeline, SAMPLE, (shown) => {
      for (const one of shown) {
        if ('sink' in one && one.item.row.tombstone) continue;
        if ('sink' in one) samples.get(one.sink)?.push(one.item);
        else if (first.length === 0)
          first = [`The first reject is ${one.rejected.file}, line ${one.rejected.line}: ${one.rejected.reason}`];
      }
    });
    const lines = [
      `${counts.read} records read, ${counts.filtered} filtered, ${counts.rejected} rejected.`,
      ...first,
      ...notices,
    ];
    if (counts.rejected > 0 && counts.delivered === 0) throw new Error(lines.join(' '));
    return lines;
  }

  await pipeline.flow();
  const findings = [...pipeline.definition.plugins.map(listed), await attempt('source', () => pipeline.source.check())];
  if (findings.at(-1)?.ok) findings.push(await attempt('sample', sample));
  for (const [name, sink] of pipeline.sinks)
    findings.push(await attempt(`sinks.${name}`, () => sink.check(samples.get(name) ?? [])));
  return findings;
}
