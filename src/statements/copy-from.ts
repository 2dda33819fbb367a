/** COPY FROM: the client's bytes are cut into chunks here, decoded on workers, and inserted in their order. */
import type { Node } from '@pgsql/types';
import { isTemporary } from '../catalog/lookup.ts';
import type { Table, TableColumn } from '../catalog/objects.ts';
import { findLocked } from '../ddl/objects.ts';
import type { Batches } from '../exec/context.ts';
import { decodeCopy } from '../formats/copy/decode.ts';
import type { CopyOptions, CopyTarget } from '../formats/copy/options.ts';
import { CopySplitter, type CopyChunk, type SplitterAids } from '../formats/copy/splitter.ts';
import { bindCopyInto, bindTableExpression, COPY_BUFFER_ID } from '../planner/binder/index.ts';
import { columnRef } from '../planner/columns.ts';
import type { Modify, Query } from '../planner/plan.ts';
import { substitute } from '../planner/rules/build.ts';
import { mapInOrder } from '../runtime/in-order.ts';
import { countPlainLines } from '../runtime/line-kernels.ts';
import { settingsOf } from '../types/format-context.ts';
import { needsCatalog } from '../types/sql-type.ts';
import { checkAccess } from './access.ts';
import type { CopyProgress, StatementContext } from './context.ts';
import { CopyBuffers } from './copy-buffers.ts';
import { decodeCopyTask } from './copy-decode.ts';

/** A smaller chunk takes less time to decode than to send to a worker. */
const MIN_WORKER_BYTES = 32 * 1024;

interface Load {
  readonly table: Table;
  readonly columns: readonly TableColumn[];
  readonly options: CopyOptions;
  readonly where: Node | undefined;
  readonly progress: CopyProgress;
}

export function requireLoadable(table: Table, context: StatementContext): Table {
  const { session } = context;
  checkAccess([{ oid: table.oid, privilege: 'INSERT', role: session.currentRole }], session);
  if (!isTemporary(session.catalog, table.oid)) context.requireWritable('COPY FROM');
  return table;
}

/** A COPY cannot start again once it has read data, so its table is made safe from DDL first. */
export function lockForLoad(find: () => Table, context: StatementContext): Promise<Table> {
  return findLocked(context, () => requireLoadable(find(), context), 'shared');
}

function insertion({ table, columns, where }: Load, { bindContext }: StatementContext): Query {
  const query = bindCopyInto(
    table,
    columns.map(({ id }) => id),
    bindContext,
  );
  if (!where) return query;
  const modify = query.root as Modify;
  const row = new Map(
    table.columns.map(({ id, name, type }, at) => [id, columnRef({ id: modify.row[at], name, type })]),
  );
  const predicate = substitute(bindTableExpression(where, table, bindContext, { kind: 'check' }).expr, row);
  return { ...query, root: { ...modify, input: { kind: 'filter', input: modify.input, predicate } } };
}

async function* chunksOf(
  target: CopyTarget,
  keep: SplitterAids['keep'],
  progress: CopyProgress,
  { copyChannel, interrupt }: StatementContext,
): AsyncIterable<CopyChunk> {
  const splitter = new CopySplitter(target, { countLines: countPlainLines, keep });
  for await (const data of copyChannel!.copyIn(target, interrupt)) {
    progress.bytes += data.length;
    for (const chunk of splitter.push(data)) yield chunk;
  }
  yield* splitter.finish();
}

async function* decoded({ table, columns, options, progress }: Load, context: StatementContext): Batches {
  const { functions, pool } = context;
  const target = { table: table.name, columns: columns.map(({ name, type }) => ({ name, type })), options };
  const usesCatalog = columns.some(({ type }) => needsCatalog(type));
  const staysHere = (bytes: Uint8Array): boolean => usesCatalog || bytes.length < MIN_WORKER_BYTES;
  const buffers = new CopyBuffers();
  const keep = (bytes: Uint8Array): Uint8Array => (staysHere(bytes) ? new Uint8Array(bytes) : buffers.lend(bytes));
  const batches = mapInOrder(chunksOf(target, keep, progress, context), pool.size + 1, (chunk) =>
    staysHere(chunk.bytes)
      ? decodeCopy(chunk, target, functions)
      : pool
          .run(decodeCopyTask, { chunk, target, format: settingsOf(functions) })
          .finally(() => buffers.takeBack(chunk.bytes)),
  );
  for await (const batch of batches) if (batch.length > 0) yield batch;
}

export async function loadRows(load: Load, context: StatementContext): Promise<void> {
  const inputs = new Map([[COPY_BUFFER_ID, decoded(load, context)]]);
  const inserted = context.run(insertion(load, context), inputs);
  for await (const batch of inserted) load.progress.rows += batch.length;
  context.interrupt.check();
}
