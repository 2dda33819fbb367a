/** Every setting that has a name of its own. */
import { HINT_SETTINGS } from './hints.ts';
import { choice, constant, flag, integer, pinned, reported, restricted, text, type Setting } from './kinds.ts';
import { clientEncoding, dateStyle, searchPath, timeZone } from './locale.ts';
import { IDENTITY_SETTINGS, TRANSACTION_SETTINGS } from './session-state.ts';
import { TUNING_SETTINGS } from './tuning.ts';

export const MESSAGE_LEVELS: readonly string[] = [
  'debug5',
  'debug4',
  'debug3',
  'debug2',
  'debug1',
  'log',
  'notice',
  'warning',
  'error',
];

const MILLISECONDS = { unit: 'ms' } as const;
const INTERVAL_STYLES = ['postgres', 'postgres_verbose', 'sql_standard', 'iso_8601'];

const SERVER: Setting[] = [
  reported(text('server_version', '15.15', 'The PostgreSQL release whose dialect the server speaks.')),
  integer('server_version_num', 150015, {}, 'That release as a number.'),
  reported(text('server_encoding', 'UTF8', 'The encoding of stored text.')),
  reported(flag('integer_datetimes', 'on', 'Times are whole microseconds.')),
  reported(flag('in_hot_standby', 'off', 'Whether this is a read-only standby.')),
  text('lc_collate', 'C', 'Text sorts by its bytes.'),
  text('lc_ctype', 'C', 'The locale that classifies characters.'),
  integer('max_identifier_length', 63, {}, 'The longest name, in bytes.'),
  integer('max_index_keys', 32, {}, 'The most columns in an index.'),
  integer('max_function_args', 100, {}, 'The most arguments to a function.'),
  integer('max_prepared_transactions', 0, {}, 'Two-phase commit is not available.'),
  integer('max_connections', 0, {}, 'The most connections at once.'),
  integer('port', 0, {}, 'The TCP port that the server listens on.'),
  flag('ssl', 'off', 'Whether the server offers TLS.'),
  flag('fsync', 'on', 'Commits are flushed to disk.'),
  flag('data_checksums', 'on', 'Stored data is checked as it is read.'),
].map(constant);

const FORMATS: Setting[] = [
  reported(clientEncoding),
  reported(dateStyle),
  reported(timeZone),
  reported(choice('IntervalStyle', 'postgres', INTERVAL_STYLES, 'How intervals are printed.')),
  integer('extra_float_digits', 1, { min: -15, max: 3 }, 'Above zero, floats are printed exactly.'),
  choice('bytea_output', 'hex', ['escape', 'hex'], 'How bytea is printed.'),
];

const CONNECTION: Setting[] = [
  {
    ...reported(text('application_name', '', 'A label for the connection in pg_stat_activity.')),
    parse: (value) =>
      Buffer.from(value)
        .toString('latin1', 0, 63)
        .replace(/[^ -~]/g, '?'),
  },
  searchPath,
  restricted(
    choice(
      'session_replication_role',
      'origin',
      ['origin', 'replica', 'local'],
      'With replica, foreign keys are not enforced.',
    ),
  ),
  choice('client_min_messages', 'notice', MESSAGE_LEVELS, 'The lowest level of message that the client is sent.'),
  integer('statement_timeout', 0, MILLISECONDS, 'Cancels a statement that runs for longer; 0 is no limit.'),
  integer('lock_timeout', 0, MILLISECONDS, 'Cancels a statement that waits longer for a lock; 0 is no limit.'),
  integer('idle_in_transaction_session_timeout', 0, MILLISECONDS, 'Ends a connection left idle in a transaction.'),
  choice(
    'varve.read_consistency',
    'latest',
    ['latest', 'last_known'],
    "With last_known, a cluster's node answers queries from what it has, even when cut off.",
  ),
  restricted(
    integer('log_min_duration_statement', -1, { min: -1, unit: 'ms' }, 'Logs statements this slow; -1 logs none.'),
  ),
  integer('idle_session_timeout', 0, MILLISECONDS, 'Ends a connection left idle outside a transaction.'),
];

/** These bind a role's connections when stored with ALTER ROLE ... SET. */
const ROLE_LIMITS: Setting[] = [
  integer('varve.max_concurrent_statements', 0, {}, 'The most statements that a role runs at once; 0 is no limit.'),
  integer('varve.statements_per_second', 0, {}, "Delays a role's statements beyond this rate; 0 is no limit."),
  integer('varve.rows_written_per_second', 0, {}, "Delays a role's writes beyond this rate; 0 is no limit."),
].map(restricted);

const SHORTCUTS: Setting[] = [
  flag('varve.rollups', 'on', 'Whether a query on a table may be answered from one of its rollups.'),
  flag('varve.result_cache', 'on', 'Whether aggregates keep and reuse their results for whole segments.'),
];

const PINNED: Setting[] = [
  pinned(reported(flag('standard_conforming_strings', 'on', 'A backslash in a plain string is just that.'))),
  pinned(flag('array_nulls', 'on', 'An unquoted NULL in an array literal is a null.')),
  pinned(flag('transform_null_equals', 'off', 'Whether "= NULL" is read as "IS NULL".')),
  pinned(flag('quote_all_identifiers', 'off', 'Whether generated SQL quotes every name.')),
  pinned(flag('default_with_oids', 'off', 'Whether rows have OIDs.')),
  pinned(text('default_tablespace', '', 'There are no tablespaces to choose from.'), 'pg_default'),
  pinned(text('default_table_access_method', 'heap', 'There is one way to store tables.')),
  pinned(choice('password_encryption', 'scram-sha-256', ['md5', 'scram-sha-256'], 'How passwords are stored.')),
  ...['lc_messages', 'lc_monetary', 'lc_numeric', 'lc_time'].map((name) =>
    pinned(text(name, 'C', 'Only the C locale is available.'), 'POSIX', 'C.UTF-8'),
  ),
];

const NO_SUCH_FEATURE = 'Governs a feature that Varve does not have.';

/** Whatever their value, a statement gives what PostgreSQL would. */
const INERT: Setting[] = [
  flag('check_function_bodies', 'on', 'Whether CREATE FUNCTION checks the body.'),
  flag('row_security', 'on', NO_SUCH_FEATURE),
  flag('escape_string_warning', 'on', NO_SUCH_FEATURE),
  choice('xmloption', 'content', ['content', 'document'], NO_SUCH_FEATURE),

  choice(
    'synchronous_commit',
    'on',
    ['local', 'remote_write', 'remote_apply', 'on', 'off'],
    'Commits are durable when acknowledged, even where this would allow less.',
  ),
  ...HINT_SETTINGS,
];

/** The keys are names in lower case. */
export const SETTINGS: ReadonlyMap<string, Setting> = new Map(
  [
    SERVER,
    FORMATS,
    CONNECTION,
    IDENTITY_SETTINGS,
    TRANSACTION_SETTINGS,
    ROLE_LIMITS,
    SHORTCUTS,
    TUNING_SETTINGS,
    PINNED,
    INERT,
  ]
    .flat()
    .map((setting) => [setting.name.toLowerCase(), setting]),
);
