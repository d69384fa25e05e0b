import { type Document, isCollection, isMap, isScalar, isSeq } from 'yaml';
import { Fault } from '../../core/faults.ts';
import type { Path, Tree } from '../tree.ts';
import { type Edit, maskProblem } from './api.ts';

/** Changes a YAML document in place, so that its comments and its order stay. */
export function applyEdit(document: Document, edit: Edit): void {
  const [above, last] = [edit.path.slice(0, -1), edit.path.at(-1)];
  const parent = document.getIn(above, true);
  if ('rename' in edit) {
    const key = isMap(parent) && parent.items.find((pair) => String(pair.key) === last)?.key;
    if (isMap(parent) && edit.rename !== last && parent.has(edit.rename))
      throw new Fault('pipeline', `There is a "${edit.rename}" already.`);
    if (isScalar(key)) Object.assign(key, { value: edit.rename, type: undefined });
  } else if ('move' in edit) {
    if (isSeq(parent)) parent.items.splice(Number(last) + edit.move, 0, ...parent.items.splice(Number(last), 1));
  } else if (edit.value !== undefined) set(document, edit.path, edit.value);
  else if (isCollection(parent)) parent.delete(last);
}

function set(document: Document, path: Path, value: Tree): void {
  const problem = maskProblem(value);
  if (problem) throw new Fault('pipeline', problem);
  for (let depth = 1; depth < path.length; depth++) {
    const on = path.slice(0, depth);
    const node = document.getIn(on, true);
    if (!isCollection(node)) put(document, on, typeof path[depth] === 'number' ? [] : {});
    else if (node.items.length === 0) node.flow = false;
  }
  const node = document.getIn(path, true);
  if (isScalar(node) && typeof value === 'string') Object.assign(node, { value, type: undefined });
  else put(document, path, value);
}

function put(document: Document, path: Path, value: Tree): void {
  const parent = document.getIn(path.slice(0, -1), true);
  const node = document.createNode(value);
  if (isMap(parent) && !parent.has(path.at(-1))) parent.add(document.createPair(path.at(-1), node));
  else document.setIn(path, node);
}
