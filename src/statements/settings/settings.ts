/** One connection's settings. A change makes a new `SettingValues`, so undoing it is going back to the old one. */
import type { Tuning } from '../../planner/tuning.ts';
import { SqlError } from '../../types/errors.ts';
import type { FormatSettings } from '../../types/format-context.ts';
import type { Limits } from '../../runtime/role-limits.ts';
import { splitNames } from '../../types/identifiers.ts';
import { SETTINGS } from './definitions.ts';
import { text, type Setting, type SettingRow, type SettingScope } from './kinds.ts';
import { currentRoleOf, IDENTITY_SETTINGS, TRANSACTION_MODES } from './session-state.ts';
import { tuningOf } from './tuning.ts';

const CUSTOM_NAME = /^[a-z_\x80-\uffff][\w$\x80-\uffff]*(\.[a-z_\x80-\uffff][\w$\x80-\uffff]*)+$/i;
const REPORTED = [...SETTINGS.values()].filter((setting) => setting.reported);
const SPARED_BY_RESET_ALL = [...IDENTITY_SETTINGS, ...TRANSACTION_MODES].map(({ name }) => name);

/** Each change copies them all. */
const MAX_CUSTOM_SETTINGS = 500;

/** Immutable. What every statement reads is worked out once. */
export class SettingValues {
  readonly format: Omit<FormatSettings, 'now'>;
  readonly searchPath: readonly string[];
  readonly sessionRole: number;
  readonly currentRole: number;
  readonly statementTimeout: number;
  readonly lockTimeout: number;
  readonly tuning: Tuning;
  /** This is undefined when there are none. */
  readonly limits: Limits | undefined;

  constructor(readonly changed: ReadonlyMap<string, string>) {
    const [dateStyle, dateOrder] = this.value('datestyle').split(', ');
    this.format = {
      timeZone: this.value('timezone'),
      dateStyle,
      dateOrder,
      intervalStyle: this.value('intervalstyle'),
      extraFloatDigits: Number(this.value('extra_float_digits')),
      byteaOutput: this.value('bytea_output'),
    } as FormatSettings;
    this.searchPath = splitNames(this.value('search_path'))!;
    this.sessionRole = Number(this.value('session_authorization'));
    this.currentRole = currentRoleOf(this);
    this.statementTimeout = Number(this.value('statement_timeout'));
    this.lockTimeout = Number(this.value('lock_timeout'));
    this.tuning = tuningOf((name) => this.value(name));
    const limits = {
      concurrentStatements: Number(this.value('varve.max_concurrent_statements')),
      statementsPerSecond: Number(this.value('varve.statements_per_second')),
      rowsPerSecond: Number(this.value('varve.rows_written_per_second')),
    };
    this.limits = Object.values(limits).some(Boolean) ? limits : undefined;
  }

  /** `key` is in lower case. */
  value(key: string): string {
    return this.changed.get(key) ?? SETTINGS.get(key)?.initial ?? '';
  }

  with(key: string, value: string): SettingValues {
    return value === this.value(key) ? this : new SettingValues(new Map(this.changed).set(key, value));
  }
}

const MODE_NAMES = new Set(TRANSACTION_MODES.map(({ name }) => name));

export interface SettingsState {
  readonly current: SettingValues;
  /** What a commit leaves: `current` without SET LOCAL. */
  readonly lasting: SettingValues;
  /** The transaction's own modes, and the values that it began with, which supply the rest. */
  readonly modes: Readonly<Record<string, string>>;
  readonly atBegin: SettingValues;
}

export class Settings {
  state: SettingsState;
  private resetValues: SettingValues;
  /** Dotted names exist from their first mention on, whatever is rolled back. */
  private readonly custom = new Map<string, Setting>();
  private readonly scope: SettingScope;

  constructor(
    private readonly serverValues: ReadonlyMap<string, string>,
    connection: Omit<SettingScope, 'value'>,
  ) {
    this.resetValues = new SettingValues(new Map(serverValues).set('session_authorization', `${connection.role}`));
    this.state = settled(this.resetValues);
    this.scope = {
      database: connection.database,
      role: connection.role,
      get catalog() {
        return connection.catalog;
      },
      get transactionUse() {
        return connection.transactionUse;
      },
      value: (key) => this.value(key),
    };
  }

  get current(): SettingValues {
    return this.state.current;
  }

  /** A value as it is kept. `key` is in lower case. */
  value(key: string): string {
    const { current, modes, atBegin } = this.state;
    return MODE_NAMES.has(key) ? (modes[key] ?? atBegin.value(`default_${key}`)) : current.value(key);
  }

  endTransaction(committed: boolean): void {
    this.state = settled(committed ? this.state.lasting : this.state.atBegin);
  }

  /** Makes what has been set so far the values that RESET returns to. */
  keepAsDefaults(): void {
    this.endTransaction(true);
    this.resetValues = this.current;
  }

  find(name: string): Setting | undefined {
    const key = name.toLowerCase();
    return SETTINGS.get(key) ?? this.custom.get(key);
  }

  show(setting: Setting): string {
    const value = this.value(setting.name.toLowerCase());
    return setting.show?.(value, this.scope) ?? value;
  }

  /** Null resets. `trusted` is for values that were checked against their author's privileges when stored. */
  set(name: string, given: string | null, local: boolean, trusted = false): string {
    const setting = this.changeable(name, trusted);
    const key = setting.name.toLowerCase();
    if (MODE_NAMES.has(key)) {
      const value = setting.parse(given ?? setting.initial, this.scope);
      this.state = { ...this.state, modes: { ...this.state.modes, [key]: value } };
    } else {
      this.assign(key, given === null ? this.resetValues.value(key) : setting.parse(given, this.scope), local);
      if (key === 'session_authorization') this.assign('role', 'none', local);
    }
    return this.show(setting);
  }

  private assign(key: string, value: string, local: boolean): void {
    const { current, lasting } = this.state;
    const next = current.with(key, value);
    const nextLasting = local ? lasting : lasting === current ? next : lasting.with(key, value);
    this.state = { ...this.state, current: next, lasting: nextLasting };
  }

  resetAll(): void {
    const reset = (from: SettingValues): SettingValues =>
      SPARED_BY_RESET_ALL.reduce((values, key) => values.with(key, from.value(key)), this.resetValues);
    this.state = { ...this.state, current: reset(this.current), lasting: reset(this.state.lasting) };
  }

  check(name: string, given: string): { name: string; value: string } {
    const setting = this.changeable(name, false);
    const value = setting.parse(given, this.scope);
    return { name: setting.name, value: setting.show?.(value, this.scope) ?? value };
  }

  private changeable(name: string, trusted: boolean): Setting {
    const setting = this.find(name) ?? this.declare(name);
    if (setting.context === 'internal') throw new SqlError('55P02', `parameter "${setting.name}" cannot be changed`);
    const { catalog } = this.scope;
    if (setting.context === 'superuser' && !trusted && !catalog.getAs('role', this.current.currentRole)?.superuser) {
      throw new SqlError('42501', `permission denied to set parameter "${setting.name}"`);
    }
    return setting;
  }

  private declare(name: string): Setting {
    if (!name.includes('.') || /^varve\./i.test(name)) throw unknownSetting(name);
    if (!CUSTOM_NAME.test(name)) {
      const detail = 'Custom parameter names must be two or more simple identifiers separated by dots.';
      throw new SqlError('42602', `invalid configuration parameter name "${name}"`, { detail });
    }
    if (this.custom.size >= MAX_CUSTOM_SETTINGS)
      throw new SqlError('54000', `a connection may have at most ${MAX_CUSTOM_SETTINGS} settings of its own naming`);
    const setting = text(name, '', '');
    this.custom.set(name.toLowerCase(), setting);
    return setting;
  }

  /** The settings that clients keep track of, as SHOW prints them. */
  reportedValues(): [string, string][] {
    return REPORTED.map((setting) => [setting.name, this.show(setting)]);
  }

  rows(): SettingRow[] {
    return [...SETTINGS]
      .filter(([, setting]) => !IDENTITY_SETTINGS.includes(setting))
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([key, setting]) => {
        const { name, description, type, unit, min, max, choices, context = 'user' } = setting;
        const [value, resetValue] = [this.value(key), this.resetValues.value(key)];
        const bootValue = this.serverValues.get(key) ?? setting.initial;
        const source = value !== resetValue ? 'session' : value !== bootValue ? 'client' : 'default';
        const described = { name, description, type, unit, min, max, choices, context };
        return { ...described, setting: value, shown: this.show(setting), source, bootValue, resetValue };
      });
  }
}

export function unknownSetting(name: string): SqlError {
  return new SqlError('42704', `unrecognized configuration parameter "${name}"`);
}

function settled(values: SettingValues): SettingsState {
  return { current: values, lasting: values, modes: {}, atBegin: values };
}
