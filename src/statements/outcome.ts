import type { ResultColumn } from '../planner/binder/index.ts';
import { T, type SqlType } from '../types/sql-type.ts';
import type { Batch } from '../types/vector.ts';
import type { SelectionSource } from './rows.ts';

/** What a statement that has started gives its portal. */
export interface Outcome {
  /** The command tag, which may depend on how many rows were sent. */
  readonly tag: string | ((rows: number) => string);
  readonly rows?: SelectionSource;
  /** The same rows, if they are few and can be had without waiting. */
  readonly atOnce?: () => Batch | undefined;
}

export function computedColumn(name: string, type: SqlType = T.text): ResultColumn {
  return { name, type, tableOid: 0, columnId: 0 };
}

export function tagOf(tag: Outcome['tag'], rows: number): string {
  return typeof tag === 'string' ? tag : tag(rows);
}
