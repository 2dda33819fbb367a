/** A rollup's WITH options. The catalog shows all that its answers depend on, so that a dump restores the same rollup. */
import type { AlterTableCmd, Node } from '@pgsql/types';
import type { Relation, RollupView } from '../catalog/objects.ts';
import { parsePolicies, policiesFor, policiesText } from '../catalog/policies.ts';
import { unwrap, unwrapAll } from '../planner/binder/nodes.ts';
import type { StatementContext } from '../statements/context.ts';
import { checkRetention } from '../statements/retention/apply.ts';
import { canonicalZoneName } from '../types/datetime/zone.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { DEFAULT_FORMAT } from '../types/format-context.ts';
import { put } from './objects.ts';
import { optionFlag, optionText } from './syntax.ts';

type Settings = RollupView['rollup']['settings'];

interface RollupOptions extends Pick<RollupView['rollup'], 'retention' | 'horizon' | 'policies'> {
  readonly continuous?: boolean;
  readonly settings?: Partial<Settings>;
}

/** These ask for an answer that is no newer than the last refresh, or say how TimescaleDB is to store it. */
const MET_FLAGS =
  /^(timescaledb|tsdb)\.(materialized_only|create_group_indexes|finalized|compress|(enable_)?columnstore)$/;
const STORAGE_HINTS = /^(timescaledb|tsdb)\.((compress_)?(segment|order)_?by|(compress_)?chunk_(time_)?interval)$/;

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
      options = { ...options, retention: text };
    } else if (name === 'varve.policies') {
      options = { ...options, policies: policiesText(parsePolicies(text)) };
    } else if (name === 'varve.horizon') {
      options = { ...options, horizon: valid(name, text, /^-?\d{1,19}$/.exec(text)?.[0]) };
    } else if (Object.hasOwn(SETTINGS, name)) {
      const [setting, read] = SETTINGS[name];
      options = { ...options, settings: { ...options.settings, [setting]: valid(name, text, read(text)) } };
    } else if (MET_FLAGS.test(name)) {
      optionFlag(option);
    } else if (!STORAGE_HINTS.test(name)) {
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
    ['varve.policies', rollup.policies],
    ...settings,
  ];
  return options.filter((option): option is [string, string] => option[1] !== undefined);
}

/** Sets the retention or the policies of a rollup, which is locked. */
export function configureRollup(
  context: StatementContext,
  view: RollupView,
  changes: Pick<RollupOptions, 'retention' | 'policies'>,
): void {
  const { retention, policies } = { ...view.rollup, ...changes };
  const changed = { ...view, rollup: { ...view.rollup, retention, policies: policiesFor(retention, policies) } };
  if (retention !== view.rollup.retention) checkRetention(changed, context.transaction.catalog);
  put(context, changed);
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
  const setRetention = (retention?: string): void => configureRollup(context, view, { retention });
  if (subtype === 'AT_ResetRelOptions') {
    const names = unwrapAll(items, 'DefElem').map(nameOfOption);
    const fixed = names.find((name) => name !== 'retention' && !MET_FLAGS.test(name) && !STORAGE_HINTS.test(name));
    if (fixed) throw unsupported(`resetting the materialized view option ${fixed}`);
    return names.includes('retention') ? setRetention() : undefined;
  }
  const { continuous, retention, horizon, policies, settings } = readRollupOptions(items);
  if (continuous === false) throw unsupported('switching off timescaledb.continuous');
  if (horizon ?? policies ?? settings) throw unsupported('changing the varve options of a materialized view');
  if (retention !== undefined) setRetention(retention);
}
