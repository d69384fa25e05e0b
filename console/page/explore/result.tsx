import type { VNode } from 'preact';
import type { Fields } from '../../../core/records.ts';
import type { Highlighted, Hit } from '../../explore/api.ts';
import { figure, textOf } from '../wording.ts';

const FIELDS_SHOWN = 7;
const CHILDREN_SHOWN = 5;

function Marked({ pieces }: { pieces: Highlighted }): VNode {
  return <>{pieces.map((piece, at) => (at % 2 ? <mark key={at}>{piece}</mark> : piece))}</>;
}

/** The short fields, and first those that the search matched. */
function Brief({ fields, matched = [], but }: { fields: Fields; matched?: string[]; but: string }): VNode {
  const short = Object.keys(fields).filter((name) => textOf(fields[name]).length <= 24 && textOf(fields[name]) !== but);
  return (
    <small>
      {[...new Set([...matched, ...short])].slice(0, FIELDS_SHOWN).map((name) => {
        const text = textOf(fields[name]).replace(/T00:00:00(\.000)?Z/, '');
        return (
          <span key={name}>
            {name} <b>{matched.includes(name) ? <mark>{text}</mark> : text}</b>
          </span>
        );
      })}
    </small>
  );
}

export function Result({ title, snippet, fields, matched, children }: Hit): VNode {
  return (
    <article class="hit">
      <details>
        <summary>
          <strong>
            <Marked pieces={title} />
          </strong>
          {snippet.length > 0 && (
            <span>
              <Marked pieces={snippet} />
            </span>
          )}
          <Brief fields={fields} matched={matched} but={title.join('')} />
        </summary>
        <pre>{JSON.stringify({ ...fields, ...children }, null, 2)}</pre>
      </details>
      {Object.entries(children).map(([list, all]) => (
        <ul key={list} aria-label={list}>
          {all.slice(0, CHILDREN_SHOWN).map((child, at) => (
            <li key={at}>
              <Brief fields={child} but={textOf(child.id)} />
            </li>
          ))}
          {all.length > CHILDREN_SHOWN && (
            <li>
              <small>
                and {figure(all.length - CHILDREN_SHOWN)} more of {list}
              </small>
            </li>
          )}
        </ul>
      ))}
    </article>
  );
}
