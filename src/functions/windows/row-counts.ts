import { SqlError } from '../../types/errors.ts';
import { defineScalar } from '../definition.ts';

/** A LIMIT or OFFSET that differs from row to row is compared with row_number(), after this check. */
export const checkedRowCount = defineScalar({
  name: 'checked_row_count',
  schema: 'varve',
  args: ['int8', 'text'],
  returns: 'int8',
  doc: 'The count itself, or if it is negative the error of the named clause, LIMIT or OFFSET.',
  body(count: bigint, clause: string): bigint {
    if (count < 0n) throw new SqlError(clause === 'OFFSET' ? '2201X' : '2201W', `${clause} must not be negative`);
    return count;
  },
});
