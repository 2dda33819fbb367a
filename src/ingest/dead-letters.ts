/** What every way in does with input that cannot be stored: it is found, kept in a table, and holds up nothing else. */
import type { Table } from '../catalog/objects.ts';
import type { StatementContext } from '../statements/context.ts';
import { undoPoint } from '../statements/query.ts';
import { SqlError } from '../types/errors.ts';
import { batchOf } from '../types/vector.ts';
import type { Value } from '../types/value.ts';
import { insertBatch, requireColumns } from './writing.ts';

const MAX_REASON_CHARACTERS = 1000;

/** A trigger's RAISE counts as a constraint. A sequence that has run out is not the fault of the row that met it. */
function isFaultOfRow(error: unknown): error is SqlError {
  return error instanceof SqlError && /^(2[23]|P0)/.test(error.code) && error.code !== '2200H';
}

/**
 * Calls `write` for the rows below `length`. Where that breaks a constraint it is undone and the rows are halved, until
 * each row that is at fault has gone to `reject` and all others are written.
 */
export async function writeOrReject(
  context: StatementContext,
  length: number,
  write: (start: number, end: number) => Promise<void>,
  reject: (row: number, error: SqlError) => void,
): Promise<void> {
  const { interrupt } = context;
  const attempt = async (start: number, end: number): Promise<void> => {
    const undo = undoPoint(context);
    try {
      await write(start, end);
    } catch (error) {
      if (!isFaultOfRow(error)) throw error;
      undo();
      if (end - start === 1) return reject(start, error);
      await interrupt.yieldIfDue();
      const middle = (start + end) >> 1;
      await attempt(start, middle);
      await attempt(middle, end);
    }
  };
  if (length > 0) await attempt(0, length);
}

/** A reason as a column of text can hold it. */
export function storableReason(reason: string): string {
  return reason.slice(0, MAX_REASON_CHARACTERS).toWellFormed().replaceAll('\0', '');
}

/** `types` gives the name and type of each of the rows' columns. The table is locked. */
export async function insertDeadLetters(
  context: StatementContext,
  table: Table,
  types: Readonly<Record<string, string>>,
  rows: readonly Value[][],
): Promise<void> {
  const columns = requireColumns(table, types);
  const batch = batchOf(
    rows,
    columns.map(({ type }) => type),
  );
  await insertBatch(context, table, columns, batch);
}
