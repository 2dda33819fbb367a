/** Functions that compare elements. */
import { comparatorOf, equalityKeyOf } from '../../types/compare.ts';
import { SqlError } from '../../types/errors.ts';
import { sqlArray, type SqlArray, type Value } from '../../types/value.ts';
import { defineScalar, type Body, type CallSite, type ScalarFunction } from '../definition.ts';

type Same = (a: Value, b: Value) => boolean;

/** Here NULL matches NULL. A NULL array gives NULL. */
function searching(body: (same: Same, array: SqlArray, ...args: never[]) => Value): {
  strict: false;
  bind: (site: CallSite) => Body;
} {
  return {
    strict: false,
    bind({ argTypes }) {
      const compare = comparatorOf(argTypes[0].element!);
      const same: Same = (a, b) => (a === null || b === null ? a === b : compare(a, b) === 0);
      return (array: SqlArray | null, ...args: never[]) => array && body(same, array, ...args);
    },
  };
}

function checkFlat({ lengths }: SqlArray, action: string): void {
  if (lengths.length > 1) throw new SqlError('0A000', `${action} multidimensional arrays is not supported`);
}

function position(same: Same, array: SqlArray, wanted: Value, start: number | null = -Infinity): number | null {
  checkFlat(array, 'searching for elements in');
  if (array.items.length === 0) return null;
  if (start === null) throw new SqlError('22004', 'initial position must not be null');
  const [lower] = array.lowerBounds;
  const index = array.items.findIndex((item, at) => lower + at >= start && same(item, wanted));
  return index < 0 ? null : lower + index;
}

function positions(same: Same, array: SqlArray, wanted: Value): SqlArray {
  checkFlat(array, 'searching for elements in');
  return sqlArray(array.items.flatMap((item, at) => (same(item, wanted) ? array.lowerBounds[0] + at : [])));
}

function remove(same: Same, array: SqlArray, unwanted: Value): SqlArray {
  checkFlat(array, 'removing elements from');
  return sqlArray(
    array.items.filter((item) => !same(item, unwanted)),
    array.lowerBounds[0],
  );
}

function replace(same: Same, array: SqlArray, unwanted: Value, replacement: Value): SqlArray {
  return { ...array, items: array.items.map((item) => (same(item, unwanted) ? replacement : item)) };
}

/** Here NULL matches nothing. */
function setOperator(name: string, doc: string, quantifier: 'some' | 'every', holder: 0 | 1): ScalarFunction {
  return defineScalar({
    name,
    args: ['anyarray', 'anyarray'],
    returns: 'bool',
    doc,
    bind({ argTypes }) {
      const keyOf = equalityKeyOf(argTypes[0].element!);
      return (...arrays: SqlArray[]) => {
        const held = new Set(arrays[holder].items.filter((item) => item !== null).map(keyOf));
        return arrays[1 - holder].items[quantifier]((item) => item !== null && held.has(keyOf(item)));
      };
    },
  });
}

const args = ['anycompatiblearray', 'anycompatible'] as const;

export const searchingFunctions: readonly ScalarFunction[] = [
  setOperator('@>', 'Whether each element of the second array is in the first.', 'every', 0),
  setOperator('<@', 'Whether each element of the first array is in the second.', 'every', 1),
  setOperator('&&', 'Whether the arrays have an element in common.', 'some', 0),
  defineScalar({
    name: 'array_position',
    args,
    returns: 'int4',
    doc: 'The subscript of the first element equal to the value.',
    ...searching(position),
  }),
  defineScalar({
    name: 'array_position',
    args: [...args, 'int4'],
    returns: 'int4',
    doc: 'The subscript of the first element equal to the value, from a subscript on.',
    ...searching(position),
  }),
  defineScalar({
    name: 'array_positions',
    args,
    returns: 'int4[]',
    doc: 'The subscripts of the elements equal to the value.',
    ...searching(positions),
  }),
  defineScalar({
    name: 'array_remove',
    args,
    returns: 'anycompatiblearray',
    doc: 'Drops the elements equal to the value.',
    ...searching(remove),
  }),
  defineScalar({
    name: 'array_replace',
    args: [...args, 'anycompatible'],
    returns: 'anycompatiblearray',
    doc: 'Changes the elements equal to the first value into the second.',
    ...searching(replace),
  }),
];
