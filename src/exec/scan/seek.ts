/** Finds a few named series by binary search, since a segment's blocks and runs are in the order of their keys. */
import type { Expr } from '../../planner/expr.ts';
import type { Scan } from '../../planner/plan.ts';
import type { Block, Part, SeriesRuns, VisibleBlock } from '../../storage/block.ts';
import { passBloom } from '../../storage/index/bloom.ts';
import { hashesOf } from '../../storage/index/hashed-keys.ts';
import { encodeKeys, everyRow } from '../../storage/index/keys.ts';
import { comparatorOf, ordersAsBytes, type Comparator } from '../../types/compare.ts';
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import type { Value } from '../../types/value.ts';
import { readerOf, vectorOf } from '../../types/vector.ts';
import type { Scope } from '../expr/evaluator.ts';
import { membership } from './membership.ts';
import { firstNotBelow } from './verdict.ts';

/** More are found sooner by testing every run. */
const MOST_SERIES = 32;

/** A condition that names the values of the series key's first column. */
export interface SoughtSeries {
  readonly expr: Expr;
  readonly source: number;
  readonly type: SqlType;
  readonly compare: Comparator;
  /** The values are in ascending order. */
  readonly values: readonly Value[];
  /** `mayHaveSeries` keeps the hashes of the values here. */
  hashes?: Int32Array;
}

export function soughtSeries(expr: Expr, scan: Scan, scope: Scope): SoughtSeries | undefined {
  const members = scan.hints?.seriesEnd ? undefined : membership(expr, scan, scope);
  if (!members || members.source !== scan.table.layout.seriesKey[0]) return undefined;
  const { source, values } = members;
  if (values.length === 0 || values.length > MOST_SERIES) return undefined;
  const { type } = scan.columns[scan.sources.indexOf(source)];
  if (!ordersAsBytes(type) && !['i32', 'i64'].includes(layoutOf(type))) return undefined;
  const compare = comparatorOf(type);
  return { expr, source, type, compare, values: values.length > 1 ? values.toSorted(compare) : values };
}

/** The least and greatest key of each block. Absent when the blocks do not follow one another. */
interface KeyBounds {
  readonly source: number;
  readonly least?: readonly Value[];
  readonly greatest?: readonly Value[];
}

function keyBoundsOf({ blocks }: Part, { source, compare }: SoughtSeries): KeyBounds {
  const [least, greatest]: Value[][] = [[], []];
  for (const { block } of blocks) {
    const { min = null, max = null } = block.synopsis(source) ?? {};
    if (min === null || (greatest.length > 0 && compare(greatest.at(-1)!, min) > 0)) return { source };
    least.push(min);
    greatest.push(max);
  }
  return { source, least, greatest };
}

// A segment's blocks never change.
const keyBounds = new WeakMap<Block, KeyBounds>();

/** The blocks whose keys span one of the values, or undefined when the part cannot be searched. */
export function seekBlocks(part: Part, sought: SoughtSeries): VisibleBlock[] | undefined {
  const { zone, blocks } = part;
  if (zone === 'log' || blocks.length === 0) return undefined;
  let bounds = keyBounds.get(blocks[0].block);
  if (bounds?.source !== sought.source) keyBounds.set(blocks[0].block, (bounds = keyBoundsOf(part, sought)));
  const { least, greatest } = bounds;
  if (!least || !greatest) return undefined;
  const { values, compare } = sought;
  const found: VisibleBlock[] = [];
  let next = 0;
  for (let at = 0; at < values.length; at++) {
    next = Math.max(next, firstNotBelow(greatest, values[at], compare));
    while (next < blocks.length && compare(least[next], values[at]) <= 0) found.push(blocks[next++]);
  }
  return found;
}

/** For a block whose runs are not in memory. It is false only if the block has none of the series. */
export function mayHaveSeries({ seriesFilter }: Block, sought: SoughtSeries): boolean {
  if (!seriesFilter) return true;
  const { values, type } = sought;
  sought.hashes ??= hashesOf(encodeKeys([vectorOf(values, type)], [type]));
  return passBloom(seriesFilter, sought.hashes, everyRow(values.length)).length > 0;
}

/** The runs that have one of the values, rising. Those with a NULL key come last. */
export function seekRuns({ keys, starts }: SeriesRuns, { values, type, compare }: SoughtSeries): number[] {
  const keyOf = readerOf(keys[0], type);
  const count = keys[0].nulls?.includes(1) ? keys[0].nulls.indexOf(1) : starts.length - 1;
  const found: number[] = [];
  if (count === 0) return found;
  const last = keyOf(count - 1);
  let next = 0;
  for (let at = firstNotBelow(values, keyOf(0), compare); at < values.length && compare(values[at], last) <= 0; at++) {
    for (let end = count; next < end;) {
      const middle = (next + end) >>> 1;
      if (compare(keyOf(middle), values[at]) < 0) next = middle + 1;
      else end = middle;
    }
    while (next < count && compare(keyOf(next), values[at]) === 0) found.push(next++);
  }
  return found;
}
