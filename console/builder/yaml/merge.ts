// A three-way merge of settings: what the edits made of a file is carried over to the file as it is now.

import { isMap, isPair, isScalar, type Node, type Pair } from 'yaml';
import type { Path } from '../../tree.ts';
import type { Side } from '../api.ts';
import { takeComments } from './comments.ts';
import { counterparts } from './counterparts.ts';
import { setText } from './edits.ts';
import { allItems, type Item, insertAfter, isSame, itemIn, itemsOf, keyOf, nodeOf, removed, shapeOf } from './items.ts';

/** From each item of one reading of a text to the same item of another. Take it before the edits. */
export function twinsOf(node: Node, other: Node, twins = new Map<Item, Item>()): Map<Item, Item> {
  for (const [at, item] of allItems(node).entries()) {
    const twin = allItems(other)[at] as Item;
    twins.set(item, twin);
    twinsOf(nodeOf(item), nodeOf(twin), twins);
  }
  return twins;
}

export class Merge {
  /** `isOnDisk` tells whether the path is into the file on disk. If not, the setting was removed there. */
  readonly conflicts: { path: Path; isOnDisk: boolean }[] = [];
  private readonly twins: Map<Item, Item>;
  private readonly winner: Side;

  /** `twins` leads from the base's items to the edited ones. */
  constructor(twins: Map<Item, Item>, winner: Side) {
    this.twins = twins;
    this.winner = winner;
  }

  /** Changes `disk`, whose comments and layout therefore stay. All three are maps, or all lists. */
  collections(base: Node | undefined, edited: Node, disk: Node, path: Path = []): void {
    const found = itemsOf(disk);
    const pathTo = (item: Item): Path => [...path, keyOf(item) ?? found.indexOf(item)];
    const onDisk = counterparts(base, disk);
    const placed = new Map<Item, Item>();
    const dropped = new Set<Item>();
    for (const [at, old] of itemsOf(base).entries()) {
      const [twin, theirs] = [this.twins.get(old) as Item, onDisk.get(old)];
      const mine = removed.has(twin) || shapeOf(nodeOf(twin)) !== shapeOf(nodeOf(old)) ? undefined : twin;
      const isKept = (item: Item): boolean => keyOf(item) === keyOf(old) && isSame(nodeOf(item), nodeOf(old));
      if (mine && theirs) {
        this.nodes(nodeOf(old), mine, theirs, pathTo(theirs));
        placed.set(mine, theirs);
      } else if (theirs && (isKept(theirs) || this.editsWin(pathTo(theirs)))) removed.add(theirs);
      else if (mine && (isKept(mine) || !this.editsWin([...path, keyOf(old) ?? at], false))) dropped.add(mine);
    }
    this.carryNames(placed, disk, pathTo);
    if (!isMap(disk) && this.wasReordered(base, edited)) reorder(disk, itemsOf(edited), placed);

    const added = found.filter((item) => ![...onDisk.values()].includes(item));
    let before: Item | undefined;
    for (const mine of itemsOf(edited).filter((item) => !dropped.has(item))) {
      if (placed.has(mine)) {
        before = placed.get(mine);
        continue;
      }
      const equal = added.findIndex((item) => !isPair(item) && isSame(item, nodeOf(mine)));
      const rival = isPair(mine)
        ? itemIn(disk, keyOf(mine) as string)
        : equal < 0
          ? undefined
          : added.splice(equal, 1)[0];
      if (rival) this.nodes(undefined, mine, rival, pathTo(rival));
      else {
        // Any comment in it is still on disk, or was deleted there.
        takeComments(mine);
        insertAfter(disk, before, mine);
      }
      before = rival ?? mine;
    }
  }

  private nodes(base: Node | undefined, edited: Item, disk: Item, path: Path): void {
    const [mine, theirs] = [nodeOf(edited), nodeOf(disk)];
    if (isSame(mine, theirs) || (base && isSame(base, mine))) return;
    if (!isScalar(mine) && shapeOf(mine) === shapeOf(theirs)) this.collections(base, mine, theirs, path);
    else if ((base && isSame(base, theirs)) || this.editsWin(path)) {
      if (isScalar(mine) && isScalar(theirs)) setText(theirs, String(mine.value));
      else if (isPair(disk)) {
        takeComments(mine);
        disk.value = Object.assign(mine, { commentBefore: takeComments(theirs) });
      }
    }
  }

  /** If the file keeps one of the new names for itself, all keys keep their old ones, since they may have been swapped. */
  private carryNames(placed: Map<Item, Item>, disk: Node, pathTo: (item: Item) => Path): void {
    const names = new Map([...placed].map(([mine, theirs]) => [theirs, keyOf(mine)]));
    for (const name of names.values()) {
      const rival = name === undefined ? undefined : itemIn(disk, name);
      if (!rival || names.has(rival)) continue;
      if (this.editsWin(pathTo(rival))) removed.add(rival);
      else for (const item of names.keys()) names.set(item, keyOf(item));
    }
    for (const [{ key }, name] of [...names].filter((one): one is [Pair<Node, Node>, string] => isPair(one[0])))
      if (isScalar(key)) setText(key, name);
  }

  private wasReordered(base: Node | undefined, edited: Node): boolean {
    const places = itemsOf(base).map((old) => itemsOf(edited).indexOf(this.twins.get(old) as Item));
    return places.filter((place) => place >= 0).some((place, at, all) => place < (all[at - 1] ?? 0));
  }

  private editsWin(path: Path, isOnDisk = true): boolean {
    if (!this.conflicts.some((other) => String(other.path) === String(path))) this.conflicts.push({ path, isOnDisk });
    return this.winner === 'edits';
  }
}

/** The items that both have take the edits' order. The others keep their places. */
function reorder(disk: Node, edited: Item[], placed: Map<Item, Item>): void {
  const wanted = edited.flatMap((item) => placed.get(item) ?? []);
  const [items, shared] = [allItems(disk), new Set(wanted)];
  for (const [at, item] of items.entries()) if (shared.has(item)) items[at] = wanted.shift() as Item;
}
