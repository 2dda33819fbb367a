import type { Declarations } from './declaration.ts';

/** The views of pg_catalog. A column without a type is text. */
// prettier-ignore
export const CATALOG_VIEWS = {
  pg_available_extension_versions: [12085, `name:name version installed:bool superuser:bool trusted:bool relocatable:bool schema:name requires:name[]
    comment`],
  pg_available_extensions: [12081, `name:name default_version installed_version comment`],
  pg_cursors: [12077, `name statement is_holdable:bool is_binary:bool is_scrollable:bool creation_time:timestamptz`],
  pg_group: [12010, `groname:name grosysid:oid grolist:oid[]`],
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
  pg_stat_activity: [12222, `datid:oid datname:name pid:int4 leader_pid:int4 usesysid:oid usename:name application_name client_addr
    client_hostname client_port:int4 backend_start:timestamptz xact_start:timestamptz query_start:timestamptz
    state_change:timestamptz wait_event_type wait_event state backend_xid:xid backend_xmin:xid query_id:int8
    query backend_type`],
  pg_stat_all_tables: [12142, `relid:oid schemaname:name relname:name seq_scan:int8 seq_tup_read:int8 idx_scan:int8 idx_tup_fetch:int8
    n_tup_ins:int8 n_tup_upd:int8 n_tup_del:int8 n_tup_hot_upd:int8 n_live_tup:int8 n_dead_tup:int8
    n_mod_since_analyze:int8 n_ins_since_vacuum:int8 last_vacuum:timestamptz last_autovacuum:timestamptz
    last_analyze:timestamptz last_autoanalyze:timestamptz vacuum_count:int8 autovacuum_count:int8
    analyze_count:int8 autoanalyze_count:int8`],
  pg_stat_database: [12266, `datid:oid datname:name numbackends:int4 xact_commit:int8 xact_rollback:int8 blks_read:int8 blks_hit:int8
    tup_returned:int8 tup_fetched:int8 tup_inserted:int8 tup_updated:int8 tup_deleted:int8 conflicts:int8
    temp_files:int8 temp_bytes:int8 deadlocks:int8 checksum_failures:int8 checksum_last_failure:timestamptz
    blk_read_time:float8 blk_write_time:float8 session_time:float8 active_time:float8
    idle_in_transaction_time:float8 sessions:int8 sessions_abandoned:int8 sessions_fatal:int8
    sessions_killed:int8 stats_reset:timestamptz`],
  pg_stat_gssapi: [12253, `pid:int4 gss_authenticated:bool principal encrypted:bool`],
  pg_stat_progress_copy: [12322, `pid:int4 datid:oid datname:name relid:oid command type bytes_processed:int8 bytes_total:int8
    tuples_processed:int8 tuples_excluded:int8`],
  pg_stat_replication: [12227, `pid:int4 usesysid:oid usename:name application_name client_addr client_hostname client_port:int4
    backend_start:timestamptz backend_xmin:xid state sent_lsn write_lsn flush_lsn replay_lsn write_lag:interval
    flush_lag:interval replay_lag:interval sync_priority:int4 sync_state reply_time:timestamptz`],
  pg_stat_ssl: [12249, `pid:int4 ssl:bool version cipher bits:int4 client_dn client_serial:numeric issuer_dn`],
  pg_stat_user_functions: [12275, `funcid:oid schemaname:name funcname:name calls:int8 total_time:float8
    self_time:float8`],
  pg_stat_user_indexes: [12192, `relid:oid indexrelid:oid schemaname:name relname:name indexrelname:name idx_scan:int8 idx_tup_read:int8
    idx_tup_fetch:int8`],
  pg_stat_user_tables: [12161, `relid:oid schemaname:name relname:name seq_scan:int8 seq_tup_read:int8 idx_scan:int8 idx_tup_fetch:int8
    n_tup_ins:int8 n_tup_upd:int8 n_tup_del:int8 n_tup_hot_upd:int8 n_live_tup:int8 n_dead_tup:int8
    n_mod_since_analyze:int8 n_ins_since_vacuum:int8 last_vacuum:timestamptz last_autovacuum:timestamptz
    last_analyze:timestamptz last_autoanalyze:timestamptz vacuum_count:int8 autovacuum_count:int8
    analyze_count:int8 autoanalyze_count:int8`],
  pg_statio_user_tables: [12179, `relid:oid schemaname:name relname:name heap_blks_read:int8 heap_blks_hit:int8 idx_blks_read:int8
    idx_blks_hit:int8 toast_blks_read:int8 toast_blks_hit:int8 tidx_blks_read:int8 tidx_blks_hit:int8`],
  pg_stats: [12053, `schemaname:name tablename:name attname:name inherited:bool null_frac:float4 avg_width:int4 n_distinct:float4
    most_common_vals:text[] most_common_freqs:float4[] histogram_bounds:text[] correlation:float4
    most_common_elems:text[] most_common_elem_freqs:float4[] elem_count_histogram:float4[]`],
  pg_tables: [12033, `schemaname:name tablename:name tableowner:name tablespace:name hasindexes:bool hasrules:bool hastriggers:bool
    rowsecurity:bool`],
  pg_timezone_names: [12126, `name abbrev utc_offset:interval is_dst:bool`],
  pg_user: [12014, `usename:name usesysid:oid usecreatedb:bool usesuper:bool userepl:bool usebypassrls:bool passwd
    valuntil:timestamptz useconfig:text[]`],
  pg_user_mappings: [12327, `umid:oid srvid:oid srvname:name umuser:oid usename:name umoptions:text[]`],
  pg_views: [12028, `schemaname:name viewname:name viewowner:name definition`],
} satisfies Declarations;
