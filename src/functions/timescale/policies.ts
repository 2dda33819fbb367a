/** Adding and removing TimescaleDB's policies. See catalog/policies.ts for what they do here. */
import type { RollupView, Table } from '../../catalog/objects.ts';
import { jobIdOf, policiesOf, policiesText, type Policy, type PolicyKind } from '../../catalog/policies.ts';
import { isRollup } from '../../catalog/rollups.ts';
import { isIntegerType } from '../../catalog/time-axis.ts';
import { SqlError } from '../../types/errors.ts';
import { DEFAULT_FORMAT } from '../../types/format-context.ts';
import { textFormatter, textParser } from '../../types/forms.ts';
import { T } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { isInOtherDatabase } from '../../catalog/names.ts';
import type { FunctionDefinition } from '../definition.ts';
import { defineValue, failUnless, ownRelation, refuseGiven, type Call, type Parameter } from './define.ts';

/** An interval as its text, or a count of an integer time. Null if the argument is. */
export function periodIn({ given, types, context }: Call, parameter: string): string | number | null {
  const [value, type] = [given[parameter] ?? null, types[parameter]];
  if (value === null) return null;
  if (isIntegerType(type)) return Number.isSafeInteger(Number(value)) ? Number(value) : `${value as bigint}`;
  if (!['interval', 'text', 'unknown'].includes(type.name))
    throw new SqlError('22023', `invalid value for parameter ${parameter}`, { hint: 'Give an interval.' });
  const interval = type.name === 'interval' ? value : textParser(T.interval, context)(value as string);
  return textFormatter(T.interval, DEFAULT_FORMAT)(interval);
}

function requiredPeriod(call: Call, parameter: string): string | number {
  const period = periodIn(call, parameter);
  if (period === null)
    throw new SqlError('22023', `invalid value for parameter ${parameter}`, { hint: 'Give an interval.' });
  return period;
}

/** Sets or removes one policy, and with it any other options. */
export function setPolicy(
  { hypertables }: Call,
  { oid }: Table | RollupView,
  kind: PolicyKind,
  policy: Policy | undefined,
  options: Readonly<Record<string, string | undefined>> = {},
): Promise<void> {
  const isPlain = kind === 'retention' && policy?.schedule === undefined && !policy?.paused;
  return hypertables.configure(oid, (current) => {
    const { retention, ...others } = policiesOf(current);
    const kept = retention && Object.keys(retention).length > 0 ? { retention, ...others } : others;
    return { ...options, policies: policiesText({ ...kept, [kind]: isPlain ? undefined : policy }) };
  });
}

const NOUNS = { retention: 'retention', compression: 'columnstore', refresh: 'continuous aggregate' };

/** Gives the job's id, or -1 if the policy was there already. Only a second retention is an error. */
async function add(
  call: Call,
  relation: Table | RollupView,
  kind: PolicyKind,
  config: Policy['config'],
  options?: Readonly<Record<string, string>>,
): Promise<number> {
  const skips = call.given.if_not_exists;
  if (policiesOf(relation)[kind] && (skips || kind === 'retention')) {
    failUnless(call, skips, '42710', `${NOUNS[kind]} policy already exists for hypertable "${relation.name}"`);
    return -1;
  }
  const schedule = (periodIn(call, 'schedule_interval') ?? undefined) as string | undefined;
  await setPolicy(call, relation, kind, { schedule, config }, options);
  return jobIdOf(relation.oid, kind);
}

async function remove(call: Call, relation: Table | RollupView, kind: PolicyKind, ifExists: Value): Promise<boolean> {
  const exists = policiesOf(relation)[kind] !== undefined;
  if (exists) await setPolicy(call, relation, kind, undefined, kind === 'retention' ? { retention: undefined } : {});
  else failUnless(call, ifExists, '42704', `${NOUNS[kind]} policy not found for hypertable "${relation.name}"`);
  return exists;
}

function ownRollup(call: Call): RollupView {
  const { catalog, database } = call.session;
  const oid = call.given.continuous_aggregate as number | null;
  const view = oid === null || isInOtherDatabase(catalog, database, oid) ? undefined : catalog.get(oid);
  if (!isRollup(view)) throw new SqlError('22023', `relation "${view?.name ?? oid}" is not a continuous aggregate`);
  return ownRelation(call, oid) as RollupView;
}

const IF_EXISTS: Parameter = ['if_exists', 'bool', 'false'];
const IF_NOT_EXISTS: Parameter = ['if_not_exists', 'bool', 'false'];
const START: readonly Parameter[] = [
  ['initial_start', 'timestamptz', null],
  ['timezone', 'text', null],
];
const SCHEDULE: readonly Parameter[] = [IF_NOT_EXISTS, ['schedule_interval', 'interval', null], ...START];
const ROLLUP: Parameter = ['continuous_aggregate', 'regclass'];

const retention = [
  defineValue(
    {
      name: 'add_retention_policy',
      parameters: [
        ['relation', 'regclass'],
        ['drop_after', 'any', null],
        ...SCHEDULE,
        ['drop_created_before', 'interval', null],
      ],
      returns: 'int4',
      doc: "Sets a table's or a rollup's retention, which is applied every few seconds whatever the schedule.",
    },
    (call) => {
      const relation = ownRelation(call, call.given.relation);
      refuseGiven(call, 'drop_created_before');
      // A retention begins at once, so it must not be one that was to wait.
      if ((call.given.initial_start as bigint) > call.context.now) refuseGiven(call, 'initial_start');
      const isInteger = isIntegerType(call.hypertables.axisOf(relation).type);
      const { drop_after: given } = call.given;
      const period = isInteger && typeof given === 'string' ? given : requiredPeriod(call, 'drop_after');
      if (!isInteger && isIntegerType(call.types.drop_after))
        throw new SqlError('22023', 'invalid value for parameter drop_after', {
          hint: "Give an interval, with its unit: '90 days'.",
        });
      return add(call, relation, 'retention', undefined, { retention: `${period}` });
    },
  ),
  defineValue(
    {
      name: 'remove_retention_policy',
      parameters: [['relation', 'regclass'], IF_EXISTS],
      returns: 'void',
      doc: 'Lets a table or a rollup keep its rows for ever.',
    },
    async (call) =>
      void (await remove(call, ownRelation(call, call.given.relation), 'retention', call.given.if_exists)),
  ),
];

/** The newer names are procedures, and return nothing. */
function compression(word: string, after: string, createdBefore: string): FunctionDefinition[] {
  const isProcedure = word === 'columnstore';
  return [
    defineValue(
      {
        name: `add_${word}_policy`,
        parameters: [['hypertable', 'regclass'], [after, 'any', null], ...SCHEDULE, [createdBefore, 'interval', null]],
        returns: isProcedure ? 'void' : 'int4',
        doc: 'Records the policy. Rows are compressed as soon as they leave the log zone, with or without it.',
      },
      async (call) => {
        const config: Policy['config'] =
          call.given[createdBefore] === null
            ? { compress_after: requiredPeriod(call, after) }
            : { compress_created_before: periodIn(call, createdBefore) };
        const id = await add(call, ownRelation(call, call.given.hypertable), 'compression', config);
        return isProcedure ? undefined : id;
      },
    ),
    defineValue(
      {
        name: `remove_${word}_policy`,
        parameters: [['hypertable', 'regclass'], IF_EXISTS],
        returns: isProcedure ? 'void' : 'bool',
        doc: 'Removes the record of the policy.',
      },
      async (call) => {
        const existed = await remove(
          call,
          ownRelation(call, call.given.hypertable),
          'compression',
          call.given.if_exists,
        );
        return isProcedure ? undefined : existed;
      },
    ),
  ];
}

const refresh = [
  defineValue(
    {
      name: 'add_continuous_aggregate_policy',
      parameters: [
        ROLLUP,
        ['start_offset', 'any'],
        ['end_offset', 'any'],
        ['schedule_interval', 'interval'],
        IF_NOT_EXISTS,
        ...START,
        ['include_tiered_data', 'bool', null],
        ['buckets_per_batch', 'int4', null],
        ['max_batches_per_execution', 'int4', null],
        ['refresh_newest_first', 'bool', null],
      ],
      returns: 'int4',
      doc: 'Records the policy. A rollup is always up to date, with or without it.',
    },
    (call) => {
      const config = { start_offset: periodIn(call, 'start_offset'), end_offset: periodIn(call, 'end_offset') };
      return add(call, ownRollup(call), 'refresh', config);
    },
  ),
  defineValue(
    {
      name: 'remove_continuous_aggregate_policy',
      parameters: [ROLLUP, IF_NOT_EXISTS, ['if_exists', 'bool', null]],
      returns: 'void',
      doc: 'Removes the record of the policy.',
    },
    async (call) =>
      void (await remove(call, ownRollup(call), 'refresh', call.given.if_exists ?? call.given.if_not_exists)),
  ),
  defineValue(
    {
      name: 'refresh_continuous_aggregate',
      parameters: [
        ROLLUP,
        ['window_start', 'any'],
        ['window_end', 'any'],
        ['force', 'bool', 'false'],
        ['options', 'jsonb', null],
      ],
      returns: 'void',
      doc: "Stores a rollup's results for all of its table's segments now, those in the window among them.",
    },
    (call) => call.hypertables.refresh(ownRollup(call)),
  ),
];

export const policyFunctions: readonly FunctionDefinition[] = [
  ...retention,
  ...compression('compression', 'compress_after', 'compress_created_before'),
  ...compression('columnstore', 'after', 'created_before'),
  ...refresh,
];
