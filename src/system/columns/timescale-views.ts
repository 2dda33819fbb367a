import type { Declarations } from './declaration.ts';

const HYPERTABLE = 'hypertable_schema hypertable_name';
const SETTINGS = 'segmentby:text orderby:text';
const OF_HYPERTABLE = `hypertable:regclass ${SETTINGS} compress_interval_length:text index:jsonb`;
const OF_CHUNK = `hypertable:regclass chunk:regclass ${SETTINGS} index:jsonb`;
const RUN = 'proc_schema:text proc_name:text pid:int4 start_time:timestamptz finish_time:timestamptz';

/** The views of the schema timescaledb_information. A column without a type is a name. */
// prettier-ignore
export const TIMESCALE_VIEWS = {
  hypertables: [13800, `${HYPERTABLE} owner num_dimensions:int2 num_chunks:int8 compression_enabled:bool tablespaces:name[]
    primary_dimension primary_dimension_type:regtype`],
  dimensions: [13801, `${HYPERTABLE} dimension_number:int8 column_name column_type:regtype dimension_type:text
    time_interval:interval integer_interval:int8 integer_now_func num_partitions:int2`],
  chunks: [13802, `${HYPERTABLE} chunk_schema chunk_name primary_dimension primary_dimension_type:regtype range_start:timestamptz
    range_end:timestamptz range_start_integer:int8 range_end_integer:int8 is_compressed:bool chunk_tablespace
    chunk_creation_time:timestamptz`],
  continuous_aggregates: [13803, `${HYPERTABLE} view_schema view_name view_owner materialized_only:bool compression_enabled:bool
    materialization_hypertable_schema materialization_hypertable_name view_definition:text finalized:bool`],
  compression_settings: [13804, `${HYPERTABLE} attname segmentby_column_index:int2 orderby_column_index:int2 orderby_asc:bool
    orderby_nullsfirst:bool`],
  hypertable_compression_settings: [13805, OF_HYPERTABLE],
  hypertable_columnstore_settings: [13806, OF_HYPERTABLE],
  chunk_compression_settings: [13807, OF_CHUNK],
  chunk_columnstore_settings: [13808, OF_CHUNK],
  jobs: [13809, `job_id:int4 application_name schedule_interval:interval max_runtime:interval max_retries:int4 retry_period:interval
    proc_schema proc_name owner:regrole scheduled:bool fixed_schedule:bool config:jsonb next_start:timestamptz
    initial_start:timestamptz ${HYPERTABLE} check_schema check_name`],
  job_stats: [13810, `${HYPERTABLE} job_id:int4 last_run_started_at:timestamptz last_successful_finish:timestamptz
    last_run_status:text job_status:text last_run_duration:interval next_start:timestamptz total_runs:int8 total_successes:int8
    total_failures:int8`],
  job_errors: [13811, `job_id:int4 ${RUN} sqlerrcode:text err_message:text`],
  job_history: [13812, `id:int8 job_id:int4 succeeded:bool ${RUN} config:jsonb sqlerrcode:text err_message:text`],
} satisfies Declarations;
