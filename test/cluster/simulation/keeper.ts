// ZooKeeper as its clients see it: one order of writes, reads that lag, sessions that expire, answers that get lost.
import { leaseLost, Unanswered } from '../../../src/cluster/keeper/keeper.ts';
import { Unavailable } from '../../../src/cluster/retry.ts';

const parentOf = (path) => path.slice(0, path.lastIndexOf('/'));

function applyTo(tree, changes) {
  for (const [path, node] of changes) {
    if (node) tree.set(path, node);
    else tree.delete(path);
  }
}

export class FakeZooKeeper {
  /** The names of the nodes that cannot reach it. */
  cut = new Set<string>();
  /** The share of calls whose request or answer is lost. */
  loss = 0;
  private tree = new Map([['', {}]]);
  private journal = [];
  private sessions = new Set();
  private counter = 0;

  constructor(
    private clock,
    private random,
    private lease,
  ) {}

  async open(process) {
    await this.clock.sleep(this.random.between(1, 5));
    if (this.cut.has(process.name)) throw new Unavailable('ZooKeeper cannot be reached');
    const view = { tree: new Map(this.tree), applied: this.journal.length };
    const session = { process, view, heard: this.clock.now, busyUntil: 0, watches: new Map(), markEnded: undefined };
    const ended = new Promise<void>((resolve) => (session.markEnded = resolve));
    this.sessions.add(session);
    this.watchSession(session);
    return {
      ended,
      write: (operations) => this.call(session, () => this.write(session, operations)),
      read: (path) =>
        this.call(session, () =>
          this.viewOf(session).has(path) ? Buffer.from(view.tree.get(path).data ?? '') : undefined,
        ),
      children: (path, changed) => this.call(session, () => this.children(session, path, changed)),
      close: async () => {
        Object.assign(session, { closed: true }).markEnded();
        if (!this.cut.has(process.name)) this.expire(session);
      },
    };
  }

  private watchSession(session) {
    const { clock } = this;
    const inTouch = session.process.state === 'running' && !session.closed && !this.cut.has(session.process.name);
    if (clock.now - session.heard > this.lease) this.expire(session);
    if (inTouch && !this.sessions.has(session)) return void clock.after(1, session.markEnded, session.process);
    if (inTouch) session.heard = clock.now;
    if (!this.sessions.has(session) && (session.closed || session.process.state === 'dead')) return;
    clock.after(this.lease / 8, () => this.watchSession(session), clock.world);
  }

  private expire(session) {
    if (!this.sessions.delete(session)) return;
    this.commit([...this.tree].flatMap(([path, { owner }]) => (owner === session ? [[path, undefined]] : [])));
  }

  private call(session, perform) {
    const { clock, random } = this;
    session.busyUntil = Math.max(session.busyUntil, clock.now) + random.between(0.1, 1.5);
    return new Promise((resolve, reject) => {
      const answer = (settle) => clock.after(0.1, settle, session.process);
      const arrive = () => {
        const isCut = this.cut.has(session.process.name);
        if (session.closed || (!isCut && !this.sessions.has(session))) return answer(() => reject(leaseLost()));
        const isLost = isCut || random.next() < this.loss;
        const result = (!isLost || (!isCut && random.next() < 0.5)) && perform();
        if (isLost) clock.after(isCut ? 300 : 20, () => reject(new Unanswered()), session.process);
        else answer(() => resolve(result));
      };
      clock.after(session.busyUntil - clock.now, arrive, clock.world);
    });
  }

  /** The session's server catches up only now and then, unless a write makes it. */
  private viewOf({ view }, atOnce = this.random.next() < 0.3) {
    while (atOnce && view.applied < this.journal.length) applyTo(view.tree, this.journal[view.applied++]);
    return view.tree;
  }

  private children(session, path, changed) {
    if (changed) session.watches.set(path, changed);
    const paths = [...this.viewOf(session).keys()].filter((child) => child !== '' && parentOf(child) === path);
    return paths.map((child) => child.slice(path.length + 1)).sort();
  }

  private write(session, operations) {
    const changes = new Map();
    const refusal = operations.map((operation) => this.stage(session, operation, changes)).find(Boolean);
    if (!refusal) this.commit([...changes]);
    this.viewOf(session, true);
    return refusal ?? 'done';
  }

  private stage(session, { create, set, check, remove, data, kind }, changes) {
    const find = (path) => (changes.has(path) ? changes.get(path) : this.tree.get(path));
    if (create !== undefined) {
      const path = kind === 'numbered' ? create + String(this.counter++).padStart(10, '0') : create;
      if (!find(parentOf(path))) return 'missing';
      if (find(path)) return 'exists';
      changes.set(path, { data, owner: kind && session });
    } else if (!find(set ?? check ?? remove)) {
      return 'missing';
    } else if (set) {
      changes.set(set, { ...find(set), data });
    } else if (remove) {
      if ([...this.tree.keys()].some((path) => parentOf(path) === remove && find(path))) return 'not empty';
      changes.set(remove, undefined);
    }
    return undefined;
  }

  private commit(changes) {
    applyTo(this.tree, changes);
    this.journal.push(changes);
    for (const session of this.sessions) {
      for (const [path, changed] of session.watches) {
        if (!changes.some(([child]) => parentOf(child) === path) || this.cut.has(session.process.name)) continue;
        session.watches.delete(path);
        this.viewOf(session, true);
        this.clock.after(1, changed, session.process);
      }
    }
  }
}
