// Checks what a plug-in exports, since nothing has checked its types.
import * as z from 'zod';
import type { Connector, Connectors, FormatConnector } from '../../core/connector.ts';
import { Fault } from '../../core/faults.ts';
import { type Fields, isFields } from '../../core/records.ts';
import { suggest } from '../nearest.ts';

export const ROLES = ['sources', 'formats', 'steps', 'sinks'] as const;
type Role = (typeof ROLES)[number];

const HELPERS = { sources: 'defineSource', formats: 'defineFormat', steps: 'defineStep', sinks: 'defineSink' };
/** Keys of the file that stand where a connector's name does. */
const RESERVED = { sources: [], formats: [], steps: ['include'], sinks: ['when', 'otherwise', 'from', 'steps'] };
/** What `create` gives must have all the methods of one list. */
const METHODS = {
  sources: [['fetch'], ['plan', 'splitter'], ['begin', 'read']].map((own) => ['check', 'peek', ...own]),
  formats: [['parser'], ['read']],
  steps: [
    ['needs', 'apply'],
    ['needs', 'compile'],
  ],
  sinks: [['check', 'prepare', 'open', 'publish']],
};

export function connectorsOf(plugin: string, { default: exported }: Fields): Connectors {
  // A package that was compiled to CommonJS has its default export one level down.
  const all = isFields(exported) && exported.__esModule ? exported.default : exported;
  const example = 'Write: export default { sources: { acme: defineSource({ … }) } }';
  if (!isFields(all) || Object.keys(all).length === 0) throw new Error(`${plugin} exports no connectors. ${example}`);
  const other = Object.keys(all).find((key) => !ROLES.includes(key as Role));
  if (other) throw new Error(`${plugin} exports the unknown key "${other}".${suggest(other, [...ROLES])} ${example}`);
  const roles = ROLES.map((role) => {
    const kinds = all[role] ?? {};
    if (!isFields(kinds) || typeof kinds.create === 'function')
      throw new Error(`${role} of ${plugin} must give each connector a name. ${example}`);
    return [
      role,
      Object.fromEntries(Object.entries(kinds).map(([kind, one]) => [kind, checked(plugin, role, kind, one)])),
    ];
  });
  return Object.fromEntries(roles);
}

function checked(plugin: string, role: Role, kind: string, given: unknown): Connector<unknown> | FormatConnector {
  const wrong = (problem: string): Fault => new Fault('pipeline', `${role}.${kind} of ${plugin} ${problem}`);
  if (!/^[a-z][\w-]*$/i.test(kind) || kind in {} || (RESERVED[role] as string[]).includes(kind))
    throw wrong('cannot have that name. A name is letters, digits, "_" and "-", and no other key of its place.');
  if (!isFields(given) || typeof given.create !== 'function')
    throw wrong(`is no connector. Make it with ${HELPERS[role]}().`);
  const connector = given as unknown as Connector<unknown>;
  const { schema } = connector;
  if (!(schema instanceof z.ZodType)) throw wrong("needs a schema of zod 4. Use the z that 'penstock' exports.");
  // The file's schema would find it chosen everywhere.
  if (schema.optional().safeParse(undefined).data !== undefined)
    throw wrong('has a default for its whole schema. Give each setting its own.');
  const isObject = schema instanceof z.ZodObject;
  if (role === 'formats' && !(isObject && Array.isArray(given.extensions) && given.contentTypes instanceof RegExp))
    throw wrong('needs an object as its schema, a list of extensions, and a pattern as contentTypes.');

  function complete(made: unknown): unknown {
    const has = (method: string): boolean => typeof (made as Fields | undefined)?.[method] === 'function';
    if (METHODS[role].some((methods) => methods.every(has))) return made;
    throw wrong(`does not make one of the ${role}. Make it with ${HELPERS[role]}(), or move it to its own key.`);
  }
  return {
    ...connector,
    ...(role === 'formats' && { insists: true }),
    summary: connector.summary ?? `From ${plugin}.`,
    // A misspelt setting must not be dropped in silence.
    schema: isObject && !schema.def.catchall ? schema.strict() : schema,
    create(settings, context) {
      const made = connector.create(settings, context);
      return made instanceof Promise ? made.then(complete) : complete(made);
    },
  };
}
