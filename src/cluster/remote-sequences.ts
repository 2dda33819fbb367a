/** One statement's values of sequences. They are drawn by the coordinator, just as many as each batch may use. */
import type { Sequence } from '../catalog/objects.ts';
import type { SequenceSource } from '../txn/database.ts';
import { SqlError } from '../types/errors.ts';
import { DRAW, SET_VALUE, type Drawn } from './coordinator/calls.ts';
import type { CoordinatorClient } from './coordinator/client.ts';

export class RemoteSequences implements SequenceSource {
  /** It is keyed by filenode. */
  private readonly reserved = new Map<number, Drawn & { used: number }>();

  constructor(private readonly client: CoordinatorClient) {}

  async reserve(sequence: Sequence, count: number): Promise<void> {
    const old = this.reserved.get(sequence.filenode);
    if (old && old.values.length - old.used >= count) return;
    const left = old?.values.subarray(old.used) ?? new BigInt64Array();
    const { values: more, exhausted } = await this.client.ask(DRAW, { sequence, count: count - left.length });
    const values = new BigInt64Array(left.length + more.length);
    values.set(left);
    values.set(more, left.length);
    this.reserved.set(sequence.filenode, { values, exhausted, used: 0 });
  }

  next(sequence: Sequence): bigint {
    const reserved = this.reserved.get(sequence.filenode);
    if (reserved && reserved.used < reserved.values.length) return reserved.values[reserved.used++];
    if (reserved?.exhausted) throw new SqlError(reserved.exhausted.code, reserved.exhausted.message);
    throw new Error('a value of a sequence was drawn without being reserved');
  }

  async set(sequence: Sequence, last: bigint, called: boolean): Promise<void> {
    this.reserved.delete(sequence.filenode);
    await this.client.ask(SET_VALUE, { sequence, last, called });
  }
}
