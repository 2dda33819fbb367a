import type { Node } from '@pgsql/types';

/** Whether it is SELECT without INTO, VALUES, INSERT, UPDATE or DELETE. */
export function isQuery(node: Node): boolean {
  if ('SelectStmt' in node) {
    let first = node.SelectStmt;
    while (first.larg) first = first.larg;
    return !first.intoClause;
  }
  return 'InsertStmt' in node || 'UpdateStmt' in node || 'DeleteStmt' in node;
}
