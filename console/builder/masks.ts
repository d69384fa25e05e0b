import { type Document, isPair, isScalar, visit } from 'yaml';
import { MASK } from '../tree.ts';

const SECRET_KEY = /pass|secret|token|credential|authorization|webhook|(?:api|private).?key/i;
const EXPRESSIONS = ['steps', 'aggregates', 'partition', 'fields', 'context'];
/** The settings by which a step reaches a server. */
const ACCESS = ['lookup.table', 'lookup.ssh', 'lookup.headers', 'embed.url', 'embed.apiKey'];
const IN_URL = /(?<=:\/\/[^/@\s:]*:)[^/\s]+(?=@)|(?<=:\/\/)[^/@\s:]+(?=@)|(?<=[?&][^=&\s]+=)[^&\s]+/g;

const IN_COMMENT = new RegExp(String.raw`(?<=(?:${SECRET_KEY.source})[\w-]*["']?[ \t]*[:=][ \t]*)\S.*`, 'gi');

const isPlaceholder = (text: string): boolean => /^((Bearer|Basic) )?\$\{[^}]+\}$/.test(text);

/**
 * Hides what may be a secret typed into the file itself: headers, passwords, and the credentials and query values of
 * URLs, also where they are commented out or come by way of a parameter. Changes the document, and returns what it hid.
 */
export function mask(document: Document, builtInSteps: string[]): string[] {
  const hidden: string[] = [];
  const secretParams = new Set<string>();
  const hide = (text: string): string => {
    for (const [, name = ''] of text.matchAll(/\$\{\s*([^}\s]+)/g)) secretParams.add(name);
    if (text === '' || text === MASK || isPlaceholder(text)) return text;
    hidden.push(text);
    return MASK;
  };
  const inUrls = (text: string): string =>
    text.includes('://') || /^\$\{.*\?/.test(text) ? text.replace(IN_URL, hide) : text;
  const inComment = (text: string): string => inUrls(text).replace(IN_COMMENT, hide);
  visit(document, {
    Node(role, node, ancestors) {
      node.comment &&= inComment(node.comment);
      node.commentBefore &&= inComment(node.commentBefore);
      if (role === 'key' || !isScalar(node)) return;
      const keys = ancestors.filter(isPair).map(({ key }) => String(key));
      const [list, step = ''] = keys.slice(keys[0] === 'sinks' ? 2 : 0);
      const isOfPlugin = list === 'steps' && !builtInSteps.includes(step);
      const isAccess = isOfPlugin || keys.some((key, depth) => ACCESS.includes(`${key}.${keys[depth + 1]}`));
      if (!isAccess && keys.some((key, depth) => depth !== 1 && EXPRESSIONS.includes(key))) return;
      const isSecret = keys.at(-2) === 'headers' || SECRET_KEY.test(keys.at(-1) ?? '');
      node.value = (isSecret ? hide : inUrls)(String(node.value ?? ''));
    },
  });
  for (const path of [...secretParams].flatMap((name) => [
    ['params', name],
    ['schedule', 'params', name],
  ])) {
    const node = document.getIn(path, true);
    if (isScalar(node)) node.value = hide(String(node.value));
  }
  document.commentBefore &&= inComment(document.commentBefore);
  document.comment &&= inComment(document.comment);
  return hidden;
}
