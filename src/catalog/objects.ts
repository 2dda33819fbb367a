/** Schema objects. They are stored as JSON, so they hold no bigint and no `Value`. */
import type { FormatSettings } from '../types/format-context.ts';
import { T, type SqlType } from '../types/sql-type.ts';
import type { StoredSettings } from './subscriptions.ts';

export const PG_CATALOG_SCHEMA = 11;
export const INFORMATION_SCHEMA = 13_000;
export const VARVE_SCHEMA = 13_001;
/** Holds the varve schema, so that pg_dump leaves it out. */
export const VARVE_EXTENSION = 13_003;
export const TIMESCALE_SCHEMA = 13_799;
export const BOOTSTRAP_ROLE = 10;
export const DATABASE_OWNER_ROLE = 6171;
export const READ_ALL_DATA_ROLE = 6181;
export const WRITE_ALL_DATA_ROLE = 6182;
export const READ_ALL_STATS_ROLE = 3375;
export const SIGNAL_BACKEND_ROLE = 4200;
export const CHECKPOINT_ROLE = 4544;
/** The grantee that stands for every role. */
export const PUBLIC_ROLE = 0;
export const FIRST_USER_OID = 16_384;

export const MAX_COLUMNS = 1600;

export type Privilege =
  | 'SELECT'
  | 'INSERT'
  | 'UPDATE'
  | 'DELETE'
  | 'TRUNCATE'
  | 'REFERENCES'
  | 'TRIGGER'
  | 'USAGE'
  | 'CREATE'
  | 'CONNECT'
  | 'TEMPORARY'
  | 'EXECUTE';

export interface Grant {
  readonly grantee: number;
  readonly grantor: number;
  readonly privilege: Privilege;
  readonly grantable: boolean;
}

interface Named {
  readonly oid: number;
  readonly name: string;
  /** The schema of a relation, the database of a schema or extension, and 0 for databases and roles. */
  readonly parent: number;
  readonly comment?: string;
}

interface Owned extends Named {
  readonly owner: number;
  /** Absent until the first GRANT or REVOKE: the defaults for the kind apply. */
  readonly grants?: readonly Grant[];
}

export interface Role extends Named {
  readonly kind: 'role';
  readonly superuser: boolean;
  readonly login: boolean;
  readonly createDatabase: boolean;
  readonly createRole: boolean;
  readonly inherit: boolean;
  /** -1 for no limit. */
  readonly connectionLimit: number;
  /** A SCRAM-SHA-256 verifier in PostgreSQL's text form. */
  readonly verifier?: string;
  /** Microseconds since 1970, as decimal text. */
  readonly validUntil?: string;
  readonly memberOf: readonly Membership[];
  readonly settings: Readonly<Record<string, string>>;
  /** By database OID. These win over `settings`. */
  readonly databaseSettings?: Readonly<Record<number, Readonly<Record<string, string>>>>;
  /** Recorded for dumps; there is no replication protocol and no row security for them to open. */
  readonly replication?: boolean;
  readonly bypassRowSecurity?: boolean;
}

export interface Membership {
  readonly role: number;
  readonly admin: boolean;
  readonly grantor: number;
}

/** What ALTER DEFAULT PRIVILEGES leaves: the grants of objects that `role` creates later. */
export interface DefaultGrants {
  readonly oid: number;
  readonly role: number;
  /** With 0, `grants` replace the defaults for the kind; with a schema, they add to them there. */
  readonly schema: number;
  readonly kind: 'table' | 'sequence' | 'schema' | 'routine';
  readonly grants: readonly Grant[];
}

export interface Database extends Owned {
  readonly kind: 'database';
  /** -1 for no limit. */
  readonly connectionLimit: number;
  readonly allowConnections: boolean;
  readonly defaultGrants: readonly DefaultGrants[];
  readonly settings: Readonly<Record<string, string>>;
}

export interface Schema extends Owned {
  readonly kind: 'schema';
  /** A connection's pg_temp schema. It and its contents go when the connection or the server does. */
  readonly temporary?: boolean;
}

export interface Extension extends Owned {
  readonly kind: 'extension';
  readonly schema: number;
}

export interface TableColumn {
  /** Also its attnum. Never reused, so adding, dropping or renaming a column rewrites nothing. */
  readonly id: number;
  readonly name: string;
  readonly type: SqlType;
  readonly notNull: boolean;
  /** SQL text, which names relations by OID. Serial and identity columns call nextval here. */
  readonly default?: string;
  /** The OID of the default's row in pg_attrdef. */
  readonly defaultOid?: number;
  readonly identity?: 'always' | 'byDefault';
  /** This is SQL text over the table's current column names, from which every write computes the value. */
  readonly generation?: string;
  /** The column is generated to hold a key of a unique index, and no statement can name it. */
  readonly hidden?: boolean;
  /** The value, in text form under `DEFAULT_FORMAT`, in rows stored before the column was added; NULL if absent. */
  readonly backfill?: string;
  /** This is absent for the default. Every collation sorts by bytes, so it is only recorded. */
  readonly collation?: string;
  /** What line protocol has put in the column, so that a tag and a field are told apart in later requests. */
  readonly pointPart?: 'tag' | 'field';
  readonly comment?: string;
}

export interface IndexKey {
  /** For an expression this is 0, or in a unique index the hidden column that holds its value. */
  readonly column: number;
  /** This key is the last of a partial unique index. See `ddl/generated-columns.ts`. */
  readonly isGuard?: boolean;
  /** SQL text over the table's current column names. */
  readonly expression?: string;
  readonly operatorClass?: string;
  /** This is set when the index names a collation that is not its column's. */
  readonly collation?: string;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

/** A unique index is a btree over columns, some of which may be hidden. Which others are stored is up to `storedIndexes`. */
export interface Index {
  readonly oid: number;
  readonly name: string;
  readonly keys: readonly IndexKey[];
  readonly unique: boolean;
  /** Set when two keys that are NULL in the same columns count as equal. */
  readonly nullsNotDistinct?: boolean;
  /** btree unless given. */
  readonly method?: string;
  /** Ids of the INCLUDE columns. */
  readonly included?: readonly number[];
  /** SQL text over the table's current column names. */
  readonly predicate?: string;
  readonly options?: Readonly<Record<string, string>>;
  /** Set when the index backs a constraint of the same name. */
  readonly constraint?: { readonly oid: number; readonly kind: 'primary' | 'unique'; readonly comment?: string };
  readonly comment?: string;
}

export interface Check {
  readonly oid: number;
  readonly name: string;
  /** SQL text over the table's current column names. */
  readonly sql: string;
  /** Added NOT VALID: older rows may fail it. */
  readonly notValid?: boolean;
  /** This is only recorded, since no table inherits. */
  readonly noInherit?: boolean;
  readonly comment?: string;
}

export type ReferentialAction = 'NO ACTION' | 'RESTRICT' | 'CASCADE' | 'SET NULL' | 'SET DEFAULT';

/** It is stored with the child, which is the table that refers. */
export interface ForeignKey {
  readonly oid: number;
  readonly name: string;
  /** These are column ids, which pair off with `parentColumns`. */
  readonly columns: readonly number[];
  /** This is the OID of the table that is referred to. */
  readonly parent: number;
  readonly parentColumns: readonly number[];
  /** This is the OID of the parent's unique index on those columns. */
  readonly index: number;
  readonly onUpdate: ReferentialAction;
  readonly onDelete: ReferentialAction;
  /** ON DELETE SET NULL or SET DEFAULT changes only these columns, if any are named. */
  readonly resetColumns?: readonly number[];
  readonly matchFull?: boolean;
  readonly deferrable?: boolean;
  readonly initiallyDeferred?: boolean;
  /** It was added NOT VALID, so older rows may fail it. */
  readonly notValid?: boolean;
  readonly comment?: string;
}

export type TriggerEvent = 'insert' | 'delete' | 'update' | 'truncate';

export interface Trigger {
  readonly oid: number;
  readonly name: string;
  readonly routine: number;
  readonly timing: 'before' | 'after' | 'instead';
  readonly events: readonly TriggerEvent[];
  readonly forEachRow: boolean;
  /** These are the ids of the columns of UPDATE OF. */
  readonly columns?: readonly number[];
  /** This is SQL text, in which NEW is `$1` and OLD is `$2`. */
  readonly when?: string;
  readonly args: readonly string[];
  /** These are the names of its transition tables. */
  readonly oldTable?: string;
  readonly newTable?: string;
  /** This says under which `session_replication_role` it fires. */
  readonly firing: 'origin' | 'replica' | 'always' | 'never';
  readonly constraint?: Pick<ForeignKey, 'oid' | 'deferrable' | 'initiallyDeferred'>;
  readonly comment?: string;
}

/** How stored rows are divided and sorted. It changes only together with `Table.filenode`. */
export interface TableLayout {
  /** A timestamp or timestamptz column's id. */
  readonly timeColumn?: number;
  /** Set in place of `timeColumn` when the time is a date or an integer. Only writers go by it, so `chunk` may change freely. */
  readonly countedTime?: { readonly column: number; readonly chunk?: number };
  /** Column ids; empty when the table has no series. */
  readonly seriesKey: readonly number[];
  readonly partitions: number;
}

export interface Table extends Owned {
  readonly kind: 'table';
  /** Names the stored rows. TRUNCATE and rewrites take a fresh number; rows that no table names are collected. */
  readonly filenode: number;
  readonly layout: TableLayout;
  /** Live columns in order. */
  readonly columns: readonly TableColumn[];
  readonly nextColumnId: number;
  readonly indexes: readonly Index[];
  readonly checks: readonly Check[];
  /** These are in the order of their names, in which they fire. The list is absent when it would be empty. */
  readonly triggers?: readonly Trigger[];
  /** This is set in a table that only stands in for a view, as the target of a change that its triggers carry out. */
  readonly isView?: boolean;
  readonly foreignKeys?: readonly ForeignKey[];
  /** After DISABLE TRIGGER ALL, changes to this table neither check foreign keys nor set off their actions. */
  readonly triggersDisabled?: boolean;
  /** The WITH (...) options as given. */
  readonly options: Readonly<Record<string, string>>;
  /** Only recorded: the rows are as durable as any. */
  readonly unlogged?: boolean;
  readonly onCommit?: 'deleteRows' | 'drop';
  readonly hypertable?: boolean;
  /** Set in a table that only stands in for a rollup. See rollup-indexes.ts. */
  readonly standsFor?: RollupView;
  /** Set when the table holds a rollup's history. `dropped` has the first and last times, as decimal text, of each span of rows in it. */
  readonly history?: { readonly rollup: number; readonly dropped: readonly (readonly [low: string, high: string])[] };
}

export interface ViewColumn {
  readonly name: string;
  readonly type: SqlType;
  readonly comment?: string;
  readonly collation?: string;
  /** A system relation's `tableoid`: it can be named, but `*` and whole-row references leave it out. */
  readonly hidden?: boolean;
}

/** A relation as a view's text saw it, so that later renames and new columns do not change the view. */
export interface ViewSource {
  /** Where the name stands in `View.sql`, in bytes. */
  readonly location: number;
  readonly oid: number;
  /** `id` is a table column's id, or the position from 1 in another kind of relation. */
  readonly columns: readonly { readonly id: number; readonly name: string; readonly used: boolean }[];
}

/** A call of a user's routine in a stored text. */
export interface RoutineMention {
  /** This is where the name stands in the text, in bytes. */
  readonly location: number;
  readonly oid: number;
  /** For a function that returns a table's rows, these are the names of the columns that the table had then. */
  readonly fields?: readonly string[];
}

export interface View extends Owned {
  readonly kind: 'view';
  /** The text of the SELECT alone. */
  readonly sql: string;
  readonly columns: readonly ViewColumn[];
  readonly sources: readonly ViewSource[];
  readonly routines?: readonly RoutineMention[];
  readonly triggers?: readonly Trigger[];
  /** Set when `columns` may have other names than `sql` gives them. */
  readonly aliased?: boolean;
  /** These are the WITH (...) options as given. */
  readonly options?: Readonly<Record<string, string>>;
  /** Set for a continuous aggregate. `partials` and `tags` are tables whose parent is the view. */
  readonly rollup?: {
    /** The table or rollup that it summarises, where that is not the first of `sources`. */
    readonly source?: number;
    /** Their keys are positions in `columns`, from 1. */
    readonly indexes?: readonly Index[];
    readonly partials: number;
    readonly tags: number;
    /** A table whose parent is the view until it first has rows. */
    readonly history: number;
    /** Those under which its literals were read. */
    readonly settings: Omit<FormatSettings, 'now'>;
    /** An interval's text: how long buckets are kept. */
    readonly retention?: string;
    /** As JSON. See policies.ts. */
    readonly policies?: string;
    /** A place on the time axis, as decimal text. Buckets that begin before it have been dropped. */
    readonly horizon?: string;
  };
}

export type RollupView = View & Required<Pick<View, 'rollup'>>;

export const SEQUENCE_COLUMNS = [
  { name: 'last_value', type: T.int8, nullable: false },
  { name: 'log_cnt', type: T.int8, nullable: false },
  { name: 'is_called', type: T.bool, nullable: false },
];

/** Numbers are decimal text. The current value lives outside the catalog and outside transactions. */
export interface Sequence extends Owned {
  readonly kind: 'sequence';
  /** Names the current value. A restart takes a fresh number, so that rolling it back brings the old value back. */
  readonly filenode: number;
  readonly type: SqlType;
  readonly start: string;
  readonly increment: string;
  readonly min: string;
  readonly max: string;
  readonly cycle: boolean;
  /** Only recorded: all connections draw from one counter. */
  readonly cache: string;
  /** This is only recorded: the value is as durable as any. */
  readonly unlogged?: boolean;
  readonly ownedBy?: { readonly table: number; readonly column: number };
}

/** A built-in relation whose rows the engine computes when it is scanned. Never stored. */
export interface SystemRelation extends Owned {
  readonly kind: 'system';
  /** What it is in PostgreSQL. */
  readonly presentedAs: 'table' | 'view';
  readonly columns: readonly ViewColumn[];
}

/** Reads a Kafka topic into a table. Its parent is a database. */
export interface Subscription extends Owned {
  readonly kind: 'subscription';
  /** Rises with each ALTER, and fences the consumers that began before it. */
  readonly revision: number;
  /** Each is `host:port`. */
  readonly brokers: readonly string[];
  readonly topic: string;
  /** These are OIDs of tables. Line protocol has no target, since each line names its table. */
  readonly target?: number;
  readonly deadLetters: number;
  readonly settings: StoredSettings;
  readonly enabled: boolean;
}

/** `row` is the OID of the table or view whose row type is meant. */
export type RoutineType =
  | { readonly type: SqlType }
  | { readonly row: number }
  | { readonly pseudo: 'anyelement' | 'anyarray' | 'anynonarray' | 'anycompatible' | 'anycompatiblearray' | 'trigger' };

export interface RoutineParameter {
  readonly name?: string;
  /** A column of RETURNS TABLE has the mode 'table'. */
  readonly mode: 'in' | 'out' | 'inout' | 'variadic' | 'table';
  readonly type: RoutineType;
  /** This is SQL text, like a column's default. */
  readonly default?: string;
}

export type StoredQuery = Pick<View, 'sql' | 'sources' | 'routines'>;

/** A user's function or procedure. */
export interface Routine extends Owned {
  readonly kind: 'routine';
  readonly isProcedure: boolean;
  readonly parameters: readonly RoutineParameter[];
  /** This is `record` where there are several output parameters. */
  readonly returns: RoutineType;
  readonly returnsSet: boolean;
  readonly language: 'sql' | 'plpgsql';
  /** This is the body that was given as a string, or empty. */
  readonly source: string;
  /** These are the statements of a BEGIN ATOMIC body. A RETURN body is kept as one SELECT. */
  readonly queries?: readonly StoredQuery[];
  readonly isReturnBody?: boolean;
  readonly volatility: 'immutable' | 'stable' | 'volatile';
  readonly strict: boolean;
  readonly securityDefiner?: boolean;
  readonly settings: Readonly<Record<string, string>>;
  /** These four are only recorded. They permit or guide optimizations, and change no result. */
  readonly leakproof?: boolean;
  readonly parallel?: 'safe' | 'restricted' | 'unsafe';
  readonly cost?: number;
  readonly rows?: number;
}

/** Intervals are in their text form, and times are microseconds since 1970 as decimal text. */
export interface JobSettings {
  readonly routine: number;
  /** This routine is given each new config, and fails if it is wrong. */
  readonly check?: number;
  /** This is a JSON object's text. */
  readonly config?: string;
  readonly title?: string;
  readonly scheduled: boolean;
  readonly schedule: string;
  /** A fixed schedule counts from `initialStart`, and any other from the end of the last run. */
  readonly isFixed: boolean;
  readonly initialStart: string;
  readonly timeZone?: string;
  readonly nextStart: string;
  /** Zero sets no limit. */
  readonly maxRuntime: string;
  /** A negative number sets no limit. */
  readonly maxRetries: number;
  readonly retryPeriod: string;
}

export interface JobRun {
  readonly number: number;
  readonly start: string;
  /** This is absent while the job runs, and for good if its server stopped first. */
  readonly finish?: string;
  readonly error?: { readonly code: string; readonly message: string };
}

/** Calls a user's routine on a schedule. Its parent is a database, and its name is its id. */
export interface Job extends Owned, JobSettings {
  readonly kind: 'job';
  /** These are the latest runs, oldest first. */
  readonly runs: readonly JobRun[];
  readonly successes: number;
  readonly failures: number;
  readonly failuresInARow: number;
  readonly lastSuccess?: string;
}

export type Relation = Table | View | Sequence | SystemRelation;
export type CatalogObject = Role | Database | Schema | Extension | Subscription | Routine | Job | Relation;

export type CatalogChange = { readonly put: CatalogObject } | { readonly drop: number };
