/** A series as it is stored: a metric's name, the other labels as jsonb, and a number that follows from both. */
import { hash } from 'node:crypto';
import { jsonbObject } from '../../types/json/jsonb.ts';
import { shareBatch } from '../../types/shared.ts';
import { T } from '../../types/sql-type.ts';
import { fixedVector, vectorOf, type Batch } from '../../types/vector.ts';

export const NAME_LABEL = '__name__';

export type Label = readonly [name: string, value: string];

export interface Series {
  readonly metric: string;
  readonly labels: string;
}

/** As in Prometheus, a label with an empty value is no label. */
export function seriesOf(labels: readonly Label[]): Series {
  const others = labels.filter(([name, value]) => name !== NAME_LABEL && value !== '');
  return {
    metric: labels.find(([name]) => name === NAME_LABEL)?.[1] ?? '',
    labels: jsonbObject(others.map(([name, value]) => [name, JSON.stringify(value)])),
  };
}

function hashBits(text: string, bits: number): bigint {
  return BigInt(`0x${hash('sha256', text).slice(0, Math.ceil(bits / 4))}`) >> BigInt(-bits & 3);
}

/**
 * The id that the series gets unless another one has it. Its high bits come from the metric alone, so the samples of one
 * metric lie together, where they are read together and compress well.
 */
function preferredId({ metric, labels }: Series): bigint {
  return (hashBits(metric, 19) << 44n) | hashBits(metric + labels, 43);
}

/** Rows of id, metric and labels. */
export function seriesRows(all: readonly Series[]): Batch {
  const columns = [
    fixedVector(BigInt64Array.from(all, preferredId)),
    vectorOf(
      all.map(({ metric }) => metric),
      T.text,
    ),
    vectorOf(
      all.map(({ labels }) => labels),
      T.jsonb,
    ),
  ];
  return shareBatch({ length: all.length, columns });
}
