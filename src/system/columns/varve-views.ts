import type { Declarations } from './declaration.ts';

/** The views of the varve schema. A column without a type is text. */
// prettier-ignore
export const VARVE_VIEWS = {
  segments: [13900, `table_name zone path rows:int8 bytes:int8 schema_name partition:int4 deleted_rows:int8
    min_time:timestamptz max_time:timestamptz`],
  partitions: [13901, `table_name partition:int4 owner epoch:int8 schema_name`],
  nodes: [13902, `node_id roles:text[] started_at:timestamptz address is_coordinator:bool rows_scanned:int8 bytes_gathered:int8`],
  cache: [13903, `node_id tier contents bytes:int8 soft_limit_bytes:int8 limit_bytes:int8 hits:int8 misses:int8
    hit_rate:float8 evictions:int8`],
  tables: [13904, `table_name schema_name time_column series_key:text[] partitions:int4 retention:interval on_duplicate
    iceberg_metadata`],
  subscriptions: [13905, `name connection topic target dead_letter state lag:int8 rows:int8 dead_letters:int8 offsets:jsonb
    last_commit:timestamptz error ignored_fields:jsonb`],
} satisfies Declarations;
