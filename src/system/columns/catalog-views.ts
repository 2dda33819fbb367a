import type { Declarations } from './declaration.ts';

/** The views of pg_catalog. A column without a type is text. */
// prettier-ignore
export const CATALOG_VIEWS = {
  pg_available_extension_versions: [12085, `name:name version installed:bool superuser:bool trusted:bool relocatable:bool schema:name requires:name[]
    comment`],
  pg_available_extensions: [12081, `name:name default_version installed_version comment`],
  pg_backend_memory_contexts: [12138, `name ident parent level:int4 total_bytes:int8 total_nblocks:int8 free_bytes:int8
    free_chunks:int8 used_bytes:int8`],
  pg_config: [12130, `name setting`],
  pg_cursors: [12077, `name statement is_holdable:bool is_binary:bool is_scrollable:bool creation_time:timestamptz`],
  pg_file_settings: [12110, `sourcefile sourceline:int4 seqno:int4 name setting applied:bool error`],
  pg_group: [12010, `groname:name grosysid:oid grolist:oid[]`],
  pg_hba_file_rules: [12114, `line_number:int4 type database:text[] user_name:text[] address netmask auth_method
    options:text[] error`],
  pg_ident_file_mappings: [12118, `line_number:int4 map_name sys_name pg_username error`],
  pg_indexes: [12043, `schemaname:name tablename:name indexname:name tablespace:name indexdef`],
  pg_locks: [12073, `locktype database:oid relation:oid page:int4 tuple:int2 virtualxid transactionid:xid classid:oid objid:oid
    objsubid:int2 virtualtransaction pid:int4 mode granted:bool fastpath:bool waitstart:timestamptz`],
  pg_matviews: [12038, `schemaname:name matviewname:name matviewowner:name tablespace:name hasindexes:bool ispopulated:bool
    definition`],
  pg_policies: [12018, `schemaname:name tablename:name policyname:name permissive roles:name[] cmd qual with_check`],
  pg_prepared_statements: [12095, `name statement prepare_time:timestamptz parameter_types:regtype[] from_sql:bool generic_plans:int8
    custom_plans:int8`],
  pg_prepared_xacts: [12090, `transaction:xid gid prepared:timestamptz owner:name database:name`],
  pg_publication_tables: [12068, `pubname:name schemaname:name tablename:name attnames:name[] rowfilter`],
  pg_replication_origin_status: [12332, `local_id:oid external_id remote_lsn local_lsn`],
  pg_replication_slots: [12257, `slot_name:name plugin:name slot_type datoid:oid database:name temporary:bool active:bool active_pid:int4
    xmin:xid catalog_xmin:xid restart_lsn confirmed_flush_lsn wal_status safe_wal_size:int8 two_phase:bool`],
  pg_roles: [12000, `rolname:name rolsuper:bool rolinherit:bool rolcreaterole:bool rolcreatedb:bool rolcanlogin:bool
    rolreplication:bool rolconnlimit:int4 rolpassword rolvaliduntil:timestamptz rolbypassrls:bool
    rolconfig:text[] oid:oid`],
  pg_rules: [12023, `schemaname:name tablename:name rulename:name definition`],
  pg_seclabels: [12099, `objoid:oid classoid:oid objsubid:int4 objtype objnamespace:oid objname provider label`],
  pg_sequences: [12048, `schemaname:name sequencename:name sequenceowner:name data_type:regtype start_value:int8 min_value:int8
    max_value:int8 increment_by:int8 cycle:bool cache_size:int8 last_value:int8`],
  pg_settings: [12104, `name setting unit category short_desc extra_desc context vartype source min_val max_val enumvals:text[]
    boot_val reset_val sourcefile sourceline:int4 pending_restart:bool`],
  pg_shadow: [12005, `usename:name usesysid:oid usecreatedb:bool usesuper:bool userepl:bool usebypassrls:bool passwd
    valuntil:timestamptz useconfig:text[]`],
  pg_shmem_allocations: [12134, `name off:int8 size:int8 allocated_size:int8`],
  pg_stat_statements: [13950, `userid:oid dbid:oid toplevel:bool queryid:int8 query plans:int8 total_plan_time:float8
    min_plan_time:float8 max_plan_time:float8 mean_plan_time:float8 stddev_plan_time:float8 calls:int8 total_exec_time:float8
    min_exec_time:float8 max_exec_time:float8 mean_exec_time:float8 stddev_exec_time:float8 rows:int8 shared_blks_hit:int8
    shared_blks_read:int8 shared_blks_dirtied:int8 shared_blks_written:int8 local_blks_hit:int8 local_blks_read:int8
    local_blks_dirtied:int8 local_blks_written:int8 temp_blks_read:int8 temp_blks_written:int8 blk_read_time:float8
    blk_write_time:float8 temp_blk_read_time:float8 temp_blk_write_time:float8 wal_records:int8 wal_fpi:int8 wal_bytes:numeric
    jit_functions:int8 jit_generation_time:float8 jit_inlining_count:int8 jit_inlining_time:float8 jit_optimization_count:int8
    jit_optimization_time:float8 jit_emission_count:int8 jit_emission_time:float8`],
  pg_stat_statements_info: [13951, `dealloc:int8 stats_reset:timestamptz`],
  pg_stats: [12053, `schemaname:name tablename:name attname:name inherited:bool null_frac:float4 avg_width:int4 n_distinct:float4
    most_common_vals:text[] most_common_freqs:float4[] histogram_bounds:text[] correlation:float4
    most_common_elems:text[] most_common_elem_freqs:float4[] elem_count_histogram:float4[]`],
  pg_stats_ext: [12058, `schemaname:name tablename:name statistics_schemaname:name statistics_name:name
    statistics_owner:name attnames:name[] exprs:text[] kinds:char[] inherited:bool n_distinct dependencies
    most_common_vals:text[] most_common_val_nulls:bool[] most_common_freqs:float8[] most_common_base_freqs:float8[]`],
  pg_stats_ext_exprs: [12063, `schemaname:name tablename:name statistics_schemaname:name statistics_name:name
    statistics_owner:name expr inherited:bool null_frac:float4 avg_width:int4 n_distinct:float4 most_common_vals:text[]
    most_common_freqs:float4[] histogram_bounds:text[] correlation:float4 most_common_elems:text[]
    most_common_elem_freqs:float4[] elem_count_histogram:float4[]`],
  pg_tables: [12033, `schemaname:name tablename:name tableowner:name tablespace:name hasindexes:bool hasrules:bool hastriggers:bool
    rowsecurity:bool`],
  pg_timezone_abbrevs: [12122, `abbrev utc_offset:interval is_dst:bool`],
  pg_timezone_names: [12126, `name abbrev utc_offset:interval is_dst:bool`],
  pg_user: [12014, `usename:name usesysid:oid usecreatedb:bool usesuper:bool userepl:bool usebypassrls:bool passwd
    valuntil:timestamptz useconfig:text[]`],
  pg_user_mappings: [12327, `umid:oid srvid:oid srvname:name umuser:oid usename:name umoptions:text[]`],
  pg_views: [12028, `schemaname:name viewname:name viewowner:name definition`],
} satisfies Declarations;
