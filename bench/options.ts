import { Command, InvalidArgumentError, Option } from 'commander';
import type { Shape } from './data/cache.ts';
import { CONTENDERS, type Contender, type Workload } from './workload.ts';
import { GROUPS, WORKLOADS } from './workloads/index.ts';

export interface Options {
  workloads: Workload[];
  scale: number;
  runs: number;
  shape: Shape;
  only: Contender[];
  all?: boolean;
  generate?: boolean;
  json?: string;
}

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Expected a number above 0.');
}

function contenders(text: string): string[] {
  const names = text.split(',');
  if (names.every((name) => CONTENDERS.includes(name as Contender))) return names;
  throw new InvalidArgumentError(`Expected some of ${CONTENDERS.join(',')}.`);
}

export function readOptions(): Options {
  const groups = Object.entries(GROUPS).map(([name, group]) => `  ${name}: ${group.map((one) => one.name).join(' ')}`);
  const command = new Command('npm run bench --')
    .argument('[workloads...]', 'workloads, or groups of them', ['table'])
    .addOption(
      new Option('--quick', 'every contender, once, on little data').implies({ scale: 0.01, runs: 1, all: true }),
    )
    .option('--scale <x>', 'multiplies the number of records', positive, 1)
    .option('--runs <n>', 'runs of each contender', positive, 3)
    .option('--only <contenders>', 'leaves out the others', contenders, [...CONTENDERS])
    .option('--all', 'also runs the slow contenders where no target names them')
    .addOption(new Option('--shape <shape>', 'the shape of the data').choices(['usual', 'other']).default('usual'))
    .option('--generate', 'generates the inputs, and measures nothing')
    .option('--json <file>', 'saves every measurement, for bench/chart.ts')
    .addHelpText('after', `\nGroups and their workloads:\n${groups.join('\n')}`)
    .showHelpAfterError()
    .parse();
  const named = (command.processedArgs[0] as string[]).flatMap(
    (name) => GROUPS[name] ?? WORKLOADS.get(name) ?? command.error(`error: no workload is named ${name}`),
  );
  return { ...command.opts<Options>(), workloads: [...new Map(named.map((one) => [one.name, one])).values()] };
}
