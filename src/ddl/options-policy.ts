/**
 * Carries Varve's table options through a dump. PostgreSQL refuses them in WITH, so the catalog shows them inside a
 * policy: one that is restrictive and always true, and so changes nothing there even under row security.
 */
import type { CreatePolicyStmt, DropStmt, Node, RangeVar } from '@pgsql/types';
import type { Catalog } from '../catalog/catalog.ts';
import { columnById } from '../catalog/columns.ts';
import type { Table } from '../catalog/objects.ts';
import { pointKeyOf } from '../catalog/point-keys.ts';
import { sortedTime, timeCandidates } from '../catalog/time-column.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { quoteIdent } from '../types/identifiers.ts';
import type { StatementContext } from '../statements/context.ts';
import { TableDraft } from './draft.ts';
import { attachHistory, detachHistory, HISTORY_OPTIONS, historyOptions } from './history-policy.ts';
import { checkTableOptions, layoutFor, VARVE_OPTIONS } from './layout.ts';
import { makePointKey } from './indexes.ts';
import { failOrSkip, lockTarget, requireKind } from './objects.ts';
import { partsOf } from './syntax.ts';

export const OPTIONS_POLICY = 'varve_options';
/** It names the constraint that is the table's point key, since PostgreSQL refuses that option too. */
const POINT_KEY = 'point_key';

type Options = Table['options'];

function pick(options: Options, own: boolean): Options {
  return Object.fromEntries(Object.entries(options).filter(([name]) => VARVE_OPTIONS.includes(name) === own));
}

/** A restore adds indexes in another order, so the series key is named unless all of them suggest it. */
function optionsToKeep(table: Table): Options {
  const { layout, indexes, columns } = table;
  const suggested = indexes
    .map((index) => layoutFor({ ...table, indexes: [index], layout: { ...layout, seriesKey: [] } }).seriesKey.join())
    .filter(Boolean);
  const isImplied = suggested.length > 0 && suggested.every((key) => key === layout.seriesKey.join());
  const primary = indexes.find(({ constraint }) => constraint?.kind === 'primary');
  const leadsPrimary = [...layout.seriesKey, sortedTime(layout)].every((id, at) => primary?.keys[at]?.column === id);
  if (layout.seriesKey.length === 0 || isImplied || leadsPrimary) return pick(table.options, true);
  const names = layout.seriesKey.map((wanted) => quoteIdent(columnById(columns, wanted).name));
  return { series_key: names.join(', '), ...pick(table.options, true) };
}

/** A restore would take the first candidate, where this table has kept another from an index that is gone. */
function timeToKeep(table: Table): Options {
  const candidates = timeCandidates(table);
  const kept = candidates.slice(1).find(({ id }) => id === sortedTime(table.layout));
  return kept ? { time_column: quoteIdent(kept.name) } : {};
}

/** Undefined for a table that its columns and indexes describe in full. */
export function optionsPolicyCondition(table: Table, catalog: Catalog): string | undefined {
  const kept = table.history
    ? historyOptions(catalog, table)
    : { ...(table.hypertable && { hypertable: 'true' }), ...timeToKeep(table), ...optionsToKeep(table) };
  const pointKey = pointKeyOf(table);
  const options = Object.entries({ ...kept, ...(pointKey && { [POINT_KEY]: pointKey.name }) }).sort();
  if (options.length === 0) return undefined;
  return `('${JSON.stringify(Object.fromEntries(options)).replaceAll("'", "''")}'::json IS NOT NULL)`;
}

function optionsIn(condition: Node | undefined): Options | undefined {
  const tested = condition && 'NullTest' in condition && condition.NullTest.nulltesttype === 'IS_NOT_NULL';
  const cast = tested ? condition.NullTest.arg! : undefined;
  const literal = cast && 'TypeCast' in cast ? cast.TypeCast.arg! : undefined;
  try {
    const entries = Object.entries(JSON.parse((literal && 'A_Const' in literal && literal.A_Const.sval?.sval) || ''));
    const isOption = ([name, value]: [string, unknown]): boolean =>
      [...VARVE_OPTIONS, ...HISTORY_OPTIONS, POINT_KEY, 'hypertable'].includes(name) && typeof value === 'string';
    return entries.every(isOption) ? (Object.fromEntries(entries) as Options) : undefined;
  } catch {
    return undefined;
  }
}

async function replaceOptions(context: StatementContext, table: Table, given: Options): Promise<void> {
  const { [POINT_KEY]: pointKey, hypertable, ...options } = given;
  const draft = new TableDraft(context, table);
  if (pointKey !== undefined) makePointKey(draft, pointKey);
  draft.change({
    hypertable: hypertable === 'true' || undefined,
    options: { ...pick(table.options, false), ...checkTableOptions(options) },
  });
  await draft.finish();
}

async function lockTable(context: StatementContext, name: RangeVar, missingOk?: boolean): Promise<Table | undefined> {
  const member = await lockTarget(context, name, missingOk);
  if (member) requireKind(member, 'table');
  return member as Table | undefined;
}

export async function createPolicy(statement: CreatePolicyStmt, context: StatementContext): Promise<void> {
  const { policy_name: name, permissive, with_check: check, qual, table } = statement;
  const options = name === OPTIONS_POLICY && !permissive && !check && optionsIn(qual);
  if (!options) throw unsupported('CREATE POLICY');
  const target = (await lockTable(context, table!))!;
  if (target.history) throw new SqlError('42710', `policy "${name}" for table "${target.name}" already exists`);
  await ('history_of' in options ? attachHistory : replaceOptions)(context, target, options);
}

export async function dropPolicy({ objects, missing_ok }: DropStmt, context: StatementContext): Promise<void> {
  const [name, relname, schemaname, catalogname] = partsOf(objects![0]).reverse();
  const table = await lockTable(context, { catalogname, schemaname, relname }, missing_ok);
  if (!table) return;
  if (name === OPTIONS_POLICY && optionsPolicyCondition(table, context.transaction.catalog))
    return table.history ? detachHistory(context, table) : replaceOptions(context, table, {});
  failOrSkip(context, missing_ok, '42704', `policy "${name}" for table "${table.name}" does not exist`);
}
