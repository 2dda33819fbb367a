/** COPY: its options and columns, and the direction to the client. */
import type { CopyStmt, DefElem, Node } from '@pgsql/types';
import { declaredColumnsOf, writableColumnsOf } from '../catalog/columns.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { kindName } from '../catalog/privileges.ts';
import { requireRelation } from '../ddl/objects.ts';
import { nameOfRange } from '../ddl/syntax.ts';
import { resolveCopyOptions, type GivenOption } from '../formats/copy/options.ts';
import { stringsOf, unwrapAll } from '../planner/binder/nodes.ts';
import type { ParsedStatement } from '../planner/parse.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import type { CopyProgress, StatementContext } from './context.ts';
import { loadRows, lockForLoad } from './copy-from.ts';
import { checkParquetColumns, copyToParquet } from './copy-parquet.ts';
import { isQuery } from './kinds.ts';
import { textOption } from './options.ts';
import { Prepared } from './prepared.ts';
import { runQuery } from './query.ts';

function givenOption(option: DefElem): GivenOption {
  const { defname, arg, location } = option;
  const value =
    arg &&
    ('A_Star' in arg ? ({ star: true } as const) : 'List' in arg ? stringsOf(arg.List.items) : textOption(option));
  return { name: defname!, value, location };
}

function copiedTable(node: CopyStmt, context: StatementContext): Table {
  const relation = requireRelation(context, nameOfRange(node.relation!));
  if (relation.kind === 'table') return relation;
  const hint = node.is_from ? undefined : 'Try the COPY (SELECT ...) TO variant.';
  throw new SqlError('42809', `cannot copy ${node.is_from ? 'to' : 'from'} ${kindName(relation)} "${relation.name}"`, {
    hint,
  });
}

function copiedColumns({ attlist }: CopyStmt, table: Table): readonly TableColumn[] {
  if (!attlist) return writableColumnsOf(table);
  const unused = new Map(declaredColumnsOf(table).map((column) => [column.name, column]));
  return stringsOf(attlist).map((name) => {
    const column = unused.get(name);
    if (column?.generation) {
      const detail = 'Generated columns cannot be used in COPY.';
      throw new SqlError('42P10', `column "${name}" is a generated column`, { detail });
    }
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
  context: StatementContext,
): Promise<number> {
  const { functions: format, interrupt } = context;
  const table = node.relation && copiedTable(node, context);
  const query = table ? selectFrom(node, table) : node.query!;
  if (!isQuery(query)) throw unsupported('COPY of anything but SELECT, VALUES, INSERT, UPDATE and DELETE');
  const prepared = new Prepared(context.source, { ...statement, node: query }, context);
  const { columns } = prepared.bound(context);
  if (!columns) throw new SqlError('0A000', 'COPY query must have a RETURNING clause');

  const options = resolveCopyOptions(
    given,
    'to',
    columns.map(({ name }) => name),
    table,
  );
  if (options.format === 'parquet') checkParquetColumns(columns);
  const { rows: batches = [] } = await runQuery(prepared, context);
  const progress: CopyProgress = { command: 'COPY TO', relation: table?.oid ?? 0, bytes: 0, rows: 0 };
  context.reportProgress(progress);
  const result = { columns, batches, format, interrupt };
  if (options.format === 'parquet') await copyToParquet(result, context, progress);
  else await context.copyChannel!.copyOut(result, options, progress);
  return progress.rows;
}

async function copyFrom(node: CopyStmt, given: GivenOption[], context: StatementContext): Promise<number> {
  const table = await lockForLoad(() => copiedTable(node, context), context);
  const columns = copiedColumns(node, table);
  const options = resolveCopyOptions(
    given,
    'from',
    columns.map(({ name }) => name),
    table,
  );
  const progress: CopyProgress = { command: 'COPY FROM', relation: table.oid, bytes: 0, rows: 0 };
  context.reportProgress(progress);
  await loadRows({ table, columns, options, where: node.whereClause, progress }, context);
  return progress.rows;
}

export async function runCopy(node: CopyStmt, statement: ParsedStatement, context: StatementContext): Promise<string> {
  if (node.filename !== undefined || node.is_program) {
    const hint = "Use STDIN or STDOUT, as psql's \\copy does.";
    throw unsupported(`COPY with a ${node.is_program ? 'program' : 'file'} on the server`).with({ hint });
  }
  if (!context.copyChannel) throw new SqlError('0A000', 'cannot COPY to/from client in a nested statement');
  const given = unwrapAll(node.options, 'DefElem').map(givenOption);
  try {
    const rows = await (node.is_from ? copyFrom(node, given, context) : copyTo(node, statement, given, context));
    return `COPY ${rows}`;
  } finally {
    context.reportProgress(undefined);
    context.release();
  }
}
