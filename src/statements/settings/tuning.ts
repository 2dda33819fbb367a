/** The settings that switch optimizations off and move their thresholds. */
import { RULES, type Rule } from '../../planner/rules/index.ts';
import {
  DEFAULT_THRESHOLDS,
  DEFAULT_TUNING,
  SHORTCUTS,
  type OptimizationName,
  type Thresholds,
  type Tuning,
} from '../../planner/tuning.ts';
import { flag, invalidValue, restricted, text, type Setting } from './kinds.ts';

const DISABLED = 'varve.disabled_optimizations';
const THRESHOLDS = 'varve.thresholds';
const VERIFY = 'varve.verify_plans';

export const OPTIMIZATION_NAMES = [
  ...RULES.filter((rule: Rule) => !rule.required).map(({ name }) => name),
  ...Object.keys(SHORTCUTS),
] as readonly OptimizationName[];

/** The setting spells `parallelRows` as `parallel_rows`. */
export const THRESHOLD_KEYS: ReadonlyMap<string, string> = new Map(
  Object.keys(DEFAULT_THRESHOLDS).map((key) => [key.replace(/[A-Z]/g, '_$&').toLowerCase(), key]),
);

function itemsOf(list: string): string[] {
  return list
    .split(',')
    .map((item) => item.trim().toLowerCase())
    .filter(Boolean);
}

function disabledIn(list: string): Set<OptimizationName> {
  const namesOf = (item: string): readonly OptimizationName[] => {
    const names = OPTIMIZATION_NAMES.filter((name) => item === 'all' || item === name);
    if (names.length > 0) return names;
    const hint = `Available values: all, ${OPTIMIZATION_NAMES.join(', ')}.`;
    throw invalidValue(DISABLED, list, { detail: `There is no optimization "${item}".`, hint });
  };
  return new Set(itemsOf(list).flatMap(namesOf));
}

function thresholdsIn(list: string): Thresholds {
  const entryOf = (item: string): [string, number] => {
    const [, name, value] = /^(\w+) *= *([1-9]\d{0,11})$/.exec(item) ?? [];
    const key = THRESHOLD_KEYS.get(name);
    if (key) return [key, Number(value)];
    const hint = `Give a name, "=" and a positive integer. The names are ${[...THRESHOLD_KEYS.keys()].join(', ')}.`;
    throw invalidValue(THRESHOLDS, list, { detail: `"${item}" does not set a threshold.`, hint });
  };
  return { ...DEFAULT_THRESHOLDS, ...Object.fromEntries(itemsOf(list).map(entryOf)) };
}

function listSetting(name: string, description: string, validate: (list: string) => unknown): Setting {
  const parse = (list: string): string => {
    validate(list);
    return itemsOf(list).join(', ');
  };
  return { ...text(name, '', description), list: 'words', parse };
}

export const TUNING_SETTINGS: readonly Setting[] = [
  listSetting(DISABLED, 'The optimizations that queries must not use: their names, or all.', disabledIn),
  restricted(listSetting(THRESHOLDS, 'The sizes at which queries change their methods, for tests.', thresholdsIn)),
  flag(VERIFY, 'off', 'Whether the optimizer checks the plan after each of its rules.'),
];

/** `value` gives a setting's value as it is kept. */
export function tuningOf(value: (name: string) => string): Tuning {
  const [disabled, thresholds, verifies] = [value(DISABLED), value(THRESHOLDS), value(VERIFY) === 'on'];
  if (!disabled && !thresholds && !verifies) return DEFAULT_TUNING;
  return { disabled: disabledIn(disabled), thresholds: thresholdsIn(thresholds), verifies };
}
