/** PromQL's label matchers. Those that list their values become SQL, which indexes serve, and the others are tested here. */
import { RE2JS } from 're2js';
import { SqlError } from '../../types/errors.ts';
import { quoteLiteral } from '../../types/identifiers.ts';
import { recentResults } from '../../types/memoized.ts';
import type { MATCHER_TYPES } from './messages.ts';
import { NAME_LABEL } from './series.ts';

const MAX_PATTERN_CHARACTERS = 100_000;
const REMEMBERED_VALUES = 10_000;
/** Grafana writes a variable with several values as such a pattern. */
const ALTERNATIVE = String.raw`(?:[^\\.+*?()|[\]{}^$]|\\[^\w\s])+`;
const LIST_PATTERN = new RegExp(`^${ALTERNATIVE}(?:\\|${ALTERNATIVE})*$`);

export interface Matcher {
  readonly type: (typeof MATCHER_TYPES)[number];
  readonly name: string;
  readonly value: string;
}

/** The label in a row of `prometheus.series`. It is NULL or empty where the series lacks it. */
export function labelSql({ name }: Matcher): string {
  return name === NAME_LABEL ? 'metric' : `(labels ->> ${quoteLiteral(name)})`;
}

function listedValues({ type, value }: Matcher): string[] | undefined {
  if (type === '=') return value === '' ? undefined : [value];
  const list = value.replace(/^\((.*)\)$/s, '$1');
  if (type !== '=~' || !LIST_PATTERN.test(list)) return undefined;
  return list.match(new RegExp(ALTERNATIVE, 'g'))!.map((text) => text.replace(/\\(.)/gs, '$1'));
}

export function checkMatcher({ name, value }: Matcher): void {
  if (value.length > MAX_PATTERN_CHARACTERS)
    throw new SqlError('54000', `a matcher may have ${MAX_PATTERN_CHARACTERS} characters`);
  if (`${name}${value}`.includes('\0')) throw new SqlError('22021', 'a matcher holds a NUL');
}

/** Undefined for a matcher that needs `matcherTest`. */
export function matcherSql(matcher: Matcher): string | undefined {
  const values = listedValues(matcher);
  return values && `${labelSql(matcher)} IN (${values.map(quoteLiteral).join(', ')})`;
}

/** As in Prometheus, a pattern is RE2's and must match the whole value. */
function patternTest(source: string): (value: string) => boolean {
  try {
    const pattern = RE2JS.compile(source, RE2JS.DOTALL);
    const remembered = recentResults<boolean>(REMEMBERED_VALUES);
    return (value) => remembered(value, () => pattern.matches(value));
  } catch (error) {
    throw new SqlError('2201B', (error as Error).message);
  }
}

/** A label that a series lacks has the empty value. */
export function matcherTest({ type, value: wanted }: Matcher): (value: string) => boolean {
  const matches = type.endsWith('~') ? patternTest(wanted) : (value: string) => value === wanted;
  return type.startsWith('!') ? (value) => !matches(value) : matches;
}
