import type { Catalog } from './catalog.ts';
import { dependentsOf } from './dependents.ts';
import type { CatalogObject, RollupView, Table } from './objects.ts';
import type { TimeSpan } from './time-axis.ts';

export function isRollup(object: CatalogObject | undefined): object is RollupView {
  return object?.kind === 'view' && object.rollup !== undefined;
}

/** The OID of the table or rollup whose rows it summarises. */
export function sourceOf({ rollup, sources }: RollupView): number {
  return rollup.source ?? sources[0].oid;
}

export function rollupsOn(catalog: Catalog, source: number): readonly RollupView[] {
  return catalog.search((whole) =>
    dependentsOf(whole, source)
      .map(({ object }) => object)
      .filter(isRollup)
      .filter((view) => sourceOf(view) === source),
  );
}

/** The OIDs of the tables in which the rollup keeps its rows. */
export function storageOf({ rollup }: RollupView): number[] {
  return [rollup.partials, rollup.tags, rollup.history];
}

/** An interval's text, or undefined when rows are kept for ever. */
export function retentionOf(relation: Table | RollupView): string | undefined {
  return relation.kind === 'table' ? relation.options.retention : relation.rollup.retention;
}

/** What can have a retention. */
export function isRetainable(object: CatalogObject | undefined): object is Table | RollupView {
  return object?.kind === 'table' || isRollup(object);
}

const MAX_DROPPED_SPANS = 32;

/** The times of the rows that a history counts and that the rollup's table no longer has, in order. */
export function droppedTimes({ history }: Table): TimeSpan[] {
  return history!.dropped.map(([low, high]) => ({ low: BigInt(low), high: BigInt(high) }));
}

/** Spans no more than `gap` apart become one, and so do the oldest when there are too many. */
export function withDroppedTimes(table: Table, spans: readonly TimeSpan[], gap = 0n): Table {
  const merged: TimeSpan[] = [];
  for (const span of spans.toSorted((a, b) => Number(a.low - b.low))) {
    const last = merged.at(-1);
    if (!last || span.low - last.high > gap) merged.push(span);
    else if (span.high > last.high) merged.splice(-1, 1, { low: last.low, high: span.high });
  }
  const excess = merged.length - MAX_DROPPED_SPANS;
  if (excess > 0) merged.splice(0, excess + 1, { low: merged[0].low, high: merged[excess].high });
  const dropped = merged.map(({ low, high }) => [`${low}`, `${high}`] as const);
  return { ...table, history: { ...table.history!, dropped } };
}
