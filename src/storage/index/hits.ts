/** The entries that a search of one run has found. */
export class Hits {
  /** For each, the range that holds it, its tablet's position in the table, and its offset there. */
  readonly ranges: number[] = [];
  readonly positions: number[] = [];
  readonly offsets: number[] = [];
  /** How many more entries the search may read. Once this is negative it has given up. */
  allowance: number;

  /** `tablets` has the position of each of the run's sources, or -1 for one that has left the table. */
  constructor(
    private readonly tablets: readonly number[],
    mostEntries: number,
  ) {
    this.allowance = mostEntries;
  }

  add(range: number, source: number, offset: number): void {
    const position = this.tablets[source];
    if (position < 0) return;
    this.ranges.push(range);
    this.positions.push(position);
    this.offsets.push(offset);
  }
}
