/**
 * Who is in the cluster: the numbered ephemeral nodes under /members. Nothing that must be right depends on this
 * list, since the commit log does the fencing, so a node that seems dead can be struck off before its lease ends.
 */
import type { Keeper } from './keeper/keeper.ts';
import type { Lease } from './lease.ts';
import type { Member } from './members.ts';
import { defineCall, type Rpc } from './net/rpc.ts';
import { inRounds, pause, Unavailable, within } from './retry.ts';

export const MEMBERS = '/members';
export const HEARTBEAT_MS = 400;
const MISSED_HEARTBEATS = 2.5;

/** Takes the caller's incarnation. A link can fail in one direction, so the answer says how the other one is. */
const IDENTIFY = defineCall<string, { readonly incarnation: string; readonly reachesCaller: boolean }>('identify');

export class Membership {
  /** The oldest comes first. */
  members: readonly Member[] = [];
  /** Reads the list again, and puts this node back on it if it has been struck off. */
  readonly refresh = inRounds(() => this.readAndEnrol());
  /** It is keyed by name in ZooKeeper, oldest first. An unanswered write may have enrolled a node twice. */
  private entries = new Map<string, Member>();
  /** These are the ones that were alive but out of reach when last probed. */
  private readonly cutOff = new WeakSet<Member>();
  /** These are the ones that said they could not reach this node. */
  private readonly deaf = new WeakSet<Member>();
  private readonly suspects = new Set<Member>();

  constructor(
    private readonly keeper: Keeper,
    private readonly lease: Lease,
    private readonly rpc: Rpc,
    readonly self: Member,
    /** How long a node whose link is still open is waited for. */
    readonly silenceMs: number,
    private readonly changed: () => void,
  ) {
    rpc.serve(IDENTIFY, (caller) => ({
      incarnation: self.incarnation,
      reachesCaller: !this.members.some((member) => member.incarnation === caller && this.cutOff.has(member)),
    }));
  }

  /** Fails while another process has this node's id. */
  async join(): Promise<void> {
    await this.refresh();
    const namesake = this.members.find(({ id }) => id === this.self.id);
    if (namesake?.incarnation === this.self.incarnation) return;
    if (namesake) await this.probe(namesake);
    throw new Unavailable(`another node of the cluster has the id "${this.self.id}"`);
  }

  get reachesMost(): boolean {
    return (
      this.members.filter((member) => this.cutOff.has(member) || this.deaf.has(member)).length <=
      this.members.length / 2
    );
  }

  /** Makes this node the youngest, so that another is elected. */
  async stepBack(): Promise<void> {
    for (const member of this.members) for (const marked of [this.cutOff, this.deaf]) marked.delete(member);
    await this.strikeOff(this.self);
  }

  /** A node is taken for dead when it does not answer and has also stopped renewing its lease. */
  async probe(member: Member): Promise<void> {
    if (this.suspects.has(member)) return;
    this.suspects.add(member);
    try {
      const asked = this.identify(member);
      if (await within(HEARTBEAT_MS, asked)) return;
      for (let answers: boolean | undefined; answers === undefined;) {
        const imprint = await this.lease.imprintOf(member.slot);
        if ((answers = await within(this.silenceMs, asked))) return;
        if (answers === false) await pause(MISSED_HEARTBEATS * HEARTBEAT_MS);
        if (imprint === (await this.lease.imprintOf(member.slot))) return await this.strikeOff(member);
      }
      this.cutOff.add(member);
    } finally {
      this.suspects.delete(member);
    }
  }

  /** Resolves with false when the link closes, or another process answers. */
  private async identify(member: Member): Promise<boolean> {
    const answer = await this.rpc.call(member.address, IDENTIFY, this.self.incarnation).catch(() => undefined);
    if (answer?.incarnation !== member.incarnation) return false;
    this.cutOff.delete(member);
    if (answer.reachesCaller) this.deaf.delete(member);
    else this.deaf.add(member);
    return true;
  }

  private async strikeOff({ incarnation }: Member): Promise<void> {
    for (const [name, member] of this.entries) {
      if (member.incarnation === incarnation) await this.keeper.write([{ remove: `${MEMBERS}/${name}` }]);
    }
    await this.refresh();
  }

  private async readAndEnrol(): Promise<void> {
    await this.read();
    if (this.members.some(({ id }) => id === this.self.id)) return;
    const data = Buffer.from(JSON.stringify(this.self));
    await this.keeper.write([{ create: `${MEMBERS}/node-`, data, kind: 'numbered' }]);
    await this.read();
  }

  private async read(): Promise<void> {
    const entries = new Map<string, Member>();
    for (const name of await this.keeper.children(MEMBERS, this.changed)) {
      const member = this.entries.get(name) ?? (await this.describe(name));
      if (member) entries.set(name, member);
    }
    const byId = new Map<string, Member>();
    for (const member of entries.values()) if (!byId.has(member.id)) byId.set(member.id, member);
    const gone = [...this.entries].filter(([name]) => !entries.has(name));
    [this.entries, this.members] = [entries, [...byId.values()]];
    for (const [, { address }] of gone) this.rpc.hangUp(address);
  }

  private async describe(name: string): Promise<Member | undefined> {
    const data = await this.keeper.read(`${MEMBERS}/${name}`);
    return data && (JSON.parse(data.toString()) as Member);
  }
}
