/** Finds the fields that columns want in a JSON value, and lists the fields that none wants. */
import { elementsOf, isContainer, kindOf, membersOf, type JsonMember } from '../../../types/json/scan.ts';

export interface Found {
  /** By slot, the JSON text of its field. */
  readonly values: (string | undefined)[];
  /** Each under its dotted path. */
  readonly unused: JsonMember[];
}

function partsOf(json: string): JsonMember[] {
  return kindOf(json) === 'object' ? membersOf(json) : elementsOf(json).map((element, at) => [String(at), element]);
}

export class PathTree {
  private readonly slots: number[] = [];
  private readonly children = new Map<string, PathTree>();

  add([key, ...rest]: readonly string[], slot: number): void {
    if (key === undefined) return void this.slots.push(slot);
    if (!this.children.has(key)) this.children.set(key, new PathTree());
    this.children.get(key)!.add(rest, slot);
  }

  /** Text is a key as it stands, or else keys with dots between them. */
  addPath(path: string | readonly string[], slot: number): void {
    if (typeof path !== 'string') return this.add(path, slot);
    this.add([path], slot);
    if (path.includes('.')) this.add(path.split('.'), slot);
  }

  /** A key matches as written or in lower case. Of two that match, the one as written wins, and then the later. */
  search(container: string, found: Found, prefix = ''): void {
    const chosen = new Map<PathTree, JsonMember>();
    const leave = ([key, json]: JsonMember): void => void found.unused.push([prefix + key, json]);
    for (const member of partsOf(container)) {
      const exact = this.children.get(member[0]);
      const child = exact ?? this.children.get(member[0].toLowerCase());
      const rival = child && chosen.get(child);
      if (!child || (rival && !exact)) leave(member);
      else chosen.set(child, member);
      if (rival && exact) leave(rival);
    }
    for (const [child, [key, json]] of chosen) {
      const isTaken = child.slots.length > 0;
      for (const slot of child.slots) found.values[slot] = json;
      if (child.children.size > 0 && isContainer(json))
        child.search(json, isTaken ? { ...found, unused: [] } : found, `${prefix}${key}.`);
      else if (!isTaken && json !== 'null') leave([key, json]);
    }
  }
}
