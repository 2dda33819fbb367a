/** A CTE of WITH RECURSIVE that reads itself. */
import type { SelectStmt } from '@pgsql/types';
import { SqlError } from '../../types/errors.ts';
import { formatType, modifierOf } from '../../types/modifiers.ts';
import { sameType } from '../../types/sql-type.ts';
import { outputColumns } from '../columns.ts';
import type { Column } from '../expr.ts';
import type { Plan } from '../plan.ts';
import { inputsOf, somePlan } from '../traverse.ts';
import { bindWith, nameOutputs, readBuffer, type CommonTable } from './ctes.ts';
import { startOf } from './nodes.ts';
import type { BoundQuery } from './scope.ts';
import { carryingAddedColumns, withAddedColumns } from './search-cycle.ts';
import { bindSelect, rejectUnsupportedClauses } from './select.ts';
import { combine, commonColumns, conform, withColumns } from './set-operations.ts';
import { bindQuery } from './statement.ts';

function misplaced(name: string, place: string, location: number | undefined): SqlError {
  return new SqlError('42P19', `recursive reference to query "${name}" must not appear ${place}`, { location });
}

/** Where the step reads the working table, if that place makes the recursion ill-defined. */
function forbiddenPlace(plan: Plan, id: number): string | undefined {
  if (plan.kind === 'buffered' && plan.id === id) return undefined;
  const input = inputsOf(plan).find((other) => somePlan(other, (part) => part.kind === 'buffered' && part.id === id));
  if (!input) return 'within a subquery';
  if (plan.kind === 'join' && (plan.type === 'full' || (plan.type === 'left' && input === plan.right)))
    return 'within an outer join';
  if (plan.kind === 'setOperation' && (plan.all || (plan.operator === 'except' && input === plan.right))) {
    return `within ${plan.operator.toUpperCase()}`;
  }
  return forbiddenPlace(input, id);
}

function checkTypes(name: string, node: SelectStmt, seed: BoundQuery, columns: readonly Column[]): void {
  for (const [index, { type }] of columns.entries()) {
    const own = seed.outputs[index].column.type;
    if (sameType(own, type) && modifierOf(own) === modifierOf(type)) continue;
    const message = `recursive query "${name}" column ${index + 1} has type ${formatType(own)} in non-recursive term but type ${formatType(type)} overall`;
    const hint = 'Cast the output of the non-recursive term to the correct type.';
    throw new SqlError('42804', message, { hint, location: startOf(node.larg!.targetList?.[index]) });
  }
}

function bindUnion(table: CommonTable, node: SelectStmt): BoundQuery {
  const { name } = table;
  const { binding } = table.scope;
  rejectUnsupportedClauses(node);
  const tail = node.sortClause ?? node.limitOffset ?? node.limitCount;
  if (tail) {
    const clause = node.sortClause ? 'ORDER BY' : node.limitOffset ? 'OFFSET' : 'LIMIT';
    throw new SqlError('0A000', `${clause} in a recursive query is not implemented`, { location: startOf(tail) });
  }
  table.reenter = (_, location): never => {
    throw misplaced(name, 'within its non-recursive term', location);
  };
  const scope = bindWith(node, table.scope).child();
  const first = bindSelect(node.larg!, scope);
  const width = first.outputs.length;
  const seed = withAddedColumns(table.node, { ...first, outputs: nameOutputs(table, first.outputs) }, width, scope);
  const id = binding.newId();
  const reads: (number | undefined)[] = [];
  table.reenter = (reader, location): BoundQuery => {
    // One reference comes here again if it stands in an inner CTE that is read twice.
    if (reads.push(location) > 1 && location !== reads[0]) throw misplaced(name, 'more than once', location);
    reader.readsWorkingTable = true;
    return readBuffer(
      id,
      name,
      seed.outputs.map((output, at) => ({ ...output, hidden: at >= width })),
      reader,
    );
  };
  binding.recursing.push(id);
  const step = bindSelect(carryingAddedColumns(table.node, node.rarg!), scope, true);
  binding.recursing.pop();
  if (reads.length === 0) return combine(node, seed, step, scope);
  const place = forbiddenPlace(step.plan, id);
  if (place) throw misplaced(name, place, reads[0]);
  const columns = commonColumns(node, seed, step, scope);
  checkTypes(name, node, seed, columns);
  const conformed = conform(step, columns, scope);
  const outputs = outputColumns(conformed).map((column, at) => ({ name: columns[at].name, column }));
  const { plan } = withAddedColumns(table.node, { plan: conformed, outputs }, width, scope);
  return withColumns({ kind: 'recursive', id, seed: seed.plan, step: plan, distinct: !node.all, columns }, columns);
}

export function bindRecursive(table: CommonTable): BoundQuery {
  const { ctequery: query, location } = table.node;
  if ('SelectStmt' in query! && query.SelectStmt.op === 'SETOP_UNION') return bindUnion(table, query.SelectStmt);
  table.reenter = (): never => {
    const fault =
      'SelectStmt' in query!
        ? 'does not have the form non-recursive-term UNION [ALL] recursive-term'
        : 'must not contain data-modifying statements';
    throw new SqlError('42P19', `recursive query "${table.name}" ${fault}`, { location });
  };
  return bindQuery(query!, table.scope);
}
