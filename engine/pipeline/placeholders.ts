import { inQuery } from '../../core/settings.ts';
import { suggest } from '../nearest.ts';

// `${{price}}` is a dollar sign before a template's value.
const PLACEHOLDER = /\$\$\{|\$\{(?!\{)([^}]*)\}/g;

interface Values {
  /** What the run was started with, and after them the defaults. */
  given: Record<string, string>;
  defaults: Record<string, string>;
  properties: Record<string, string>;
}

export function namesIn(text: string): string[] {
  return [...text.matchAll(PLACEHOLDER)].flatMap(([, name]) => name?.trim() ?? []);
}

/** A value as text inside JSON, XML or a form. A document that starts with a placeholder is that placeholder's own. */
function escapedFor(document: string, value: string): string {
  if (/^\s*[[{]/.test(document)) return JSON.stringify(value).slice(1, -1);
  if (/^\s*</.test(document)) return value.replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);
  return /^[^\s$=]+=/.test(document) ? encodeURIComponent(value) : value;
}

/** Fills `${…}`, and remembers which values came from the environment or the properties file. */
export class Placeholders {
  /** From each such value to its placeholder. */
  readonly secrets = new Map<string, string>();
  readonly values: Values;
  /** For a test: the placeholders that lack a secret. They stay as they are written. */
  readonly unset = new Set<string>();
  /** What may be lacking. */
  readonly optional = { environment: false, properties: false };

  constructor(values: Values) {
    this.values = values;
  }

  /** Throws an Error that names a placeholder with no value. */
  fill(text: string, kind?: string): string {
    let isPastPath = false;
    let last = 0;
    return text.replace(PLACEHOLDER, (_, name: string | undefined, at: number) => {
      isPastPath ||= kind === 'url' && text.slice(last, at).includes('?');
      last = at;
      if (name === undefined) return '${';
      const value = this.valueOf(name.trim());
      if (kind === 'query') return inQuery(value);
      if (kind === 'document') return escapedFor(text, value);
      if (isPastPath) return encodeURIComponent(value);
      isPastPath = kind === 'url' && value.includes('?');
      return value;
    });
  }

  valueOf(name: string): string {
    const { given, properties, defaults } = this.values;
    if (name.startsWith('env.')) {
      const value = process.env[name.slice(4)];
      if (value === undefined && this.optional.environment) return this.leave(name);
      if (value === undefined) throw new Error(`\${${name}} has no value. Set ${name.slice(4)} where the worker runs.`);
      return this.secret(name, value);
    }
    if (Object.hasOwn(given, name)) return given[name] as string;
    if (Object.hasOwn(properties, name)) return this.secret(name, properties[name] as string);
    if (Object.hasOwn(defaults, name)) return defaults[name] as string;
    if (this.optional.properties) return this.leave(name);
    const advice = suggest(name, [...Object.keys(defaults), ...Object.keys(properties)]);
    throw new Error(`\${${name}} has no value. Put it under params or in the properties file.${advice}`);
  }

  /** A parameter's value where the run gives none. */
  defaultOf(name: string): string {
    const { properties, defaults } = this.values;
    return Object.hasOwn(properties, name) ? this.secret(name, properties[name] as string) : (defaults[name] as string);
  }

  private leave(name: string): string {
    const written = `\${${name}}`;
    this.unset.add(written);
    return written;
  }

  private secret(name: string, value: string): string {
    this.secrets.set(value, `\${${name}}`);
    return value;
  }
}
