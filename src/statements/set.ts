/** SET, RESET and SHOW. */
import type { Node, VariableSetStmt } from '@pgsql/types';
import type { ResultColumn } from '../planner/binder/index.ts';
import { unwrapAll } from '../planner/binder/nodes.ts';
import { parseInterval } from '../types/datetime/forms.ts';
import { fixedZoneName } from '../types/datetime/zone.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { quoteIdent } from '../types/identifiers.ts';
import { T } from '../types/sql-type.ts';
import { batchOf } from '../types/vector.ts';
import type { StatementContext } from './context.ts';
import { SETTINGS_OF_ROLES } from './settings/session-state.ts';
import { constantText } from './options.ts';
import { computedColumn, type Outcome } from './outcome.ts';
import { SETTINGS } from './settings/definitions.ts';
import { invalidValue, type Setting } from './settings/kinds.ts';
import { unknownSetting, type Settings } from './settings/settings.ts';

/** The one text that SET's list of values stands for. */
export function settingText(name: string, args: readonly Node[]): string {
  const list = SETTINGS.get(name.toLowerCase())?.list;
  if (!list && args.length > 1) throw new SqlError('22023', `SET ${name} takes only one argument`);
  const texts = args.map((arg) => {
    if ('TypeCast' in arg) return intervalZone(constantText(arg.TypeCast.arg!), arg.TypeCast.typeName?.typmods?.at(0));
    return list === 'names' && 'A_Const' in arg && arg.A_Const.sval ? quoteIdent(constantText(arg)) : constantText(arg);
  });
  return texts.join(', ');
}

/** SET TIME ZONE INTERVAL '...' [HOUR [TO MINUTE]] */
function intervalZone(text: string, fields: Node | undefined): string {
  const typmod = fields ? (Number(constantText(fields)) << 16) | 0xffff : -1;
  const { months, days, micros } = parseInterval(text, DEFAULT_FORMAT, typmod);
  if (months !== 0 || days !== 0) throw invalidValue('TimeZone', text);
  return fixedZoneName(Number(micros / 1_000_000n));
}

/** Applies ISOLATION LEVEL, READ ONLY and the like to the transaction or, with the prefix `default_`, to later ones. */
export function setModes(modes: readonly Node[], prefix: '' | 'default_', settings: Settings, local = false): void {
  for (const { defname, arg } of unwrapAll(modes, 'DefElem')) {
    settings.set(prefix + defname!, constantText(arg!), local);
  }
}

/** Code that runs as an owner must not choose the role that its caller goes on with. */
export function refuseChangeOfRole(name: string, { runsAsOwner }: StatementContext): void {
  if (runsAsOwner && SETTINGS_OF_ROLES.includes(name.toLowerCase()))
    throw new SqlError('42501', `cannot set parameter "${name}" within security-definer function`);
}

export function runSet(node: VariableSetStmt, context: StatementContext): string {
  const { name = '', args = [], is_local: local = false } = node;
  const { settings } = context;
  refuseChangeOfRole(name, context);
  if (!context.inTransactionBlock && (local || name === 'TRANSACTION')) {
    const message = `SET ${local ? 'LOCAL' : name} can only be used in transaction blocks`;
    context.notice({ severity: 'WARNING', code: '25P01', message });
  }
  switch (node.kind!) {
    case 'VAR_SET_VALUE':
      settings.set(name, settingText(name, args), local);
      return 'SET';
    case 'VAR_SET_CURRENT':
      settings.set(name, settings.show(named(name, settings)), local);
      return 'SET';
    case 'VAR_SET_DEFAULT':
    case 'VAR_RESET':
      settings.set(name, null, local);
      return node.kind === 'VAR_RESET' ? 'RESET' : 'SET';
    case 'VAR_RESET_ALL':
      settings.resetAll();
      return 'RESET';
    case 'VAR_SET_MULTI':
      if (name === 'TRANSACTION SNAPSHOT') throw unsupported('SET TRANSACTION SNAPSHOT');
      setModes(args, name === 'TRANSACTION' ? '' : 'default_', settings, local);
      return 'SET';
  }
}

function named(name: string, settings: Settings): Setting {
  const setting = settings.find(name);
  if (!setting) throw unknownSetting(name);
  return setting;
}

export function showColumns(name: string, settings: Settings): ResultColumn[] {
  const names = name === 'all' ? ['name', 'setting', 'description'] : [named(name, settings).name];
  return names.map((column) => computedColumn(column));
}

export function runShow(name: string, settings: Settings): Outcome {
  const rows =
    name === 'all'
      ? settings.rows().map((row) => [row.name, row.shown, row.description])
      : [[settings.show(named(name, settings))]];
  return {
    tag: 'SHOW',
    rows: [
      batchOf(
        rows,
        rows[0].map(() => T.text),
      ),
    ],
  };
}
