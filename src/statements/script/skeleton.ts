/** Makes a part's skeleton, and turns the skeleton's parse tree into the statement's own. */
import type { Node } from '@pgsql/types';
import { insertedValues, startOf } from '../../planner/binder/nodes.ts';
import { markLifted } from '../../planner/binder/row-lists.ts';
import type { ParsedStatement } from '../../planner/parse.ts';
import { SqlError } from '../../types/errors.ts';
import { isQuery } from '../kinds.ts';
import type { StatementSpan, RowList } from './outline.ts';

export interface LiftedRows {
  /** This is the whole text that the lists lie in. */
  readonly bytes: Buffer;
  readonly lists: readonly RowList[];
  /** Where this is given, every statement that has the same one is bound alike. */
  readonly key: string | undefined;
  /** Parses a short statement with its lists in place. */
  readonly asWritten?: () => Node;
}

export interface ScriptStatement extends ParsedStatement {
  readonly lifted?: LiftedRows;
}

export function skeletonOf(bytes: Buffer, { start, end, lists }: StatementSpan): string {
  let [text, from] = ['', start];
  for (const list of lists) [text, from] = [text + bytes.toString('utf8', from, list.start) + list.standIn, list.end];
  return text + bytes.toString('utf8', from, end);
}

/** Gives the place in the whole text of a place in the skeleton. A stand-in maps to the start of its list. */
function placeOf(location: number, { start, lists }: StatementSpan): number {
  let place = start + location;
  for (const list of lists) {
    if (place <= list.start) break;
    const standInEnd = list.start + Buffer.byteLength(list.standIn);
    if (place < standInEnd) return list.start;
    place += list.end - standInEnd;
  }
  return place;
}

/** Makes an error's location refer to the whole text. */
export function relocated(error: unknown, part: StatementSpan): unknown {
  if (!(error instanceof SqlError) || error.fields.location === undefined) return error;
  return new SqlError(error.code, error.message, { ...error.fields, location: placeOf(error.fields.location, part) });
}

/** Copies a tree, with its locations in the whole text. `visit` is shown each list of rows or items in the copy. */
function copyTree<Tree>(tree: Tree, part: StatementSpan, visit?: (items: Node[], isRows: boolean) => void): Tree {
  if (Array.isArray(tree)) return tree.map((item) => copyTree(item, part, visit)) as Tree;
  if (typeof tree !== 'object' || tree === null) return tree;
  const copy: Record<string, unknown> = {};
  for (const key in tree) {
    const child = tree[key];
    const isLocation = typeof child === 'number' && child >= 0 && key.endsWith('location');
    copy[key] = isLocation ? placeOf(child, part) : copyTree(child, part, visit);
  }
  const { valuesLists, kind, rexpr } = copy as { valuesLists?: Node[]; kind?: string; rexpr?: Node };
  if (valuesLists) visit?.(valuesLists, true);
  else if (kind === 'AEXPR_IN' && 'List' in rexpr!) visit?.(rexpr.List.items!, false);
  return copy as Tree;
}

/** Slices are bound apart from the statement, so their items must mean the same there. */
function standsAlone(items: readonly Node[]): boolean {
  return !/"(ColumnRef|SubLink|RowExpr|agg_star|over)"/.test(JSON.stringify(items));
}

/**
 * This returns undefined when the parser did not see the lists that the outline did. The part must then be parsed
 * whole.
 */
export function statementsOf(
  parsed: readonly ParsedStatement[],
  part: StatementSpan,
  bytes: Buffer,
  skeleton: string,
): ScriptStatement[] | undefined {
  const { lists } = part;
  const found = new Map<RowList, Node[]>();
  const visit = (items: Node[], isRows: boolean): void => {
    const list = lists.find(({ start, kind }) => start === startOf(items) && isRows === (kind !== 'in'));
    if (list) found.set(list, items);
  };
  const statements = parsed.map(({ node, text, location }) => {
    return {
      node: copyTree(node, part, lists.length > 0 ? visit : undefined),
      text,
      location: placeOf(location, part),
    };
  });
  if (lists.length === 0) return statements;
  const [{ node }] = statements;
  const inserted = 'InsertStmt' in node ? insertedValues(node.InsertStmt)?.valuesLists : undefined;
  for (const [index, list] of lists.entries()) {
    const items = found.get(list);
    if (!items || !isQuery(node) || !(list.kind === 'insert' ? items === inserted : standsAlone(items)))
      return undefined;
    markLifted(items, { index, rows: list.kind === 'insert' ? undefined : list.rows });
  }
  const key = lists.every(({ kind }) => kind === 'insert') ? skeleton : undefined;
  return [{ ...statements[0], lifted: { bytes, lists, key } }];
}
