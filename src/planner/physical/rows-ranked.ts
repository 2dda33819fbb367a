import type { Limit } from '../plan.ts';

/** How many rows the limit reads in its order, when that is known. */
export function rowsRanked({ count, offset }: Limit): number | undefined {
  const [counted, skipped] = [count, offset].map((expr) =>
    expr?.kind === 'constant' ? expr.value : expr ? undefined : null,
  );
  if (typeof counted !== 'bigint' || counted <= 0n || skipped === undefined) return undefined;
  const rows = Number(counted) + Number(skipped ?? 0);
  return rows >= counted && rows < 2 ** 31 ? rows : undefined;
}
