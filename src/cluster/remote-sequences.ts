/** One statement's values of sequences. They are drawn by the coordinator, just as many as each batch may use. */
import type { Sequence } from '../catalog/objects.ts';
import type { SequenceSource } from '../txn/database.ts';
import type { History } from '../txn/history.ts';
import { Sequences } from '../txn/sequences.ts';
import { SqlError, unsupported } from '../types/errors.ts';
import { DRAW, SET_VALUE, type Drawn } from './coordinator/calls.ts';
import type { CoordinatorClient } from './coordinator/client.ts';

export class RemoteSequences implements SequenceSource {
  /** By filenode. */
  private readonly reserved = new Map<number, Drawn & { used: number }>();
  /** Sequences that were set in this batch. They go on from there, and the coordinator is told where they end up. */
  private readonly moved = new Map<number, Sequences>();

  constructor(
    private readonly client: CoordinatorClient,
    private readonly history: History,
  ) {}

  async reserve(sequence: Sequence, count: number): Promise<void> {
    const old = this.reserved.get(sequence.filenode);
    if (this.moved.has(sequence.filenode) || (old && old.values.length - old.used >= count)) return;
    const left = old?.values.subarray(old.used) ?? new BigInt64Array();
    const { values: more, exhausted } = await this.client.ask(DRAW, { sequence, count: count - left.length });
    const values = new BigInt64Array(left.length + more.length);
    values.set(left);
    values.set(more, left.length);
    this.reserved.set(sequence.filenode, { values, exhausted, used: 0 });
  }

  next(sequence: Sequence): bigint {
    const moved = this.moved.get(sequence.filenode);
    if (moved) return moved.next(sequence);
    const reserved = this.reserved.get(sequence.filenode);
    if (reserved && reserved.used < reserved.values.length) return reserved.values[reserved.used++];
    if (reserved?.exhausted) throw new SqlError(reserved.exhausted.code, reserved.exhausted.message);
    throw unsupported('in a cluster, nextval() in a join condition or of a volatile argument');
  }

  set(sequence: Sequence, value: bigint, called: boolean): () => Promise<void> {
    const { filenode } = sequence;
    const moved = new Sequences(this.history);
    moved.set(sequence, value, called);
    this.moved.set(filenode, moved);
    this.reserved.delete(filenode);
    return async () => {
      if (this.moved.get(filenode) !== moved) return;
      this.moved.delete(filenode);
      await this.client.ask(SET_VALUE, { sequence, ...moved.state(sequence) });
    };
  }
}
