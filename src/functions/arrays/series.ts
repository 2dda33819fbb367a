import { compareDecimals } from '../../types/compare.ts';
import { DECIMAL_ONE, exactSum, signOf } from '../../types/decimal.ts';
import { SqlError } from '../../types/errors.ts';
import type { Decimal } from '../../types/value.ts';
import { defineSet, type SetFunction } from '../definition.ts';

function zeroStep(): SqlError {
  return new SqlError('22023', 'step size cannot equal zero');
}

function* int4Series(start: number, stop: number, step = 1): Iterable<number> {
  if (step === 0) throw zeroStep();
  for (let value = start; step > 0 ? value <= stop : value >= stop; value += step) yield value;
}

function* int8Series(start: bigint, stop: bigint, step = 1n): Iterable<bigint> {
  if (step === 0n) throw zeroStep();
  for (let value = start; step > 0n ? value <= stop : value >= stop; value += step) yield value;
}

function checkFinite(what: string, { special }: Decimal): void {
  if (special) throw new SqlError('22023', `${what} cannot be ${special === 'NaN' ? 'NaN' : 'infinity'}`);
}

function* numericSeries(start: Decimal, stop: Decimal, step = DECIMAL_ONE): Iterable<Decimal> {
  checkFinite('start value', start);
  checkFinite('stop value', stop);
  checkFinite('step size', step);
  const direction = signOf(step);
  if (direction === 0) throw zeroStep();
  // The step past the end may be beyond the range of numeric.
  for (let value = start; compareDecimals(value, stop) !== direction; value = exactSum(value, step)) yield value;
}

const SERIES = [
  ['int4', int4Series],
  ['int8', int8Series],
  ['numeric', numericSeries],
] as const;

export const seriesFunctions: readonly SetFunction[] = SERIES.flatMap(([type, body]) => {
  const common = { name: 'generate_series', returns: type, body };
  return [
    defineSet({
      ...common,
      args: [type, type],
      doc: 'A row for each number from the first to the second, in steps of 1.',
    }),
    defineSet({
      ...common,
      args: [type, type, type],
      doc: 'A row for each number from the first to the second, in steps of the third.',
    }),
  ];
});
