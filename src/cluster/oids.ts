/** OIDs are needed at once, in the middle of DDL, so each node keeps blocks of them in hand. */
import { SqlError } from '../types/errors.ts';
import { ALLOCATE_OIDS } from './coordinator/calls.ts';
import type { CoordinatorClient } from './coordinator/client.ts';
import { inRounds } from './retry.ts';

/** At least one block is in hand when a statement starts: more than a table of 1,600 serial columns takes. */
const BLOCK = 8192;

export class Oids {
  private readonly blocks: { next: number; readonly end: number }[] = [];
  private readonly fill = inRounds(async () => {
    while (this.isLow) {
      const next = await this.client.ask(ALLOCATE_OIDS, 2 * BLOCK);
      this.blocks.push({ next, end: next + 2 * BLOCK });
    }
  });

  constructor(private readonly client: CoordinatorClient) {}

  private get isLow(): boolean {
    return this.blocks.reduce((left, { next, end }) => left + end - next, 0) < BLOCK;
  }

  async topUp(): Promise<void> {
    if (this.isLow) await this.fill();
  }

  take(): number {
    const [block] = this.blocks;
    if (!block) throw new SqlError('54000', `in a cluster, one statement can create at most ${BLOCK} objects`);
    if (block.next + 1 === block.end) this.blocks.shift();
    return block.next++;
  }
}
