// Writes pipeline.schema.json and docs/reference.md from the connectors' schemas. With --check it fails if they are stale.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { registry } from '../connectors/registry.ts';
import { type JsonSchema, jsonSchemaOf, pipelineJsonSchema } from '../engine/pipeline/json-schema.ts';
import { include } from '../engine/pipeline/schema.ts';

const KINDS: Record<string, string> = {
  flag: 'true or false',
  count: 'whole number',
  url: 'URL',
  pageExpression: 'expression',
  document: 'text',
  query: 'SQL',
  json: 'any value',
  module: 'path',
  table: 'path',
};

const INTRODUCTION = `# Reference

Every key of a pipeline file. [Pipelines](pipelines.md) explains how they work together. \`npm run docs\` generates this
page and \`pipeline.schema.json\` from the schemas in the code, so change those and not this.

| Type | Is written as |
|---|---|
| expression | JavaScript, such as \`num(r.price) > 0\` |
| duration | \`500ms\`, \`10s\`, \`5m\`, \`2h\` or \`7d\` |
| size | \`512kB\` or \`64MB\` |
| share | A number of records, or a percentage such as \`5%\` |
| path | Relative to the pipeline file |`;

function valuesOf(node: JsonSchema): JsonSchema | undefined {
  return typeof node.additionalProperties === 'object' ? node.additionalProperties : undefined;
}

function typeOf(node: JsonSchema): string {
  const kind = node['x-kind'];
  const values = valuesOf(node);
  if (kind) return KINDS[kind] ?? kind;
  if (node.anyOf?.[0]?.enum) return node.anyOf[0].enum.map((value) => `\`${value}\``).join(', ');
  if (node.anyOf) return node.anyOf.map(typeOf).join(' or ');
  if (node.items) return `list of ${typeOf(node.items)}`;
  if (values) return `names, each with ${typeOf(values)}`;
  return node.properties ? 'settings' : 'text';
}

function defaultOf(node: JsonSchema, required: boolean): string {
  if (required) return 'required';
  return node.default === undefined || typeof node.default === 'object' ? '' : `\`${node.default}\``;
}

/** A row for each setting at any depth, but for what `elsewhere` says has a section of its own. */
function rows(node: JsonSchema, prefix: string, elsewhere: (path: string) => boolean): string[] {
  const values = valuesOf(node);
  if (node.anyOf) return node.anyOf.flatMap((option) => rows(option, prefix, elsewhere));
  if (node.items) return rows(node.items, prefix, elsewhere);
  if (values) return rows(values, `${prefix}<name>.`, elsewhere);
  return Object.entries(node.properties ?? {}).flatMap(([key, setting]) => {
    const path = prefix + key;
    if (elsewhere(path)) return [];
    const required = node.required?.includes(key) ?? false;
    const cells = [`\`${path}\``, typeOf(setting), defaultOf(setting, required), setting.description ?? ''];
    const row = `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
    return [row, ...rows(setting, `${path}.`, elsewhere)];
  });
}

function table(node: JsonSchema, elsewhere: (path: string) => boolean = () => false): string {
  const body = rows(node, '', elsewhere);
  if (body.length > 0) return ['| Setting | Type | Default | Meaning |', '|---|---|---|---|', ...body].join('\n');
  return node.properties ? 'It has no settings.' : `Takes: ${typeOf(node)}. ${node.description ?? ''}`.trim();
}

function reference(file: JsonSchema): string {
  const { sources, formats, steps, sinks } = registry;
  const hasSection = (path: string): boolean =>
    /^(source|format|steps|sinks\.<name>\.steps)\./.test(path) || path.replace('sinks.<name>.', '') in sinks;
  const formatSchemas = file.properties?.format?.anyOf?.at(-1)?.properties;
  const sections = Object.entries({
    Source: sources,
    Format: formats,
    Step: { ...steps, include },
    Sink: sinks,
  }).flatMap(([role, kinds]) => [
    `## ${role}s`,
    ...Object.entries(kinds).flatMap(([kind, connector]) => {
      // The file's schema adds `encoding` to each format's own.
      const isFormat = 'extensions' in connector;
      const chosenBy = isFormat
        ? ` Chosen for: ${connector.extensions.map((end: string) => `\`.${end}\``).join(', ')}.`
        : '';
      const settings = (isFormat && formatSchemas?.[kind]) || jsonSchemaOf(connector.schema);
      return [
        `### ${role} \`${kind}\``,
        connector.summary + (connector.extensions?.length ? chosenBy : ''),
        table(settings),
      ];
    }),
  ]);
  return `${[INTRODUCTION, '## The file', table(file, hasSection), ...sections].join('\n\n')}\n`;
}

const schema = pipelineJsonSchema(registry);
const generated = {
  'pipeline.schema.json': `${JSON.stringify(schema, null, 2)}\n`,
  'docs/reference.md': reference(schema),
};

for (const [name, text] of Object.entries(generated)) {
  const path = new URL(`../${name}`, import.meta.url);
  if (!process.argv.includes('--check')) writeFileSync(path, text);
  else if (!existsSync(path) || readFileSync(path, 'utf8') !== text) {
    console.error(`${name} is stale. Run: npm run docs`);
    process.exitCode = 1;
  }
}
