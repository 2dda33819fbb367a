/** The present time, waiting, and moving between time zones. */
import { setTimeout } from 'node:timers/promises';
import { fieldsOf, isFiniteDate, isFiniteTimestamp, pad, secondsOf } from '../../types/datetime/calendar.ts';
import { timestampToTimestamptz, timestamptzToTimestamp } from '../../types/datetime/conversions.ts';
import { formatInterval } from '../../types/datetime/forms.ts';
import { addToTimestamptz } from '../../types/datetime/interval.ts';
import { writeDayAndClock } from '../../types/datetime/write-datetime.ts';
import { fixedZone } from '../../types/datetime/zone-rules.ts';
import { offsetOfInstant, sessionZone, zoneNamed, type Zone } from '../../types/datetime/zone.ts';
import { SqlError } from '../../types/errors.ts';
import type { Interval } from '../../types/value.ts';
import type { FunctionContext } from '../context.ts';
import { defineScalar, type ScalarFunction, type TypeSpec } from '../definition.ts';
import { withAliases } from '../overloads.ts';
import { rememberLast } from '../remember.ts';

/** Never before the transaction began, though the wall clock counts only milliseconds. */
function clockTime({ now }: FunctionContext): bigint {
  const wall = BigInt(Date.now()) * 1000n;
  return wall > now ? wall : now;
}

function clockText(context: FunctionContext): string {
  const instant = clockTime(context);
  const zone = sessionZone(context);
  const fields = fieldsOf(instant, offsetOfInstant(zone, instant));
  const text = writeDayAndClock({ ...fields, micro: 0 }, { dateStyle: 'Postgres', dateOrder: 'MDY' });
  return `${text.replace(/(?= \d+$)/, `.${pad(fields.micro, 6)}`)} ${zone.abbreviationAt(secondsOf(instant))}`;
}

/** Node's timers overflow above this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

function sleeper(
  name: string,
  type: TypeSpec,
  doc: string,
  millisOf: (value: never, context: FunctionContext) => number,
): ScalarFunction {
  return defineScalar({
    name,
    args: [type],
    returns: 'void',
    volatility: 'volatile',
    needsSession: true,
    effects: true,
    doc,
    bind:
      ({ context }) =>
      async (value: never) => {
        const { signal } = context.session!;
        const end = performance.now() + millisOf(value, context);
        while (performance.now() < end)
          await setTimeout(Math.min(end - performance.now(), LONGEST_TIMER_MS), undefined, { signal });
        return '';
      },
  });
}

function millisUntil(instant: bigint, context: FunctionContext): number {
  return Number(instant - clockTime(context)) / 1000;
}

function zoneOfInterval(interval: Interval, context: FunctionContext): Zone {
  if (interval.months === 0 && interval.days === 0) return fixedZone(Number(interval.micros / 1_000_000n), '');
  throw new SqlError(
    '22023',
    `interval time zone "${formatInterval(interval, context)}" must not include months or days`,
  );
}

function atTimeZone(zoneType: 'text' | 'interval', from: 'timestamp' | 'timestamptz'): ScalarFunction {
  const convert = from === 'timestamp' ? timestampToTimestamptz : timestamptzToTimestamp;
  return defineScalar({
    name: 'timezone',
    args: [zoneType, from],
    returns: from === 'timestamp' ? 'timestamptz' : 'timestamp',
    doc: `AT TIME ZONE: ${from === 'timestamp' ? 'the instant of a clock reading' : 'the clock reading at an instant'}.`,
    bind: ({ context }) => {
      const zoneOf = rememberLast((zone: string | Interval) =>
        typeof zone === 'string' ? zoneNamed(zone) : zoneOfInterval(zone, context),
      );
      return (zone: string | Interval, value: bigint) =>
        isFiniteTimestamp(value) ? convert(value, zoneOf(zone)) : value;
    },
  });
}

const INSTANT = { args: [], returns: 'timestamptz', volatility: 'stable' } as const;
const IS_FINITE = { name: 'isfinite', returns: 'bool', doc: 'False for infinity and -infinity.' } as const;

export const clockFunctions: readonly ScalarFunction[] = [
  ...withAliases(
    ['transaction_timestamp'],
    defineScalar({
      ...INSTANT,
      name: 'now',
      doc: 'When the transaction began.',
      bind:
        ({ context }) =>
        () =>
          context.now,
    }),
  ),
  defineScalar({
    ...INSTANT,
    name: 'statement_timestamp',
    needsSession: true,
    doc: 'When the statement began.',
    bind:
      ({ context }) =>
      () =>
        context.session!.statementStart,
  }),
  defineScalar({
    ...INSTANT,
    name: 'clock_timestamp',
    volatility: 'volatile',
    doc: 'The time now.',
    bind:
      ({ context }) =>
      () =>
        clockTime(context),
  }),
  defineScalar({
    name: 'timeofday',
    args: [],
    returns: 'text',
    volatility: 'volatile',
    doc: 'The time now, as text.',
    bind:
      ({ context }) =>
      () =>
        clockText(context),
  }),
  sleeper('pg_sleep', 'float8', 'Waits for so many seconds.', (seconds: number) => seconds * 1000),
  sleeper('pg_sleep_until', 'timestamptz', 'Waits until an instant.', millisUntil),
  sleeper('pg_sleep_for', 'interval', 'Waits for an interval.', (interval: Interval, context) =>
    millisUntil(addToTimestamptz(clockTime(context), interval, sessionZone(context)), context),
  ),
  ...(['text', 'interval'] as const).flatMap((zone) => [
    atTimeZone(zone, 'timestamp'),
    atTimeZone(zone, 'timestamptz'),
  ]),
  defineScalar({ ...IS_FINITE, args: ['date'], body: isFiniteDate }),
  defineScalar({ ...IS_FINITE, args: ['timestamp'], body: isFiniteTimestamp }),
  defineScalar({ ...IS_FINITE, args: ['timestamptz'], body: isFiniteTimestamp }),
  defineScalar({ ...IS_FINITE, args: ['interval'], body: () => true }),
];
