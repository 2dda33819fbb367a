/** Runs, or files of one, whose keys do not overlap but at their ends, so that a search finds those of a range. */
import { T } from '../../types/sql-type.ts';
import { vectorOf, type BytesVector } from '../../types/vector.ts';
import { HIGH, LOW, placeOf, type KeyRanges } from './key-ranges.ts';

/** The starts of the least and the greatest key. */
export interface Bounded {
  readonly first: Uint8Array;
  readonly last: Uint8Array;
}

/** The ranges to look for in one member of a level. */
export interface Visit<Member> {
  readonly member: Member;
  readonly rows: Int32Array;
}

export class Level<Member extends Bounded> {
  private readonly firsts: BytesVector;
  private readonly lasts: BytesVector;

  /** The members are in order. */
  constructor(readonly members: readonly Member[]) {
    const boundsAt = (end: keyof Bounded): Uint8Array[] => members.map((member) => member[end]);
    this.firsts = vectorOf(boundsAt('first'), T.bytea) as BytesVector;
    this.lasts = vectorOf(boundsAt('last'), T.bytea) as BytesVector;
  }

  /** The members that the first of the ranges meets. */
  overlapping({ lows, highs }: KeyRanges): readonly Member[] {
    return this.members.slice(placeOf(this.lasts, lows, 0, LOW), placeOf(this.firsts, highs, 0, HIGH));
  }

  /** Divides ranges number `rows` among the members. `span`, which holds them all, saves a search for each. */
  route(ranges: KeyRanges, rows: Int32Array, span: KeyRanges | undefined): Visit<Member>[] {
    const within = span && this.overlapping(span);
    if (within && (within.length <= 1 || span === ranges)) return within.map((member) => ({ member, rows }));
    const lists: (number[] | undefined)[] = [];
    for (let i = 0, start = -1; i < rows.length; i++) {
      start = placeOf(this.lasts, ranges.lows, rows[i], LOW, start);
      const end = placeOf(this.firsts, ranges.highs, rows[i], HIGH, start + 1);
      for (let at = start; at < end; at++) (lists[at] ??= []).push(rows[i]);
    }
    return Object.entries(lists).map(([at, list]) => ({
      member: this.members[Number(at)],
      rows: new Int32Array(list!),
    }));
  }
}

/** Lays the members out in as few chains as their overlaps allow. The last chain starts where they lie deepest. */
export function chainsOf<Member extends Bounded>(members: readonly Member[]): Member[][] {
  const byFirst = members.toSorted((a, b) => Buffer.compare(a.first, b.first) || Buffer.compare(a.last, b.last));
  const byLast = byFirst.toSorted((a, b) => Buffer.compare(a.last, b.last));
  const chains: Member[][] = [];
  const chainOf = new Map<Member, Member[]>();
  let ended = 0;
  for (const member of byFirst) {
    let chain = Buffer.compare(byLast[ended].last, member.first) <= 0 ? chainOf.get(byLast[ended]) : undefined;
    if (chain) ended++;
    else chains.push((chain = []));
    chain.push(member);
    chainOf.set(member, chain);
  }
  return chains;
}
