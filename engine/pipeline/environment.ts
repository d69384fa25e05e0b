// Scripts and expressions can read any variable, but to mask them all would garble ordinary messages.

/** Say who and where we are, or where a secret is kept. */
const ORDINARY =
  /^(HOME|(OLD)?PWD|INIT_CWD|PATH|LANG(UAGE)?|LC_\w+|TZ|TERM|SHELL|USER(NAME)?|LOGNAME|HOSTNAME|TE?MP(DIR)?|NODE_(ENV|OPTIONS)|XDG_\w+|PENSTOCK_HOME|\w+_(FILE|DIR|SOCK))$/;
const SECRET_NAME = /TOKEN|SECRET|PASS(WORD|WD|PHRASE)|CREDENTIAL|(^|_)(PASS|PWD|(API)?KEY|AUTH|DSN|COOKIE)(_|$)/i;
/** Where only its name speaks for it, a shorter value is more likely a word, as in SORT_KEY=price. */
export const SHORTEST_BY_NAME = 8;
export const RANDOM = /(?=[a-z]*\d)(?=\d*[a-z])[a-z\d]{16}|[\da-f]{8}(-[\da-f]{4}){3}-/i;
const PATH = /^\.{0,2}(\/[\w.@ -]+){2}/;

/** From value to placeholder, for each variable that `code` names, or whose name or value looks like a secret's. */
export function environmentSecrets(code = ''): Map<string, string> {
  const named = new Set(/\benv\b/.test(code) ? code.match(/(?<=\benv\W{1,4})\w+|\b[A-Z][A-Z\d_]+\b/g) : []);
  const secrets = new Map<string, string>();
  for (const [name, value = ''] of Object.entries(process.env)) {
    if (ORDINARY.test(name) || /^(true|false)$/i.test(value)) continue;
    const url = value.includes('://') ? URL.parse(value) : null;
    const whole =
      named.has(name) ||
      (SECRET_NAME.test(name) && value.length >= SHORTEST_BY_NAME) ||
      (RANDOM.test(url ? url.username + url.pathname + url.search : value) && !PATH.test(value));
    const secret = whole ? value : url?.password;
    // A value that came from a file often ends in a line end, which its user trims.
    if (secret) secrets.set(secret.trim(), `\${env.${name}}`);
  }
  return secrets;
}
