/** Puts groups of records on the disks of ingest nodes, and gets them back from any that has them. */
import { SqlError } from '../../types/errors.ts';
import { choose } from '../hashing.ts';
import { withRole, type Member } from '../members.ts';
import { defineCall, type Rpc } from '../net/rpc.ts';
import { Unavailable } from '../retry.ts';
import type { Replica, ReplicaStore } from './replica-store.ts';

const HOLD = defineCall<Replica>('hold');
const REMEMBER = defineCall<Replica>('remember');
const FETCH = defineCall<string, Uint8Array>('fetch');
const TRIM = defineCall<number>('trim');

/** Resolves when so many have succeeded, and fails as soon as they cannot. */
function atLeast(needed: number, attempts: readonly Promise<void>[]): Promise<void> {
  let [succeeded, failed] = [0, 0];
  return new Promise((resolve, reject) => {
    const fail = ({ message }: Error): void => {
      if (attempts.length - ++failed >= needed) return;
      reject(new Unavailable(`could not log the rows on ${needed} nodes: ${message}`));
    };
    for (const attempt of attempts) attempt.then(() => ++succeeded === needed && resolve(), fail);
  });
}

export class Replication {
  constructor(
    private readonly rpc: Rpc,
    private readonly store: ReplicaStore,
    private readonly members: () => readonly Member[],
    private readonly replicas: number,
  ) {
    rpc.serve(HOLD, (replica) => store.hold(replica));
    rpc.serve(REMEMBER, (replica) => store.remember(replica));
    rpc.serve(TRIM, (before) => store.trim(before));
    rpc.serve(FETCH, async (id) => (await store.read(id)) ?? Promise.reject(new Unavailable('no such replica')));
  }

  /** Resolves with the ids of the chosen holders, once it is durable on a majority of `replicas`. */
  async replicate(replica: Replica): Promise<string[]> {
    const members = this.members();
    const holders = choose(replica.id, withRole(members, 'ingest'), this.replicas);
    const majority = Math.floor(this.replicas / 2) + 1;
    if (holders.length < majority) {
      throw new SqlError('57P03', `a write needs ${majority} ingest nodes, and the cluster has ${holders.length} now`, {
        hint: `Start more nodes. Rows are acknowledged on a majority of ${this.replicas} replicas (--replicas).`,
      });
    }
    const held = holders.map(({ address }) => this.rpc.call(address, HOLD, replica));
    for (const member of members) if (!holders.includes(member)) this.rpc.tell(member.address, REMEMBER, replica);
    await atLeast(majority, held);
    return holders.map(({ id }) => id);
  }

  async fetch(id: string, holders: readonly string[]): Promise<Uint8Array> {
    const own = await this.store.read(id);
    if (own) return own;
    const live = this.members().filter((member) => holders.includes(member.id));
    return Promise.any(live.map(({ address }) => this.rpc.call(address, FETCH, id))).catch(() => {
      throw new Unavailable(
        `committed rows are needed from one of the nodes ${holders.join(', ')}, and none has given them`,
      );
    });
  }

  trim(before: number): void {
    for (const { address } of this.members()) this.rpc.tell(address, TRIM, before);
  }
}
