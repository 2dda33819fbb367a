/** Expressions that evaluate each argument only for the rows that the earlier ones left undecided. */
import { layoutOf, type SqlType } from '../../types/sql-type.ts';
import { concatVectors, takeVector } from '../../types/vector-ops.ts';
import { constantVector, fixedVector, type FixedVector, type Vector } from '../../types/vector.ts';
import { countOf, narrow, positionsOf, rowRange, type Evaluator } from './evaluator.ts';

type Flags = FixedVector<Uint8Array>;

/** AND when `decisive` is 0, OR when it is 1. */
export function compileJunction(args: readonly Evaluator[], decisive: 0 | 1): Evaluator {
  return (batch, rows) => {
    const count = countOf(batch, rows);
    const out = new Uint8Array(count).fill(decisive ^ 1);
    let unknown: Uint8Array | null = null;
    let pending = rowRange(0, count);
    for (const arg of args) {
      if (pending.length === 0) break;
      const { values, nulls } = arg(batch, pending.length === count ? rows : narrow(rows, pending)) as Flags;
      let kept = 0;
      for (let i = 0; i < pending.length; i++) {
        const position = pending[i];
        if (nulls && nulls[i]) {
          (unknown ??= new Uint8Array(count))[position] = 1;
        } else if (values[i] === decisive) {
          out[position] = decisive;
          if (unknown) unknown[position] = 0;
          continue;
        }
        pending[kept++] = position;
      }
      pending = pending.subarray(0, kept);
    }
    return fixedVector(out, unknown);
  };
}

/** Puts a result together from pieces, each of which supplies some of its rows. */
class Patchwork {
  private readonly pieces: Vector[] = [];
  private readonly sources: Int32Array;
  private size = 0;

  constructor(
    count: number,
    private readonly type: SqlType,
  ) {
    this.sources = new Int32Array(count);
  }

  /** A constant's piece is one row, which all of its positions share. */
  add(piece: Vector, positions: Int32Array): void {
    const step = piece.length === positions.length ? 1 : 0;
    for (let i = 0; i < positions.length; i++) this.sources[positions[i]] = this.size + i * step;
    this.pieces.push(piece);
    this.size += piece.length;
  }

  finish(): Vector {
    return this.size === 0 ? constantVector(null, this.type, 0) : takeVector(concatVectors(this.pieces), this.sources);
  }
}

/** One condition between two constant integers, as in counting with CASE, needs only its flags. */
function compileChoice(condition: Evaluator, whenTrue: number, otherwise: number): Evaluator {
  return (batch, rows) => {
    const { values, nulls } = condition(batch, rows) as Flags;
    const [passed, chosen] = [positionsOf(values, 1, nulls), new Int32Array(values.length)];
    if (otherwise !== 0) chosen.fill(otherwise);
    for (let at = 0; at < passed.length; at++) chosen[passed[at]] = whenTrue;
    return fixedVector(chosen);
  };
}

export function compileCase(args: readonly Evaluator[], type: SqlType): Evaluator {
  const [whenTrue, otherwise] = [args[1]?.constant?.value, args[2]?.constant?.value];
  if (args.length === 3 && layoutOf(type) === 'i32' && typeof whenTrue === 'number' && typeof otherwise === 'number')
    return compileChoice(args[0], whenTrue, otherwise);
  return (batch, rows) => {
    const count = countOf(batch, rows);
    const result = new Patchwork(count, type);
    const choose = (branch: Evaluator, positions: Int32Array): void => {
      if (positions.length === 0) return;
      const { constant } = branch;
      result.add(
        constant ? constantVector(constant.value, type, 1) : branch(batch, narrow(rows, positions)),
        positions,
      );
    };
    let pending = rowRange(0, count);
    for (let index = 0; index + 1 < args.length && pending.length > 0; index += 2) {
      const { values, nulls } = args[index](batch, pending.length === count ? rows : narrow(rows, pending)) as Flags;
      const chosen = nulls ? values.map((value, row) => value & (nulls[row] ^ 1)) : values;
      choose(args[index + 1], narrow(pending, positionsOf(chosen, 1)));
      pending = narrow(pending, positionsOf(chosen, 0));
    }
    choose(args[args.length - 1], pending);
    return result.finish();
  };
}

export function compileCoalesce(args: readonly Evaluator[], type: SqlType): Evaluator {
  return (batch, rows) => {
    let latest = args[0](batch, rows);
    if (!latest.nulls) return latest;
    const result = new Patchwork(latest.length, type);
    let pending = rowRange(0, latest.length);
    result.add(latest, pending);
    for (let index = 1; index < args.length && latest.nulls; index++) {
      pending = narrow(pending, positionsOf(latest.nulls, 1));
      if (pending.length === 0) break;
      latest = args[index](batch, narrow(rows, pending));
      result.add(latest, pending);
    }
    return result.finish();
  };
}
