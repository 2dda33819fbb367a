/**
 * A node's lease is the ephemeral node /leases/<slot>. In it the node publishes how far back it reads, and while it
 * exists the coordinator keeps what that needs.
 */
import { crc32 } from 'node:zlib';
import { leaseLost, type Keeper } from './keeper/keeper.ts';
import { readHead } from './log/shared-log.ts';
import { inRounds, Unavailable } from './retry.ts';

export const LEASES = '/leases';
/** A slot is the high bits of its node's process ids. */
const SLOTS = 2047;

export interface Progress {
  /** The last record applied. */
  readonly applied: number;
  /** The oldest snapshot that is in use, or could be taken. */
  readonly horizon: number;
}

/** Holds back everything. */
const JOINING: Progress = { applied: 0, horizon: 0 };

export class Lease {
  /**
   * Renews the lease and resolves with the newest number in the log. A ZooKeeper server may lag, so this is a write
   * and then a read, both sent after the call.
   */
  readonly renew = inRounds(() => this.writeThenRead());
  progress = (): Progress => JOINING;
  private renewals = 0;

  private constructor(
    private readonly keeper: Keeper,
    readonly slot: number,
  ) {}

  /** The search for a free slot starts anywhere, so that a slot is seldom used twice in a row. */
  static async take(keeper: Keeper, incarnation: string): Promise<Lease> {
    for (let tried = 0; tried < SLOTS; tried++) {
      const slot = 1 + ((crc32(incarnation) + tried) % SLOTS);
      const data = Buffer.from(JSON.stringify(JOINING));
      const outcome = await keeper.write([{ create: `${LEASES}/${slot}`, data, kind: 'ephemeral' }]);
      if (outcome === 'done') return new Lease(keeper, slot);
    }
    throw new Unavailable(`a cluster has room for ${SLOTS} nodes`);
  }

  /** Differs after each renewal. */
  async imprintOf(slot: number): Promise<string | undefined> {
    return (await this.keeper.read(`${LEASES}/${slot}`))?.toString();
  }

  async takenSlots(): Promise<number[]> {
    await this.renew();
    return (await this.keeper.children(LEASES)).map(Number);
  }

  /** The least of every node's. A node that takes its lease later starts from the newest state. */
  async slowest(): Promise<Progress> {
    const own = this.progress();
    const imprints = await Promise.all((await this.takenSlots()).map((slot) => this.imprintOf(slot)));
    const all = [own, ...imprints.flatMap((imprint) => (imprint ? [JSON.parse(imprint) as Progress] : []))];
    const least = (field: keyof Progress): number => Math.min(...all.map((progress) => progress[field]));
    return { applied: least('applied'), horizon: least('horizon') };
  }

  private async writeThenRead(): Promise<number> {
    const [path, progress] = [`${LEASES}/${this.slot}`, this.progress()];
    this.keeper.renewWhileStalled?.(path, progress);
    const written = this.keeper.write([
      { set: path, data: Buffer.from(JSON.stringify({ ...progress, renewals: ++this.renewals })) },
    ]);
    const [outcome, head] = await Promise.all([written, readHead(this.keeper)]);
    if (outcome === 'done') return head;
    await this.keeper.close();
    throw leaseLost();
  }
}
