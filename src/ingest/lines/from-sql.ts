/** Line protocol that comes through SQL, where it can share a transaction with other work. */
import type { StatementContext } from '../../statements/context.ts';
import { SqlError } from '../../types/errors.ts';
import { MAX_BODY_BYTES } from '../bodies.ts';
import { storableReason } from '../dead-letters.ts';
import { PRECISIONS } from './parse.ts';
import { writeLines } from './request.ts';

export async function writeLinesFromSql(
  outer: StatementContext,
  bytes: Uint8Array,
  unit: string,
): Promise<{ number: number; reason: string }[]> {
  const precision = PRECISIONS.find((name) => name === unit);
  if (!precision) throw new SqlError('22023', `the time unit must be one of ${PRECISIONS.join(', ')}`);
  if (bytes.length > MAX_BODY_BYTES)
    throw new SqlError('54000', `line protocol is limited to ${MAX_BODY_BYTES / 2 ** 20} MB at a time`);
  outer.requireWritable('write_line_protocol()');
  const context = outer.nested({});
  try {
    const dead = await writeLines({ body: { bytes: new Uint8Array(bytes), encoding: 'identity' }, precision }, context);
    return dead.map(({ number, reason }) => ({ number, reason: storableReason(reason) }));
  } finally {
    context.release();
  }
}
