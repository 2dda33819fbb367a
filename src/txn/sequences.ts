/**
 * Sequences hand out values at once, from blocks that they reserve. A reservation goes into the next record of the
 * commit log, so it is durable no later than any row that holds one of its values.
 */
import type { Sequence } from '../catalog/objects.ts';
import { SqlError } from '../types/errors.ts';
import type { SequenceMark } from './commit.ts';
import type { History } from './history.ts';

/** The most values that a crash skips. */
const BLOCK_VALUES = 32n;

export interface SequenceState {
  readonly last: bigint;
  /** It is false when `last` is the value that comes next. */
  readonly called: boolean;
}

interface Cursor {
  readonly definition: Sequence;
  readonly increment: bigint;
  readonly min: bigint;
  readonly max: bigint;
  last: bigint;
  called: boolean;
  /** How many values after `last` are reserved. */
  reserved: number;
}

export function loggedState(history: History, sequence: Sequence): SequenceState {
  const [, last, called] = history.sequences.get(sequence.filenode) ?? [sequence.filenode, sequence.start, false];
  return { last: BigInt(last), called };
}

export class Sequences {
  /** Counts the calls that change a sequence. */
  uses = 0;
  private readonly cursors = new Map<number, Cursor>();
  private readonly unlogged = new Map<number, SequenceMark>();

  constructor(private readonly history: History) {}

  /** What the next record must carry. */
  get pending(): SequenceMark[] {
    return [...this.unlogged.values()];
  }

  logged(marks: readonly SequenceMark[]): void {
    for (const mark of marks) if (this.unlogged.get(mark[0]) === mark) this.unlogged.delete(mark[0]);
  }

  state(sequence: Sequence): SequenceState {
    const cursor = this.cursors.get(sequence.filenode);
    if (cursor) return { last: cursor.last, called: cursor.called };
    return loggedState(this.history, sequence);
  }

  next(sequence: Sequence): bigint {
    const cursor = this.cursorOf(sequence);
    if (cursor.called) cursor.last = following(cursor);
    cursor.called = true;
    this.uses++;
    if (cursor.reserved > 0) cursor.reserved--;
    else this.reserveBlock(cursor);
    return cursor.last;
  }

  set(sequence: Sequence, last: bigint, called: boolean): void {
    const cursor = this.cursorOf(sequence);
    if (last < cursor.min || last > cursor.max) {
      const bounds = `(${cursor.min}..${cursor.max})`;
      throw new SqlError('22003', `setval: value ${last} is out of bounds for sequence "${sequence.name}" ${bounds}`);
    }
    Object.assign(cursor, { last, called });
    this.uses++;
    this.markExactly(cursor);
  }

  /** Gives up the reserved values, so that a restart skips none. */
  unreserve(): void {
    for (const cursor of this.cursors.values()) if (cursor.reserved > 0) this.markExactly(cursor);
  }

  private markExactly(cursor: Cursor): void {
    const { filenode } = cursor.definition;
    cursor.reserved = 0;
    this.unlogged.set(filenode, [filenode, String(cursor.last), cursor.called]);
  }

  private reserveBlock(cursor: Cursor): void {
    const { definition, last, increment, min, max } = cursor;
    const left = ((increment > 0n ? max : min) - last) / increment;
    const count = left > BLOCK_VALUES ? BLOCK_VALUES : left > 0n ? left : 0n;
    cursor.reserved = Number(count);
    this.unlogged.set(definition.filenode, [definition.filenode, String(last + count * increment), true]);
  }

  /** A new definition starts a new block, since it may step differently. */
  private cursorOf(definition: Sequence): Cursor {
    const known = this.cursors.get(definition.filenode);
    if (known?.definition === definition) return known;
    const [increment, min, max] = [definition.increment, definition.min, definition.max].map(BigInt);
    const cursor = { ...this.state(definition), definition, increment, min, max, reserved: 0 };
    this.cursors.set(definition.filenode, cursor);
    return cursor;
  }
}

function following({ definition, last, increment, min, max }: Cursor): bigint {
  const next = last + increment;
  const rising = increment > 0n;
  if (rising ? next <= max : next >= min) return next;
  if (definition.cycle) return rising ? min : max;
  const [end, value] = rising ? ['maximum', max] : ['minimum', min];
  throw new SqlError('2200H', `nextval: reached ${end} value of sequence "${definition.name}" (${value})`);
}
