// A file system in memory that can fail any operation, and can lose power and with it what was not synced.
import path from 'node:path';
import { setImmediate } from 'node:timers/promises';

const SECTOR = 64;

function failure(code) {
  return Object.assign(new Error(`${code}: injected`), { code });
}

const newFolder = () => ({ entries: new Map(), durable: new Map() });
const newFile = (bytes = Buffer.alloc(0)) => ({ bytes, durable: bytes });

function resized(bytes, size) {
  const copy = Buffer.alloc(size);
  bytes.copy(copy);
  return copy;
}

export class FakeDisk {
  /** Called before each change with its kind and path. It returns an error code to fail it, or 'POWER'. */
  fault = (_operation, _path) => undefined;
  /** A write that would take the files past so many bytes fails with ENOSPC. */
  capacity = Infinity;
  powerLost = false;
  changes = 0;
  locks = new Set();

  /** `random` returns numbers in [0, 1). */
  constructor(
    readonly random = Math.random,
    readonly root = newFolder(),
  ) {}

  /** Cuts the power, and returns the disk as the next start finds it. */
  afterPowerLoss() {
    this.powerLost = true;
    return new FakeDisk(this.random, this.surviving(this.root));
  }

  /** Ends the process but not the machine: unsynced writes stay readable, and stay unsynced. */
  afterKill() {
    this.powerLost = true;
    return Object.assign(new FakeDisk(this.random, copyTree(this.root)), { capacity: this.capacity });
  }

  /** Every file under the folder, by full path. Their `bytes` may be replaced. */
  files(folder = '/') {
    return [...this.find(folder).entries].flatMap(([name, node]) =>
      node.entries ? this.files(path.join(folder, name)) : [[path.join(folder, name), node]],
    );
  }

  get used() {
    return this.files().reduce((sum, [, { bytes }]) => sum + bytes.length, 0);
  }

  async open(name, mode) {
    await (mode === 'create' ? this.change('create', name, () => this.create(name)) : this.pause());
    const file = this.find(name);
    return {
      size: async () => file.bytes.length,
      read: (position, length) =>
        this.pause().then(() => new Uint8Array(file.bytes.subarray(position, position + length))),
      write: (position, parts) =>
        this.change('write', name, (whole) => {
          const all = Buffer.concat(parts);
          const room = this.capacity < Infinity ? this.capacity - this.used + file.bytes.length - position : Infinity;
          const bytes = all.subarray(0, Math.min(room, whole ? all.length : Math.floor(this.random() * all.length)));
          file.bytes = resized(file.bytes, Math.max(file.bytes.length, position + bytes.length));
          bytes.copy(file.bytes, position);
          if (all.length > room) throw failure('ENOSPC');
        }),
      truncate: (size) => this.change('truncate', name, () => (file.bytes = resized(file.bytes, size))),
      sync: () => this.change('sync', name, () => (file.durable = file.bytes)),
      close: async () => {},
    };
  }

  rename(from, to) {
    return this.change('rename', to, () => {
      this.parentOf(to).entries.set(path.basename(to), this.find(from));
      this.parentOf(from).entries.delete(path.basename(from));
    });
  }

  remove(name) {
    return this.change('remove', name, () => this.lookUp(path.dirname(name))?.entries.delete(path.basename(name)));
  }

  async list(folder) {
    await this.pause();
    return [...this.find(folder).entries].map(([name, node]) => ({ name, directory: Boolean(node.entries) }));
  }

  makeDirectory(name) {
    return this.change('makeDirectory', name, () => {
      let folder = this.root;
      for (const part of name.split('/').filter(Boolean)) {
        if (!folder.entries.has(part)) folder.entries.set(part, newFolder());
        folder = folder.entries.get(part);
      }
    });
  }

  syncDirectory(name) {
    return this.change('syncDirectory', name, () => (this.find(name).durable = new Map(this.find(name).entries)));
  }

  async lock(folder) {
    if (this.locks.has(folder)) throw failure('EAGAIN');
    this.locks.add(folder);
    return async () => void this.locks.delete(folder);
  }

  private create(name) {
    const file = this.lookUp(name) ?? newFile();
    file.bytes = Buffer.alloc(0);
    this.parentOf(name).entries.set(path.basename(name), file);
  }

  private lookUp(name) {
    return name
      .split('/')
      .filter(Boolean)
      .reduce((node, part) => node?.entries.get(part), this.root);
  }

  private find(name) {
    const node = this.lookUp(name);
    if (!node) throw failure('ENOENT');
    return node;
  }

  private parentOf(name) {
    return this.find(path.dirname(name));
  }

  /** Lets other work overtake this operation. */
  private async pause() {
    while (this.random() < 0.4) await setImmediate();
    if (this.powerLost) throw failure('EIO');
  }

  /** A change that fails may have had none, part or all of its effect. */
  private async change(operation, name, effect) {
    await this.pause();
    this.changes++;
    const code = this.fault(operation, name);
    if (!code || this.random() < 0.5) effect(!code || this.random() < 0.5);
    if (code === 'POWER') this.powerLost = true;
    if (code) throw failure(code === 'POWER' ? 'EIO' : code);
  }

  /** Each unsynced name, length and sector is the old one or the new one by chance. */
  private surviving(node) {
    const either = (old, now) => (old === now || this.random() < 0.5 ? old : now);
    if (!node.entries) {
      if (node.bytes === node.durable) return newFile(node.bytes);
      const bytes = resized(node.durable, either(node.durable.length, node.bytes.length));
      const share = either(1, this.random());
      for (let at = 0; at < Math.min(bytes.length, node.bytes.length); at += SECTOR) {
        if (this.random() < share) node.bytes.copy(bytes, at, at, at + SECTOR);
      }
      return newFile(bytes);
    }
    const entries = new Map();
    for (const name of new Set([...node.durable.keys(), ...node.entries.keys()])) {
      const child = either(node.durable.get(name), node.entries.get(name));
      if (child) entries.set(name, this.surviving(child));
    }
    return { entries, durable: new Map(entries) };
  }
}

/** Buffers are never changed in place, so the copy shares them. */
function copyTree(node, copies = new Map()) {
  const copyAll = (entries) => new Map([...entries].map(([name, child]) => [name, copyTree(child, copies)]));
  if (!copies.has(node)) {
    copies.set(node, node.entries ? { entries: copyAll(node.entries), durable: copyAll(node.durable) } : { ...node });
  }
  return copies.get(node);
}
