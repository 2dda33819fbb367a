// A recorded history of writes and reads, and its checker.
//
// Write `txn` adds `size` rows to `events`, takes `key` in `keys` (a primary key) and adds one to a counter. A read
// sees, in one snapshot, { sizes: [[txn, rows]], keys: [[key, txn]], counters: [value] }.

export const COUNTERS = 2;

export class History {
  writes = [];
  reads = [];
  private clock = 0;

  /** The caller then calls `end` with 'acknowledged' or 'refused'. Otherwise the outcome is unknown. */
  beginWrite(details) {
    const write = { ...details, txn: this.writes.length, outcome: 'unknown', endedAt: Infinity };
    this.writes.push(write);
    return Object.assign(write, { end: (outcome) => Object.assign(write, { outcome, endedAt: ++this.clock }) });
  }

  async read(node, look, isFinal = false) {
    const startedAt = ++this.clock;
    const seen = await look();
    this.reads.push({ ...seen, node, isFinal, startedAt, endedAt: ++this.clock });
  }

  get acknowledged() {
    return this.writes.filter(({ outcome }) => outcome === 'acknowledged').length;
  }

  /** What is wrong, each fault once. */
  faults() {
    const faults = new Set<string>();
    const firstSeen = new Map();
    for (const { sizes, endedAt } of this.reads) {
      for (const [txn] of sizes) if (!firstSeen.has(txn)) firstSeen.set(txn, endedAt);
    }
    for (const read of this.reads) for (const fault of this.faultsOf(read, firstSeen)) faults.add(fault);
    const serials = this.writes.flatMap(({ serial, outcome }) => (outcome === 'acknowledged' ? (serial ?? []) : []));
    if (new Set(serials).size < serials.length) faults.add('a sequence gave a value twice');
    return [...faults];
  }

  private *faultsOf({ sizes, keys, counters, startedAt, isFinal, node }, firstSeen) {
    const present = new Map<number, number>(sizes);
    const keyed = new Set(keys.map(([, txn]) => txn));
    for (const { txn, size, outcome, endedAt } of this.writes) {
      if (!present.has(txn)) {
        if (outcome === 'acknowledged' && endedAt < startedAt) {
          yield isFinal ? `lost write ${txn}` : `stale read on ${node}, without acknowledged write ${txn}`;
        }
        if (firstSeen.get(txn) < startedAt) yield `stale read on ${node}, without write ${txn} that was read before`;
      } else if (present.get(txn) !== size) {
        yield `${present.get(txn) < size ? 'partial' : 'doubled'} write ${txn}`;
      } else if (outcome === 'refused') {
        yield `refused write ${txn} is there`;
      }
      if (present.has(txn) !== keyed.has(txn)) yield `partial write ${txn}`;
    }
    const taken = new Set();
    for (const [key] of keys) if (taken.size === taken.add(key).size) yield `duplicate key ${key}`;
    if (counters.length !== COUNTERS) yield 'duplicate or missing counter';
    else if (counters.reduce((sum, value) => sum + value) !== present.size) yield 'lost update of a counter';
  }
}
