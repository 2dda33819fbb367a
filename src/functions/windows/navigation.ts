/** Window functions that read a value from another row. */
import { SqlError } from '../../types/errors.ts';
import type { Value } from '../../types/value.ts';
import { defineWindow, type TypeSpec, type WindowFunction, type WindowPartition } from '../definition.ts';

const SHIFT_SIGNATURES: readonly (readonly TypeSpec[])[] = [
  ['anyelement'],
  ['anyelement', 'int4'],
  ['anycompatible', 'int4', 'anycompatible'],
];

function shifts(name: string, direction: number, word: string): WindowFunction[] {
  return SHIFT_SIGNATURES.map((args) =>
    defineWindow({
      name,
      args,
      returns: args[0],
      strict: false,
      shifts: direction,
      over: (partition) => (row) => {
        const distance = args.length > 1 ? (partition.arg(1, row) as number | null) : 1;
        if (distance === null) return null;
        const target = row + direction * distance;
        if (target >= 0 && target < partition.size) return partition.arg(0, target);
        return args.length > 2 ? partition.arg(2, row) : null;
      },
      doc: `The value one row, or so many rows, ${word} in the partition; past its end, NULL or the third argument.`,
    }),
  );
}

function inFrame(partition: WindowPartition, row: number, position: number): Value {
  const target = partition.frameRow(row, position);
  return target < 0 ? null : partition.arg(0, target);
}

const ofFrame = { args: ['anyelement'], returns: 'anyelement', strict: false } as const;

export const navigationFunctions: readonly WindowFunction[] = [
  ...shifts('lag', -1, 'earlier'),
  ...shifts('lead', 1, 'later'),
  defineWindow({
    ...ofFrame,
    name: 'first_value',
    over: (partition) => (row) => inFrame(partition, row, 0),
    doc: 'The value in the first row of the frame.',
  }),
  defineWindow({
    ...ofFrame,
    name: 'last_value',
    over: (partition) => (row) => inFrame(partition, row, -1),
    doc: 'The value in the last row of the frame.',
  }),
  defineWindow({
    ...ofFrame,
    name: 'nth_value',
    args: ['anyelement', 'int4'],
    over: (partition) => (row) => {
      const nth = partition.arg(1, row) as number | null;
      if (nth === null) return null;
      if (nth <= 0) throw new SqlError('22016', 'argument of nth_value must be greater than zero');
      return inFrame(partition, row, nth - 1);
    },
    doc: 'The value in the given row of the frame, counted from 1.',
  }),
];
