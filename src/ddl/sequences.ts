import type { AlterSeqStmt, CreateSeqStmt, DefElem, Node } from '@pgsql/types';
import { qualifiedName } from '../catalog/lookup.ts';
import type { Sequence, TableColumn } from '../catalog/objects.ts';
import { resolveTypeName } from '../planner/binder/index.ts';
import { unwrap } from '../planner/binder/nodes.ts';
import { SqlError } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { textParser } from '../types/forms.ts';
import { T, typeName, type SqlType } from '../types/sql-type.ts';
import type { StatementContext } from '../statements/context.ts';
import { initialGrants } from './default-privileges.ts';
import type { TableDraft } from './draft.ts';
import {
  claimName,
  creationSchema,
  findLocked,
  lockTarget,
  nameOf,
  put,
  requireKind,
  requireMember,
} from './objects.ts';
import { optionFlag, optionsByName, optionText, partsOf } from './syntax.ts';

type Options = ReadonlyMap<string, DefElem>;
type Shape = Pick<Sequence, 'type' | 'start' | 'increment' | 'min' | 'max' | 'cycle' | 'cache'>;

const INTEGER_BITS: Readonly<Partial<Record<SqlType['name'], bigint>>> = { int2: 16n, int4: 32n, int8: 64n };

function invalid(message: string): SqlError {
  return new SqlError('22023', message);
}

export function rangeOf(type: SqlType, what = 'sequence'): { least: bigint; most: bigint } {
  const bits = INTEGER_BITS[type.name];
  if (!bits) throw invalid(`${what} type must be smallint, integer, or bigint`);
  return { least: -(1n << (bits - 1n)), most: (1n << (bits - 1n)) - 1n };
}

function numberOf(option: DefElem | undefined): bigint | undefined {
  return option?.arg && (textParser(T.int8, DEFAULT_FORMAT)(optionText(option)) as bigint);
}

function checkWithin(label: string, value: bigint, { min, max }: Shape): void {
  if (value < BigInt(min)) throw invalid(`${label} value (${value}) cannot be less than MINVALUE (${min})`);
  if (value > BigInt(max)) throw invalid(`${label} value (${value}) cannot be greater than MAXVALUE (${max})`);
}

function shapeOf(options: Options, type: SqlType, old?: Shape): Shape {
  const { least, most } = rangeOf(type);
  const oldRange = old && rangeOf(old.type);
  const increment = numberOf(options.get('increment')) ?? BigInt(old?.increment ?? 1);
  if (increment === 0n) throw invalid('INCREMENT must not be zero');

  // A bound that was its type's own follows the type.
  const bound = (
    option: string,
    kept: string | undefined,
    oldLimit: bigint | undefined,
    limit: bigint,
    usual: bigint,
  ): bigint => {
    const isReset = options.has(option) || kept === undefined;
    const value = numberOf(options.get(option)) ?? (isReset ? usual : BigInt(kept) === oldLimit ? limit : BigInt(kept));
    if (value < least || value > most)
      throw invalid(`${option.toUpperCase()} (${value}) is out of range for sequence data type ${typeName(type)}`);
    return value;
  };
  const max = bound('maxvalue', old?.max, oldRange?.most, most, increment > 0n ? most : -1n);
  const min = bound('minvalue', old?.min, oldRange?.least, least, increment > 0n ? 1n : least);
  if (min >= max) throw invalid(`MINVALUE (${min}) must be less than MAXVALUE (${max})`);

  const start = numberOf(options.get('start')) ?? BigInt(old?.start ?? (increment > 0n ? min : max));
  const cache = numberOf(options.get('cache')) ?? BigInt(old?.cache ?? 1);
  if (cache <= 0n) throw invalid(`CACHE (${cache}) must be greater than zero`);
  const cycle = options.has('cycle') ? optionFlag(options.get('cycle')!) : (old?.cycle ?? false);
  const shape = {
    type,
    start: `${start}`,
    increment: `${increment}`,
    min: `${min}`,
    max: `${max}`,
    cycle,
    cache: `${cache}`,
  };
  checkWithin('START', start, shape);
  return shape;
}

function typeOption({ bindContext }: StatementContext, options: Options): SqlType | undefined {
  const option = options.get('as');
  return option && resolveTypeName(unwrap(option.arg, 'TypeName'), bindContext);
}

export async function restartSequence(
  context: StatementContext,
  sequence: Sequence,
  value = BigInt(sequence.start),
): Promise<void> {
  checkWithin('RESTART', value, sequence);
  const restarted = { ...sequence, filenode: context.store.allocateOid() };
  put(context, restarted);
  await context.store.sequenceSource().set(restarted, value, false);
}

async function store(context: StatementContext, sequence: Sequence, options: Options): Promise<void> {
  if (options.has('restart')) return restartSequence(context, sequence, numberOf(options.get('restart')));
  checkWithin('RESTART', context.store.sequenceState(sequence).last, sequence);
  put(context, sequence);
}

function newSequence(context: StatementContext, name: string, parent: number, owner: number, shape: Shape): Sequence {
  const oid = context.store.allocateOid();
  const grants = initialGrants(context, 'sequence', owner, parent);
  return { kind: 'sequence', oid, filenode: oid, name, parent, owner, grants, ...shape };
}

function sequencesOwnedBy({ transaction }: StatementContext, table: number, column?: number): Sequence[] {
  return transaction.catalog
    .all('sequence')
    .filter(({ ownedBy }) => ownedBy?.table === table && (column === undefined || ownedBy.column === column));
}

/** The sequences that a table or one of its columns owns, locked for a change. */
export async function lockOwnedSequences(
  context: StatementContext,
  table: number,
  column?: number,
): Promise<Sequence[]> {
  for (const { oid } of sequencesOwnedBy(context, table, column)) await context.lock(oid, 'exclusive');
  return sequencesOwnedBy(context, table, column);
}

export function isIdentitySequence({ transaction }: StatementContext, { oid, ownedBy }: Sequence): boolean {
  const table = ownedBy && transaction.catalog.getAs('table', ownedBy.table);
  return table?.columns.some((column) => column.identity && column.default === sequenceDefault(oid)) ?? false;
}

export function sequenceDefault(sequence: number): string {
  return `nextval('${sequence}'::regclass)`;
}

/** Creates the sequence of a serial or identity column, and returns its OID. `like` gives its defaults. */
export async function createColumnSequence(
  draft: TableDraft,
  column: TableColumn,
  nodes?: readonly Node[],
  like?: Sequence,
): Promise<number> {
  const { context, table } = draft;
  const options = optionsByName(nodes);
  rangeOf(column.type, 'identity column');
  const given = options.get('sequence_name')?.arg;
  const name = await draft.takeName(given && partsOf(given).at(-1), [column.name], 'seq');
  const sequence = newSequence(context, name, table.parent, table.owner, shapeOf(options, column.type, like));
  await store(context, { ...sequence, ownedBy: { table: table.oid, column: column.id } }, options);
  return sequence.oid;
}

/** `sequence` is locked. */
export async function changeSequence(
  context: StatementContext,
  sequence: Sequence,
  options: Options,
  type?: SqlType,
): Promise<void> {
  if (type) rangeOf(type, 'identity column');
  await store(
    context,
    { ...sequence, ...shapeOf(options, type ?? typeOption(context, options) ?? sequence.type, sequence) },
    options,
  );
}

async function owningColumn(
  context: StatementContext,
  sequence: Sequence,
  option: DefElem,
): Promise<Sequence['ownedBy']> {
  const parts = partsOf(option.arg!);
  const columnName = parts.pop()!;
  if (parts.length === 0) {
    if (columnName === 'none') return undefined;
    throw new SqlError('42601', 'invalid OWNED BY option', { hint: 'Specify OWNED BY table.column or OWNED BY NONE.' });
  }
  const table = await findLocked(context, () => requireMember(context, qualifiedName(parts)), 'shared');
  if (!('kind' in table) || table.kind !== 'table')
    throw new SqlError('42809', `sequence cannot be owned by relation "${nameOf(table)}"`);
  if (table.owner !== sequence.owner)
    throw new SqlError('55000', 'sequence must have same owner as table it is linked to');
  if (table.parent !== sequence.parent)
    throw new SqlError('55000', 'sequence must be in same schema as table it is linked to');
  const column = table.columns.find(({ name }) => name === columnName);
  if (!column) throw new SqlError('42703', `column "${columnName}" of relation "${table.name}" does not exist`);
  return { table: table.oid, column: column.id };
}

async function withOwningColumn(context: StatementContext, sequence: Sequence, options: Options): Promise<Sequence> {
  const option = options.get('owned_by');
  if (!option) return sequence;
  if (isIdentitySequence(context, sequence))
    throw new SqlError('0A000', 'cannot change ownership of identity sequence');
  return { ...sequence, ownedBy: await owningColumn(context, sequence, option) };
}

export async function createSequence(statement: CreateSeqStmt, context: StatementContext): Promise<void> {
  const name = statement.sequence!.relname!;
  const schema = await creationSchema(context, statement.sequence!);
  if (!(await claimName(context, schema.oid, name, statement.if_not_exists))) return;
  const options = optionsByName(statement.options);
  const shape = shapeOf(options, typeOption(context, options) ?? T.int8);
  const unlogged = statement.sequence!.relpersistence === 'u' || undefined;
  const sequence = { ...newSequence(context, name, schema.oid, context.session.currentRole, shape), unlogged };
  await store(context, await withOwningColumn(context, sequence, options), options);
}

export async function alterSequence(statement: AlterSeqStmt, context: StatementContext): Promise<void> {
  const sequence = await lockTarget(context, statement.sequence!, statement.missing_ok);
  if (!sequence) return;
  requireKind(sequence, 'sequence');
  const options = optionsByName(statement.options);
  await changeSequence(context, await withOwningColumn(context, sequence as Sequence, options), options);
}
