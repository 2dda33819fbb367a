/** Turns the lists that were lifted out of a statement into the batches that its plan reads. */
import type { Batches } from '../../exec/context.ts';
import { bindSlice, resolveTypeName, type BoundStatement } from '../../planner/binder/index.ts';
import { itemsOf, unwrap } from '../../planner/binder/nodes.ts';
import type { BoundRowList } from '../../planner/binder/row-lists.ts';
import { parse } from '../../planner/parse.ts';
import { unlessRefused } from '../../types/errors.ts';
import { settingsOf } from '../../types/format-context.ts';
import { needsCatalog } from '../../types/sql-type.ts';
import { batchBytes, concatBatches } from '../../types/vector-ops.ts';
import type { Batch } from '../../types/vector.ts';
import { checkAccess } from '../access.ts';
import type { StatementContext } from '../context.ts';
import { collectRows, rereadable } from '../rows.ts';
import type { RowList, Slice } from './outline.ts';
import { parseAt } from './parse.ts';
import { convertPlainRows, plainRowsTask, type PlainRows } from './plain-rows.ts';
import type { LiftedRows } from './skeleton.ts';

/** Only a huge literal makes a slice as long as this. */
const WORKER_SLICE_BYTES = 256 * 1024;
/** Slices are joined into batches of about this size. */
const BATCH_BYTES = 256 * 1024;

/** Keeps the casts that do no more than read a literal as a type without a modifier. */
function plainCasts(casts: readonly string[], context: StatementContext): Map<string, string> {
  const typeOf = (cast: string): string | undefined => {
    const [{ node }] = parse(`VALUES (NULL${cast})`);
    const [item] = itemsOf(unwrap(node, 'SelectStmt').valuesLists![0]);
    if (!('TypeCast' in item && 'A_Const' in item.TypeCast.arg!)) return undefined;
    const type = resolveTypeName(item.TypeCast.typeName!, context.bindContext);
    return type.typmod < 0 && !type.element && !needsCatalog(type) ? type.name : undefined;
  };
  return new Map(casts.map((cast) => [cast, unlessRefused(() => typeOf(cast)) ?? '']));
}

/** This is the general way: the slice is parsed, bound and run as a query of its own. */
async function evaluate(
  bytes: Buffer,
  slice: Slice,
  list: RowList,
  bound: BoundRowList,
  context: StatementContext,
): Promise<Batch[]> {
  const [opening, closing] = list.kind === 'in' ? ['VALUES (', ')'] : ['VALUES ', ''];
  const node = await parseAt(
    opening + bytes.toString('utf8', slice.start, slice.end) + closing,
    slice.start - opening.length,
    context,
  );
  const rows = unwrap(node, 'SelectStmt').valuesLists!;
  const items = list.kind === 'in' ? itemsOf(rows[0]) : rows;
  const { query, accesses } = bindSlice(bound, items, list.rows === 1, context.bindContext);
  checkAccess(accesses, context.session);
  return collectRows(context.run(query), context.memory);
}

function convert(rows: PlainRows, context: StatementContext): Batch | undefined | Promise<Batch | undefined> {
  const { slice, types, format } = rows;
  // The binder words the error for a bad literal, unless the literal is too large to be given to it.
  if (slice.end - slice.start < WORKER_SLICE_BYTES || types.some((type) => type && needsCatalog(type)))
    return unlessRefused(() => convertPlainRows(rows));
  return context.interrupt.race(context.pool.run(plainRowsTask, { ...rows, format: settingsOf(format) }));
}

async function batchesOf(
  bytes: Buffer,
  list: RowList,
  bound: BoundRowList,
  context: StatementContext,
): Promise<Batch[]> {
  const casts = plainCasts(list.casts, context);
  const batches: Batch[] = [];
  let [pending, pendingBytes] = [[] as Batch[], 0];
  for (const slice of list.slices) {
    const rows = { bytes, slice, isBare: list.kind === 'in', types: bound.types, casts, format: context.functions };
    const plain = await convert(rows, context);
    if (plain) context.memory.reserve(batchBytes(plain));
    pending.push(...(plain ? [plain] : await evaluate(bytes, slice, list, bound, context)));
    pendingBytes += slice.end - slice.start;
    await context.interrupt.yieldIfDue();
    if (pendingBytes < BATCH_BYTES && slice !== list.slices.at(-1)) continue;
    batches.push(pending.length === 1 ? pending[0] : concatBatches(pending));
    [pending, pendingBytes] = [[], 0];
  }
  return batches;
}

/** Every row is converted before the statement starts, so a bad literal is reported before anything is written. */
export async function liftedInputs(
  { bytes, lists }: LiftedRows,
  { rowLists }: BoundStatement,
  context: StatementContext,
): Promise<Map<number, Batches>> {
  const inputs = new Map<number, Batches>();
  for (const bound of rowLists)
    inputs.set(bound.id, rereadable(await batchesOf(bytes, lists[bound.index], bound, context)));
  return inputs;
}
