/** Binds a statement of any kind that has a plan. */
import type { Node } from '@pgsql/types';
import type { BoundStatement } from './context.ts';
import { unsupportedSyntax } from './expression.ts';
import { bindInsert } from './insert.ts';
import type { BoundQuery, Scope } from './scope.ts';
import { bindSelect } from './select.ts';
import { bindDelete, bindUpdate } from './update.ts';

export function commandOf(node: Node): BoundStatement['command'] {
  if ('InsertStmt' in node) return 'INSERT';
  if ('UpdateStmt' in node) return 'UPDATE';
  return 'DeleteStmt' in node ? 'DELETE' : 'SELECT';
}

function bindChange(node: Node, parent: Scope): BoundQuery {
  if ('InsertStmt' in node) return bindInsert(node.InsertStmt, parent);
  if ('UpdateStmt' in node) return bindUpdate(node.UpdateStmt, parent);
  if ('DeleteStmt' in node) return bindDelete(node.DeleteStmt, parent);
  throw unsupportedSyntax(node);
}

export function bindQuery(node: Node, parent: Scope): BoundQuery & { readonly returnsRows: boolean } {
  const { plan, outputs } = 'SelectStmt' in node ? bindSelect(node.SelectStmt, parent) : bindChange(node, parent);
  return { plan, outputs, returnsRows: plan.kind !== 'modify' };
}
