/** WITH: which CTEs are computed once, and which are put in place of their references. */
import type { CommonTableExpr, Node, RangeVar, WithClause } from '@pgsql/types';
import { SqlError, unsupported } from '../../types/errors.ts';
import type { Plan } from '../plan.ts';
import { freeColumns, isVolatileNode, somePlan } from '../traverse.ts';
import { stringsOf, unwrapAll, visit } from './nodes.ts';
import { bindRecursive } from './recursion.ts';
import type { BoundQuery, Output, Scope } from './scope.ts';
import { bindQuery } from './statement.ts';

export interface CommonTable {
  readonly name: string;
  readonly node: CommonTableExpr;
  /** What its query sees. */
  readonly scope: Scope;
  /** Counted by name in the text, so never too low. */
  readonly reads: number;
  readonly readsItself: boolean;
  /** Set while its own query is being bound: answers a reference to it from within. */
  reenter?: (scope: Scope, location: number | undefined) => BoundQuery;
  bound?: { readonly query: BoundQuery; readonly returnsRows: boolean; readonly id: number; readonly inline: boolean };
  /** Its plan has a place in the statement's. */
  placed?: boolean;
}

function countNames(tree: object): Map<string, number> {
  const counts = new Map<string, number>();
  visit(tree, (key, value) => {
    const { schemaname, relname } = key === 'RangeVar' ? (value as RangeVar) : ({} as RangeVar);
    if (relname && !schemaname) counts.set(relname, (counts.get(relname) ?? 0) + 1);
  });
  return counts;
}

function modifies({ node }: CommonTable): boolean {
  return !('SelectStmt' in node.ctequery!);
}

export function nameOutputs({ name, node }: CommonTable, outputs: readonly Output[]): Output[] {
  const names = stringsOf(node.aliascolnames);
  if (names.length > outputs.length) {
    const message = `WITH query "${name}" has ${outputs.length} columns available but ${names.length} columns specified`;
    throw new SqlError('42P10', message, { location: node.location });
  }
  return outputs.map((output, index) => ({ ...output, name: names[index] ?? output.name }));
}

export function readBuffer(id: number, name: string, held: readonly Output[], { binding }: Scope): BoundQuery {
  const outputs = held.map((output) => ({ ...output, column: binding.column(output.name, output.column.type) }));
  const columns = outputs.map(({ column }) => column);
  return { plan: { kind: 'buffered', id, name, columns, sources: columns.map((_, index) => index) }, outputs };
}

function bindBody(table: CommonTable): BoundQuery & { returnsRows: boolean } {
  table.reenter = (): never => {
    throw new SqlError('0A000', 'mutual recursion between WITH items is not implemented', {
      location: table.node.location,
    });
  };
  const query = table.readsItself
    ? { ...bindRecursive(table), returnsRows: true }
    : bindQuery(table.node.ctequery!, table.scope);
  table.reenter = undefined;
  return { ...query, outputs: nameOutputs(table, query.outputs) };
}

function shouldInline(table: CommonTable, plan: Plan): boolean {
  if (modifies(table)) return false;
  const { reads, node, scope } = table;
  const volatile = somePlan(plan, isVolatileNode);
  // Buffered rows are computed once for the statement, which is wrong if they depend on an outer row or a recursion's round.
  const varies =
    freeColumns(plan).size > 0 ||
    somePlan(plan, (part) => part.kind === 'buffered' && scope.binding.recursing.includes(part.id));
  if (varies && volatile && reads > 1)
    throw unsupported('reading a correlated, volatile WITH query twice', node.location);
  if (varies) return true;
  if (volatile || node.ctematerialized === 'CTEMaterializeAlways') return false;
  return reads <= 1 || node.ctematerialized === 'CTEMaterializeNever';
}

function place(table: CommonTable): void {
  const { id, query } = table.bound!;
  table.placed = true;
  table.scope.binding.ctes.push({ id, name: table.name, plan: query.plan, modifies: modifies(table) });
}

function define(table: CommonTable): NonNullable<CommonTable['bound']> {
  if (!table.bound) {
    const query = bindBody(table);
    table.bound = {
      query,
      returnsRows: query.returnsRows,
      id: table.scope.binding.newId(),
      inline: shouldInline(table, query.plan),
    };
    if (modifies(table)) place(table);
  }
  return table.bound;
}

/** Undefined when no CTE has the name. */
export function readCommonTable(name: string, scope: Scope, location: number | undefined): BoundQuery | undefined {
  let table: CommonTable | undefined;
  for (let level: Scope | undefined = scope; level && !table; level = level.parent) table = level.ctes?.get(name);
  if (!table) return undefined;
  if (table.reenter) return table.reenter(scope, location);
  const { query, returnsRows, id, inline } = define(table);
  if (!returnsRows) throw new SqlError('0A000', `WITH query "${name}" does not have a RETURNING clause`, { location });
  if (!inline) {
    if (!table.placed) place(table);
    return readBuffer(id, name, query.outputs, scope);
  }
  // Each further reference needs columns of its own.
  if (table.placed) return bindBody(table);
  table.placed = true;
  return query;
}

function checkDefinition(node: CommonTableExpr, known: ReadonlySet<string>, isTopLevel: boolean): void {
  const { ctename, ctequery, location } = node;
  if (known.has(ctename!))
    throw new SqlError('42712', `WITH query name "${ctename}" specified more than once`, { location });
  if (!isTopLevel && !('SelectStmt' in (ctequery as Node))) {
    throw new SqlError('0A000', 'WITH clause containing a data-modifying statement must be at the top level', {
      location,
    });
  }
}

/** The scope in which the rest of the statement sees its CTEs. */
export function bindWith(statement: { readonly withClause?: WithClause }, parent: Scope): Scope {
  if (!statement.withClause) return parent;
  const { ctes, recursive } = statement.withClause;
  const counts = countNames(statement);
  const known = new Set<string>();
  // Under RECURSIVE all are in one scope and see each other; otherwise each has a scope that only later ones see.
  const together = new Map<string, CommonTable>();
  let scope = parent.child();
  scope.ctes = together;
  const tables = unwrapAll(ctes, 'CommonTableExpr').map((node) => {
    checkDefinition(node, known, parent.depth === 0);
    const name = node.ctename!;
    known.add(name);
    const ownReads = recursive ? (countNames(node).get(name) ?? 0) : 0;
    if (ownReads === 0 && (node.search_clause ?? node.cycle_clause))
      throw new SqlError('42601', 'WITH query is not recursive', { location: node.location });
    const table: CommonTable = {
      name,
      node,
      scope,
      reads: (counts.get(name) ?? 0) - ownReads,
      readsItself: ownReads > 0,
    };
    if (recursive) {
      together.set(name, table);
    } else {
      scope = scope.child();
      scope.ctes = new Map([[name, table]]);
    }
    return table;
  });
  for (const table of tables) define(table);
  return scope;
}
