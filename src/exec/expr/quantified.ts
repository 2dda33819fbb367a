/** `value operator ANY | ALL (array)`, and so IN lists. */
import type { FunctionContext } from '../../functions/context.ts';
import { bodyOf, type ScalarFunction } from '../../functions/definition.ts';
import { functionByKey } from '../../functions/registry.ts';
import type { Quantified } from '../../planner/expr.ts';
import { holds } from '../../planner/operators.ts';
import { comparatorOf } from '../../types/compare.ts';
import { T, type SqlType } from '../../types/sql-type.ts';
import type { SqlArray, Value } from '../../types/value.ts';
import { fixedVector, vectorOf, type Vector } from '../../types/vector.ts';
import { DirectKeys } from '../hash/direct-keys.ts';
import { KeyTable } from '../hash/key-table.ts';
import { overEntries } from './dictionary.ts';
import type { Evaluator } from './evaluator.ts';
import { lift } from './lift.ts';

export function compileQuantified(
  expr: Quantified,
  left: Evaluator,
  array: Evaluator,
  context: FunctionContext,
): Evaluator {
  const { all, operator } = expr;
  const argTypes = expr.args.map((arg) => arg.type);
  const items = (array.constant?.value as SqlArray | null | undefined)?.items;
  if (items?.length && operator === (all ? '<>' : '=')) {
    const test = membership(items, argTypes[0], all);
    return (batch, rows) => overEntries(left(batch, rows), test);
  }
  const test = itemTest(expr, context);
  const body = (value: Value, list: Value): Value => {
    if (list === null) return null;
    let unknown = false;
    for (const item of (list as SqlArray).items) {
      const outcome = value === null || item === null ? null : test(value, item);
      if (outcome === !all) return outcome;
      unknown ||= outcome === null;
    }
    return unknown ? null : all;
  };
  return lift({ key: 'quantified', body, argTypes, type: T.bool, strict: false, volatile: false }, [left, array]);
}

function itemTest(
  { operator, args: [left, array] }: Quantified,
  context: FunctionContext,
): (value: Value, item: Value) => Value {
  if (typeof operator !== 'string') {
    const site = { argTypes: [left.type, array.type.element!], returnType: T.bool, context };
    return bodyOf(functionByKey<ScalarFunction>(operator.fn), site);
  }
  const compare = comparatorOf(left.type);
  return (value, item) => holds(operator, compare(value, item));
}

function membership(items: readonly Value[], type: SqlType, negated: boolean): (vector: Vector) => Vector {
  const listed = vectorOf(items, type);
  const members = DirectKeys.covering(listed, type) ?? new KeyTable([type]);
  members.insert([listed], items.length);
  const listsNull = items.includes(null);
  return (vector) => {
    const ids = members.find([vector], vector.length);
    const out = new Uint8Array(ids.length);
    const flip = Number(!negated);
    for (let row = 0; row < out.length; row++) out[row] = (ids[row] >>> 31) ^ flip;
    return fixedVector(
      out,
      listsNull ? out.map((_, row) => Number(ids[row] < 0) | (vector.nulls?.[row] ?? 0)) : vector.nulls,
    );
  };
}
