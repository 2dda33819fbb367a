/** The names that PostgreSQL makes up for indexes, constraints and sequences. */
import { clipText, MAX_NAME_BYTES } from '../types/scalars/bytes.ts';

/** The longer of the two names gives way until the whole fits. */
function joinName(table: string, columns: string, label: string): string {
  const room = MAX_NAME_BYTES - label.length - (columns ? 2 : 1);
  let tableBytes = Buffer.byteLength(table);
  let columnBytes = Math.min(Buffer.byteLength(columns), MAX_NAME_BYTES);
  while (tableBytes + columnBytes > room) {
    if (tableBytes > columnBytes) tableBytes--;
    else columnBytes--;
  }
  return [clipText(table, tableBytes), clipText(columns, columnBytes), label].filter(Boolean).join('_');
}

/** `t_a_b_key`, then `t_a_b_key1` and so on. */
export function* candidateNames(table: string, columns: readonly string[], label: string): Generator<string, never> {
  const distinct = new Set<string>();
  for (const column of columns) {
    let name = column;
    for (let n = 1; distinct.has(name); n++) name = `${column}${n}`;
    distinct.add(name);
  }
  const middle = [...distinct].join('_');
  for (let n = 0; ; n++) yield joinName(table, middle, `${label}${n || ''}`);
}
