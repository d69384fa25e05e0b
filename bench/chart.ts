// Draws docs/performance.svg and fills in the figures of docs/performance.md: chart.ts RESULTS.json...
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { REPOSITORY } from './data/cache.ts';
import { median, type Outcome, type Results } from './results.ts';
import { tables } from './tables.ts';
import type { Contender } from './workload.ts';
import { GROUPS, WORKLOADS } from './workloads/index.ts';

const BARS: [Contender, label: string, colour: string][] = [
  ['penstock', 'Penstock', '#1668b8'],
  ['camel-tuned', 'Camel, tuned', '#d9822b'],
  ['camel-plain', 'Camel, plain', '#ecc299'],
  ['duckdb', 'DuckDB', '#c9b300'],
  ['ceiling', "Solr's ceiling", '#9aa3ab'],
];
const [WIDTH, LEFT, LONGEST, ROW] = [760, 120, 460, 20];

/** Records a second. Each workload has its own scale, on which its fastest contender fills the width. */
function chart(outcomes: Outcome[]): string {
  const parts: string[] = [];
  let y = 8;
  for (const outcome of outcomes) {
    const bars = BARS.filter(([contender]) => outcome.runs[contender]);
    const best = Math.min(...bars.map(([contender]) => median(outcome, contender)));
    y += ROW;
    parts.push(`<text x="16" y="${y}" font-weight="600">${outcome.title}</text>`);
    for (const [contender, label, colour] of bars) {
      const seconds = median(outcome, contender);
      const length = Math.round((LONGEST * best) / seconds);
      const rate = Number((outcome.records / seconds).toPrecision(3)).toLocaleString('en-US');
      y += ROW;
      parts.push(
        `<text x="${LEFT - 8}" y="${y}" text-anchor="end">${label}</text>`,
        `<rect x="${LEFT}" y="${y - 12}" width="${length}" height="15" rx="2" fill="${colour}"/>`,
        `<text x="${LEFT + length + 6}" y="${y}">${rate} records/s, ${seconds.toFixed(1)} s</text>`,
      );
    }
    y += ROW / 2;
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${y + 8}" width="${WIDTH}" font-family="sans-serif" font-size="12" fill="#1f2328">`,
    '<title>Records a second, by workload and contender. Longer is faster.</title>',
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...parts,
    '</svg>\n',
  ].join('\n');
}

/** Of the files that have a workload in this shape, the last one counts. */
function section(all: Results[], shape: string): { outcomes: Outcome[]; text: string } {
  const own = all.filter((results) => results.shape === shape);
  const outcomes = [...new Map(own.flatMap((one) => one.outcomes).map((one) => [one.name, one])).values()];
  const sources = own.map(({ command, date, machine }) => `- \`${command}\` on ${date}: ${machine}`);
  return {
    outcomes,
    text: own.length ? `### Data of the ${shape} shape\n\n${sources.join('\n')}\n\n${tables(outcomes)}\n\n` : '',
  };
}

const names = process.argv.slice(2);
if (names.length === 0) throw new Error('Name the files that `npm run bench -- --json FILE` saved.');
const all: Results[] = await Promise.all(names.map(async (name) => JSON.parse(await readFile(name, 'utf8'))));

/** A file goes to a group's own block if all of its workloads are of that group. */
function blockOf({ outcomes }: Results): string {
  const holdsAll = (group: string): boolean =>
    outcomes.every(({ name }) => GROUPS[group]?.some((workload) => workload.name === name));
  return ['suppliers', 'databases', 'indexing'].find(holdsAll) ?? 'figures';
}

/** Replaces what stands between a pair of comments on the page. */
async function fill(block: string, text: string): Promise<void> {
  const page = join(REPOSITORY, 'docs', 'performance.md');
  const between = new RegExp(`(?<=<!-- ${block} -->\\n).*(?=<!-- end of ${block} -->)`, 's');
  await writeFile(
    page,
    (await readFile(page, 'utf8')).replace(between, () => text),
  );
}

for (const [block, own] of Map.groupBy(all, blockOf)) {
  const [usual, other] = [section(own, 'usual'), section(own, 'other')];
  if (block !== 'figures') {
    await fill(block, usual.text + other.text);
    continue;
  }
  const raced = usual.outcomes.filter(
    ({ name, problem }) => !problem && WORKLOADS.get(name)?.targets.some(({ least }) => least !== undefined),
  );
  await writeFile(join(REPOSITORY, 'docs', 'performance.svg'), chart(raced));
  await fill(block, `![Records a second, by workload and contender](performance.svg)\n\n${usual.text}${other.text}`);
}
