import type { Declarations } from './declaration.ts';

/** These views come in threes: of all objects, of the system's, and of the users'. */
function family(prefix: string, objects: string, oids: readonly number[], columns: string): Declarations {
  const names = ['all', 'sys', 'user'].map((whose) => `${prefix}_${whose}_${objects}`);
  return Object.fromEntries(names.map((name, at) => [name, [oids[at], columns]]));
}

/** The pg_stat and pg_statio views of pg_catalog. A column without a type is text. */
// prettier-ignore
export const STATISTICS_VIEWS = {
  ...family('pg_stat', 'indexes', [12183, 12188, 12192], `relid:oid indexrelid:oid schemaname:name relname:name
    indexrelname:name idx_scan:int8 idx_tup_read:int8 idx_tup_fetch:int8`),
  ...family('pg_stat', 'tables', [12142, 12152, 12161], `relid:oid schemaname:name relname:name seq_scan:int8
    seq_tup_read:int8 idx_scan:int8 idx_tup_fetch:int8 n_tup_ins:int8 n_tup_upd:int8 n_tup_del:int8 n_tup_hot_upd:int8
    n_live_tup:int8 n_dead_tup:int8 n_mod_since_analyze:int8 n_ins_since_vacuum:int8 last_vacuum:timestamptz
    last_autovacuum:timestamptz last_analyze:timestamptz last_autoanalyze:timestamptz vacuum_count:int8
    autovacuum_count:int8 analyze_count:int8 autoanalyze_count:int8`),
  ...family('pg_stat_xact', 'tables', [12147, 12157, 12166], `relid:oid schemaname:name relname:name seq_scan:int8
    seq_tup_read:int8 idx_scan:int8 idx_tup_fetch:int8 n_tup_ins:int8 n_tup_upd:int8 n_tup_del:int8
    n_tup_hot_upd:int8`),
  ...family('pg_statio', 'indexes', [12196, 12201, 12205], `relid:oid indexrelid:oid schemaname:name relname:name
    indexrelname:name idx_blks_read:int8 idx_blks_hit:int8`),
  ...family('pg_statio', 'sequences', [12209, 12214, 12218], `relid:oid schemaname:name relname:name blks_read:int8
    blks_hit:int8`),
  ...family('pg_statio', 'tables', [12170, 12175, 12179], `relid:oid schemaname:name relname:name heap_blks_read:int8
    heap_blks_hit:int8 idx_blks_read:int8 idx_blks_hit:int8 toast_blks_read:int8 toast_blks_hit:int8 tidx_blks_read:int8
    tidx_blks_hit:int8`),
  pg_stat_activity: [12222, `datid:oid datname:name pid:int4 leader_pid:int4 usesysid:oid usename:name application_name client_addr
    client_hostname client_port:int4 backend_start:timestamptz xact_start:timestamptz query_start:timestamptz
    state_change:timestamptz wait_event_type wait_event state backend_xid:xid backend_xmin:xid query_id:int8
    query backend_type`],
  pg_stat_archiver: [12285, `archived_count:int8 last_archived_wal last_archived_time:timestamptz failed_count:int8
    last_failed_wal last_failed_time:timestamptz stats_reset:timestamptz`],
  pg_stat_bgwriter: [12289, `checkpoints_timed:int8 checkpoints_req:int8 checkpoint_write_time:float8
    checkpoint_sync_time:float8 buffers_checkpoint:int8 buffers_clean:int8 maxwritten_clean:int8 buffers_backend:int8
    buffers_backend_fsync:int8 buffers_alloc:int8 stats_reset:timestamptz`],
  pg_stat_database: [12266, `datid:oid datname:name numbackends:int4 xact_commit:int8 xact_rollback:int8 blks_read:int8 blks_hit:int8
    tup_returned:int8 tup_fetched:int8 tup_inserted:int8 tup_updated:int8 tup_deleted:int8 conflicts:int8
    temp_files:int8 temp_bytes:int8 deadlocks:int8 checksum_failures:int8 checksum_last_failure:timestamptz
    blk_read_time:float8 blk_write_time:float8 session_time:float8 active_time:float8
    idle_in_transaction_time:float8 sessions:int8 sessions_abandoned:int8 sessions_fatal:int8
    sessions_killed:int8 stats_reset:timestamptz`],
  pg_stat_database_conflicts: [12271, `datid:oid datname:name confl_tablespace:int8 confl_lock:int8 confl_snapshot:int8
    confl_bufferpin:int8 confl_deadlock:int8`],
  pg_stat_gssapi: [12253, `pid:int4 gss_authenticated:bool principal encrypted:bool`],
  pg_stat_progress_analyze: [12297, `pid:int4 datid:oid datname:name relid:oid phase sample_blks_total:int8
    sample_blks_scanned:int8 ext_stats_total:int8 ext_stats_computed:int8 child_tables_total:int8 child_tables_done:int8
    current_child_table_relid:oid`],
  pg_stat_progress_basebackup: [12317, `pid:int4 phase backup_total:int8 backup_streamed:int8 tablespaces_total:int8
    tablespaces_streamed:int8`],
  pg_stat_progress_cluster: [12307, `pid:int4 datid:oid datname:name relid:oid command phase cluster_index_relid:oid
    heap_tuples_scanned:int8 heap_tuples_written:int8 heap_blks_total:int8 heap_blks_scanned:int8
    index_rebuild_count:int8`],
  pg_stat_progress_copy: [12322, `pid:int4 datid:oid datname:name relid:oid command type bytes_processed:int8 bytes_total:int8
    tuples_processed:int8 tuples_excluded:int8`],
  pg_stat_progress_create_index: [12312, `pid:int4 datid:oid datname:name relid:oid index_relid:oid command phase
    lockers_total:int8 lockers_done:int8 current_locker_pid:int8 blocks_total:int8 blocks_done:int8 tuples_total:int8
    tuples_done:int8 partitions_total:int8 partitions_done:int8`],
  pg_stat_progress_vacuum: [12302, `pid:int4 datid:oid datname:name relid:oid phase heap_blks_total:int8
    heap_blks_scanned:int8 heap_blks_vacuumed:int8 index_vacuum_count:int8 max_dead_tuples:int8 num_dead_tuples:int8`],
  pg_stat_recovery_prefetch: [12240, `stats_reset:timestamptz prefetch:int8 hit:int8 skip_init:int8 skip_new:int8
    skip_fpw:int8 skip_rep:int8 wal_distance:int4 block_distance:int4 io_depth:int4`],
  pg_stat_replication: [12227, `pid:int4 usesysid:oid usename:name application_name client_addr client_hostname client_port:int4
    backend_start:timestamptz backend_xmin:xid state sent_lsn write_lsn flush_lsn replay_lsn write_lag:interval
    flush_lag:interval replay_lag:interval sync_priority:int4 sync_state reply_time:timestamptz`],
  pg_stat_replication_slots: [12262, `slot_name spill_txns:int8 spill_count:int8 spill_bytes:int8 stream_txns:int8
    stream_count:int8 stream_bytes:int8 total_txns:int8 total_bytes:int8 stats_reset:timestamptz`],
  pg_stat_slru: [12232, `name blks_zeroed:int8 blks_hit:int8 blks_read:int8 blks_written:int8 blks_exists:int8
    flushes:int8 truncates:int8 stats_reset:timestamptz`],
  pg_stat_ssl: [12249, `pid:int4 ssl:bool version cipher bits:int4 client_dn client_serial:numeric issuer_dn`],
  pg_stat_subscription: [12244, `subid:oid subname:name pid:int4 relid:oid received_lsn last_msg_send_time:timestamptz
    last_msg_receipt_time:timestamptz latest_end_lsn latest_end_time:timestamptz`],
  pg_stat_subscription_stats: [12336, `subid:oid subname:name apply_error_count:int8 sync_error_count:int8
    stats_reset:timestamptz`],
  pg_stat_user_functions: [12275, `funcid:oid schemaname:name funcname:name calls:int8 total_time:float8
    self_time:float8`],
  pg_stat_wal: [12293, `wal_records:int8 wal_fpi:int8 wal_bytes:numeric wal_buffers_full:int8 wal_write:int8
    wal_sync:int8 wal_write_time:float8 wal_sync_time:float8 stats_reset:timestamptz`],
  pg_stat_wal_receiver: [12236, `pid:int4 status receive_start_lsn receive_start_tli:int4 written_lsn flushed_lsn
    received_tli:int4 last_msg_send_time:timestamptz last_msg_receipt_time:timestamptz latest_end_lsn
    latest_end_time:timestamptz slot_name sender_host sender_port:int4 conninfo`],
  pg_stat_xact_user_functions: [12280, `funcid:oid schemaname:name funcname:name calls:int8 total_time:float8
    self_time:float8`],
} satisfies Declarations;
