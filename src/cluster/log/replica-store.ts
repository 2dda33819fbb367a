/**
 * This node's copies of groups of records. A copy counts only if an entry in ZooKeeper names it, so the nodes never
 * have to agree on what they hold.
 */
import { DATA_CORRUPTED } from '../../storage/checksum.ts';
import type { Sealer } from '../../storage/encryption/sealer.ts';
import type { FileSystem } from '../../storage/file-system.ts';
import { LogFiles } from '../../storage/log/log-files.ts';
import { SqlError } from '../../types/errors.ts';
import { asBuffer } from '../../types/vector.ts';
import { inRounds } from '../retry.ts';

export interface Replica {
  readonly id: string;
  /** The number that its last record has, or would have had. */
  readonly last: number;
  readonly bytes: Uint8Array;
}

export class ReplicaStore {
  /** It is keyed by id, in the order written. */
  private readonly written = new Map<string, { readonly position: number; readonly last: number }>();
  private readonly recent = new Map<string, Uint8Array>();
  private recentBytes = 0;
  private queued: Replica[] = [];
  private next = 1;
  private readonly flush = inRounds(() => this.writeQueued());

  private constructor(
    private readonly files: LogFiles,
    private readonly memory: number,
    private readonly sealer: Sealer | undefined,
  ) {}

  /** The newest copies are also kept in so many bytes of memory. */
  static async open(fileSystem: FileSystem, folder: string, memory: number, sealer?: Sealer): Promise<ReplicaStore> {
    const store = new ReplicaStore(new LogFiles(fileSystem, folder), memory, sealer);
    store.next = await store.files.oldest();
    for await (const pieces of store.files.replay(store.next)) store.index(store.decode(pieces));
    return store;
  }

  /** It can be read at once, and is durable when this resolves. */
  hold(replica: Replica): Promise<void> {
    this.remember(replica);
    this.queued.push(replica);
    return this.flush();
  }

  /** Keeps it in memory only. */
  remember({ id, bytes }: Replica): void {
    if (this.recent.has(id)) return;
    for (const [oldest, { length }] of this.recent) {
      if (this.recentBytes + bytes.length <= this.memory) break;
      this.recent.delete(oldest);
      this.recentBytes -= length;
    }
    this.recent.set(id, bytes);
    this.recentBytes += bytes.length;
  }

  async read(id: string): Promise<Uint8Array | undefined> {
    const position = this.written.get(id)?.position;
    if (this.recent.has(id) || position === undefined) return this.recent.get(id);
    // A node that is catching up asks for the following ones next.
    const replicas = (await this.files.readFrom(position)).map((pieces) => this.decode(pieces));
    for (const replica of replicas.toReversed()) this.remember(replica);
    return replicas[0]?.bytes;
  }

  /** Drops the oldest copies, as far as all their records are below `before`. */
  async trim(before: number): Promise<void> {
    for (const [id, { last }] of this.written) {
      if (last >= before) break;
      this.written.delete(id);
    }
    const [oldest] = this.written.values();
    await this.files.trim(oldest?.position ?? this.next);
  }

  close(): Promise<void> {
    return this.files.close();
  }

  private decode([label, stored]: readonly Uint8Array[]): Replica {
    const { id, last } = JSON.parse(asBuffer(label).toString()) as Replica;
    const bytes = this.sealer ? this.sealer.open(stored, id) : stored;
    if (!bytes) throw new SqlError(DATA_CORRUPTED, `the replica of record ${last} fails authentication`);
    return { id, last, bytes };
  }

  private index({ id, last }: Replica): void {
    if (!this.written.has(id)) this.written.set(id, { position: this.next, last });
    this.next++;
  }

  private async writeQueued(): Promise<void> {
    const replicas = this.queued;
    this.queued = [];
    const records = replicas.map(({ id, last, bytes }) => [
      [Buffer.from(JSON.stringify({ id, last }))],
      this.sealer?.seal([bytes], id) ?? [bytes],
    ]);
    await this.files.append(this.next, records);
    for (const replica of replicas) this.index(replica);
  }
}
