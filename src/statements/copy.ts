/** COPY: its options and columns, and the direction to the client. */
import type { CopyStmt, DefElem, Node } from '@pgsql/types';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { kindName } from '../catalog/privileges.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { resolveCopyOptions, type GivenOption } from '../formats/copy/options.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { requireRelation } from '../ddl/objects.ts';
import { nameOfRange } from '../ddl/syntax.ts';
import type { Execution } from '../session/execution.ts';
import { isQuery, Prepared } from './prepared.ts';
import type { CopyProgress } from './context.ts';
import { loadRows, lockForLoad } from './copy-from.ts';
import { textOption } from './options.ts';
import { runQuery } from './query.ts';

function givenOption(option: DefElem): GivenOption {
  const { defname, arg, location } = option;
  const value =
    arg &&
    ('A_Star' in arg ? ({ star: true } as const) : 'List' in arg ? stringsOf(arg.List.items) : textOption(option));
  return { name: defname!, value, location };
}

function copiedTable(node: CopyStmt, execution: Execution): Table {
  const relation = requireRelation(execution, nameOfRange(node.relation!));
  if (relation.kind === 'table') return relation;
  const hint = node.is_from ? undefined : 'Try the COPY (SELECT ...) TO variant.';
  throw new SqlError('42809', `cannot copy ${node.is_from ? 'to' : 'from'} ${kindName(relation)} "${relation.name}"`, {
    hint,
  });
}

function copiedColumns({ attlist }: CopyStmt, table: Table): readonly TableColumn[] {
  if (!attlist) return table.columns;
  const unused = new Map(table.columns.map((column) => [column.name, column]));
  return stringsOf(attlist).map((name) => {
    const column = unused.get(name);
    if (unused.delete(name)) return column!;
    throw table.columns.some((known) => known.name === name)
      ? new SqlError('42701', `column "${name}" specified more than once`)
      : new SqlError('42703', `column "${name}" of relation "${table.name}" does not exist`);
  });
}

function selectFrom(node: CopyStmt, table: Table): Node {
  const targetList = copiedColumns(node, table).map(({ name }) => ({
    ResTarget: { val: { ColumnRef: { fields: [{ String: { sval: name } }] } } },
  }));
  return { SelectStmt: { targetList, fromClause: [{ RangeVar: node.relation! }], op: 'SETOP_NONE' } };
}

async function copyTo(
  node: CopyStmt,
  statement: ParsedStatement,
  given: GivenOption[],
  execution: Execution,
): Promise<void> {
  const { owner, functions: format, interrupt } = execution;
  const table = node.relation && copiedTable(node, execution);
  const query = table ? selectFrom(node, table) : node.query!;
  if (!isQuery(query)) throw unsupported('COPY of anything but SELECT, VALUES, INSERT, UPDATE and DELETE');
  const prepared = new Prepared(execution.source, { ...statement, node: query }, execution);
  const { columns } = prepared.bound(execution);
  if (!columns) throw new SqlError('0A000', 'COPY query must have a RETURNING clause');

  const options = resolveCopyOptions(
    given,
    'to',
    columns.map(({ name }) => name),
    table,
  );
  const { rows: batches = [] } = await runQuery(prepared, execution);
  owner.copy = { command: 'COPY TO', relation: table?.oid ?? 0, bytes: 0, rows: 0 };
  await owner.front.copyOut({ columns, batches, format, interrupt }, options, owner.copy);
}

async function copyFrom(node: CopyStmt, given: GivenOption[], execution: Execution): Promise<void> {
  const table = await lockForLoad(() => copiedTable(node, execution), execution);
  const columns = copiedColumns(node, table);
  const options = resolveCopyOptions(
    given,
    'from',
    columns.map(({ name }) => name),
    table,
  );
  const progress: CopyProgress = { command: 'COPY FROM', relation: table.oid, bytes: 0, rows: 0 };
  execution.owner.copy = progress;
  await loadRows({ table, columns, options, where: node.whereClause, progress }, execution);
}

export async function runCopy(node: CopyStmt, statement: ParsedStatement, execution: Execution): Promise<string> {
  if (node.filename !== undefined || node.is_program) {
    const hint = "Use STDIN or STDOUT, as psql's \\copy does.";
    throw unsupported(`COPY with a ${node.is_program ? 'program' : 'file'} on the server`).with({ hint });
  }
  const given = unwrapAll(node.options, 'DefElem').map(givenOption);
  try {
    await (node.is_from ? copyFrom(node, given, execution) : copyTo(node, statement, given, execution));
    return `COPY ${execution.owner.copy!.rows}`;
  } finally {
    execution.owner.copy = undefined;
    execution.release();
  }
}
