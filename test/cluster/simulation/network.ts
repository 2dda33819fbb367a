// Links with random delays. A cut holds their messages, as TCP would; a reset closes them and loses what is in flight.
export class FakeNetwork {
  /** Pairs of names, as "from to". */
  cuts = new Set<string>();
  private listeners = new Map();
  private ends = new Set();

  constructor(
    private clock,
    private random,
  ) {}

  for(process) {
    return {
      listen: async (accept) => (this.listeners.set(process.name, { accept, process }), process.name),
      stopListening: () => this.listeners.delete(process.name),
      connect: (address, events) => this.connect(process, address, events),
    };
  }

  /** Closes the links between a node and the others. */
  reset(name) {
    for (const end of [...this.ends]) {
      if (end.process.name !== name) continue;
      for (const side of [end, end.peer]) this.shut(side);
    }
  }

  private connect(process, address, events) {
    const listener = this.listeners.get(address);
    const near = this.newEnd(process, `${process.name} ${address}`, events);
    if (!listener || listener.process.state === 'dead') {
      this.shut(near);
      return near;
    }
    const far = this.newEnd(listener.process, near.route);
    [near.peer, far.peer] = [far, near];
    this.post(far, () => (far.events = listener.accept(far)));
    return near;
  }

  private newEnd(process, route, events = undefined) {
    const end = {
      process,
      route,
      events,
      open: true,
      peer: undefined,
      inbox: [],
      send: (message) => end.open && this.post(end.peer, () => end.peer.events.received(Buffer.from(message))),
      close: () => {
        if (end.open) this.post(end.peer, () => this.shut(end.peer));
        this.shut(end);
      },
    };
    this.ends.add(end);
    return end;
  }

  private shut(end) {
    if (!end.open) return;
    end.open = false;
    this.ends.delete(end);
    this.clock.after(this.delay(), () => end.events?.closed(), end.process);
  }

  private post(end, deliver) {
    const next = () => {
      if (!end.open) return;
      if (this.cuts.has(end.route)) return this.clock.after(100, next, end.process);
      end.inbox.shift()();
      if (end.inbox.length > 0) this.clock.after(this.delay() / 4, next, end.process);
    };
    if (end.inbox.push(deliver) === 1) this.clock.after(this.delay(), next, end.process);
  }

  private delay() {
    return this.random.next() < 0.02 ? this.random.between(5, 80) : this.random.between(0.1, 2);
  }
}
