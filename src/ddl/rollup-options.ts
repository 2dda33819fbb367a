/** A rollup's WITH options. The catalog shows all that its answers depend on, so that a dump restores the same rollup. */
import type { AlterTableCmd, Node } from '@pgsql/types';
import type { Relation, RollupView, Table, View } from '../catalog/objects.ts';
import { retentionPeriod } from '../catalog/retention.ts';
import { storedTable } from '../catalog/rollups.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { canonicalZoneName } from '../types/datetime/zone.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { put } from './objects.ts';
import { optionFlag, optionText } from './syntax.ts';

type Settings = RollupView['rollup']['settings'];

interface RollupOptions extends Pick<RollupView['rollup'], 'retention' | 'horizon'> {
  readonly continuous?: boolean;
  readonly settings?: Partial<Settings>;
}

/** These ask for an answer that is no newer than the last refresh, or say how TimescaleDB is to store it. */
const MET_FLAGS = /^(timescaledb|tsdb)\.(materialized_only|create_group_indexes|finalized)$/;

/** The settings under which literals are read, by the name of their option. Each gives the value as it is stored. */
const SETTINGS: Readonly<Record<string, readonly [keyof Settings, (text: string) => string | undefined]>> = {
  'varve.timezone': ['timeZone', canonicalZoneName],
  'varve.date_order': ['dateOrder', (text) => /^(MDY|DMY|YMD)$/.exec(text)?.[0]],
  'varve.interval_style': ['intervalStyle', (text) => /^(postgres(_verbose)?|sql_standard|iso_8601)$/.exec(text)?.[0]],
};

function nameOfOption({ defnamespace, defname }: { defnamespace?: string; defname?: string }): string {
  return [defnamespace, defname].filter(Boolean).join('.');
}

function valid(name: string, text: string, value: string | undefined): string {
  if (value === undefined) throw new SqlError('22023', `invalid value for option "${name}": ${text}`);
  return value;
}

export function readRollupOptions(nodes: readonly Node[] | undefined): RollupOptions {
  let options: RollupOptions = {};
  for (const option of unwrapAll(nodes, 'DefElem')) {
    const [name, text] = [nameOfOption(option), optionText(option)];
    if (/^(timescaledb|tsdb)\.continuous$/.test(name)) {
      options = { ...options, continuous: optionFlag(option) };
    } else if (name === 'retention') {
      retentionPeriod(text);
      options = { ...options, retention: text };
    } else if (name === 'varve.horizon') {
      options = { ...options, horizon: valid(name, text, /^-?\d{1,18}$/.exec(text)?.[0]) };
    } else if (Object.hasOwn(SETTINGS, name)) {
      const [setting, read] = SETTINGS[name];
      options = { ...options, settings: { ...options.settings, [setting]: valid(name, text, read(text)) } };
    } else if (MET_FLAGS.test(name)) {
      optionFlag(option);
    } else {
      throw unsupported(`the materialized view option ${name}`);
    }
  }
  return options;
}

/** The time zone is always shown, because a restore may run under another. */
export function shownRollupOptions({ rollup }: RollupView): [name: string, value: string][] {
  const settings = Object.entries(SETTINGS)
    .filter(([, [setting]]) => setting === 'timeZone' || rollup.settings[setting] !== DEFAULT_FORMAT[setting])
    .map(([name, [setting]]) => [name, `${rollup.settings[setting]}`]);
  const options = [
    ['timescaledb.continuous', 'true'],
    ['retention', rollup.retention],
    ['varve.horizon', rollup.horizon],
    ...settings,
  ];
  return options.filter((option): option is [string, string] => option[1] !== undefined);
}

export function requireTimeKey(view: View, partials: Table): void {
  if (partials.layout.timeColumn === undefined)
    throw new SqlError('42P16', `materialized view "${view.name}" has no time among its keys`);
}

/** SET (...) or RESET (...) on a rollup, which is locked. */
export function alterRollupOptions(
  context: StatementContext,
  { oid }: Relation,
  { subtype, def }: AlterTableCmd,
): void {
  const { catalog } = context.transaction;
  const view = catalog.get(oid) as RollupView;
  const { items } = unwrap(def, 'List');
  const setRetention = (retention?: string): void => put(context, { ...view, rollup: { ...view.rollup, retention } });
  if (subtype === 'AT_ResetRelOptions') {
    const names = unwrapAll(items, 'DefElem').map(nameOfOption);
    const fixed = names.find((name) => name !== 'retention' && !MET_FLAGS.test(name));
    if (fixed) throw unsupported(`resetting the materialized view option ${fixed}`);
    return names.includes('retention') ? setRetention() : undefined;
  }
  const { continuous, retention, horizon, settings } = readRollupOptions(items);
  if (continuous === false) throw unsupported('switching off timescaledb.continuous');
  if (horizon ?? settings) throw unsupported('changing the varve options of a materialized view');
  if (retention === undefined) return;
  requireTimeKey(view, storedTable(catalog, view));
  setRetention(retention);
}
