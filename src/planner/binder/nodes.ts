/** Reads the raw parse tree, which leaves out every field that is zero, false or empty. */
import type { Node, InsertStmt, SelectStmt } from '@pgsql/types';

type KeysOf<Union> = Union extends unknown ? keyof Union : never;
export type NodeKind = KeysOf<Node>;
export type NodeOf<Kind extends string> = Extract<Node, Record<Kind, unknown>>[Kind];

/** The contents of a node whose kind the grammar guarantees. */
export function unwrap<Kind extends NodeKind>(node: Node | undefined, kind: Kind): NodeOf<Kind> {
  return (node as Record<string, unknown>)[kind] as NodeOf<Kind>;
}

/** The contents of a list in which the grammar allows only one kind of node. */
export function unwrapAll<Kind extends NodeKind>(nodes: readonly Node[] | undefined, kind: Kind): NodeOf<Kind>[] {
  return nodes ? nodes.map((node) => unwrap(node, kind)) : [];
}

export function stringsOf(nodes: readonly Node[] | undefined): string[] {
  return unwrapAll(nodes, 'String').map(({ sval }) => sval ?? '');
}

export function itemsOf(node: Node | undefined): Node[] {
  return node && 'List' in node ? (node.List.items ?? []) : [];
}

export function visit(tree: unknown, visitor: (key: string, value: unknown) => void): void {
  if (typeof tree !== 'object' || tree === null) return;
  for (const [key, value] of Object.entries(tree)) {
    visitor(key, value);
    visit(value, visitor);
  }
}

/** Where the node's text begins; an operator's own location is that of its symbol. */
export function startOf(node: object | undefined): number | undefined {
  let start: number | undefined;
  visit(node, (key, value) => {
    if (key === 'location' && (value as number) >= 0) start = Math.min(start ?? Infinity, value as number);
  });
  return start;
}

export function spelling(node: object): string {
  return JSON.stringify(node, (key, value: unknown) => (/^location$|list_(start|end)$/.test(key) ? undefined : value));
}

/** Gives the VALUES of an INSERT when nothing modifies them. Each of their items is assigned to its column directly. */
export function insertedValues({ selectStmt }: InsertStmt): SelectStmt | undefined {
  if (!selectStmt) return undefined;
  const select = unwrap(selectStmt, 'SelectStmt');
  const { valuesLists, sortClause, limitCount, limitOffset, lockingClause, withClause } = select;
  return valuesLists && !(sortClause ?? limitCount ?? limitOffset ?? lockingClause ?? withClause) ? select : undefined;
}
