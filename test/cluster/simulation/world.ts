// Whole nodes, with the code that they run in production, over a fake clock, network, ZooKeeper, disks and storage.
import { seeded } from '../../../bench/random.ts';
import { serveCommand } from '../../../src/cli/serve-command.ts';
import { ROLES } from '../../../src/cluster/members.ts';
import { ClusterNode } from '../../../src/cluster/node.ts';
import { deriveKeys } from '../../../src/cluster/secret.ts';
import { inlinePool } from '../../../src/runtime/pool.ts';
import { SqlError } from '../../../src/types/errors.ts';
import { FakeDisk } from '../../support/fake-disk.ts';
import { History } from '../history.ts';
import { Clock, Process } from './clock.ts';
import { FakeZooKeeper } from './keeper.ts';
import { FakeNetwork } from './network.ts';
import { createTables, look, tidy, tolerating, write } from './workload.ts';

/** Shorter than the default, so that faults often outlast it. */
const SHORT_LEASE = 2000;
const DEFAULT_LEASE = 1000 * serveCommand().opts().lease;
const FAULTS = 3;
const RECOVERY_MS = 120_000;
const KEYS = deriveKeys('simulated');
/** So little that a transaction of twenty rows writes segments of its own. */
const MEMORY = 2 ** 21;

class World {
  readonly clock = new Clock();
  readonly history = new History();
  readonly faults = [];
  private random;
  readonly network;
  zooKeeper;
  readonly objects = new Map();
  /** While set, the storage takes no more objects. */
  isStorageFull = false;
  readonly machines;
  busy = false;
  /** Two lost disks could be the two that acknowledged a write. */
  private wiped = false;

  constructor(
    seed,
    private lease,
  ) {
    this.random = seeded(seed);
    this.network = new FakeNetwork(this.clock, this.random);
    this.zooKeeper = new FakeZooKeeper(this.clock, this.random, lease);
    const names = ['a', 'b', 'c', 'd'].slice(0, this.random.next() < 0.75 ? 3 : 4);
    this.machines = names.map((name) => ({ name, disk: new FakeDisk(this.random.next) }));
  }

  get leader() {
    return this.machines.find(({ node }) => node?.current.election.office);
  }

  async start() {
    const { machines } = this;
    for (const machine of machines) this.boot(machine);
    await this.until('the nodes start', () => machines.every(({ node }) => node));
    await this.on(machines[0], createTables);
  }

  async live(only) {
    const { clock, random, machines } = this;
    await this.start();
    this.busy = true;
    this.zooKeeper.loss = random.pick([0, 0.01, 0.05]);
    for (let count = 0; count < FAULTS; count++) {
      await clock.sleep(random.below(1200));
      await this.injectFault(only);
    }
    this.zooKeeper.loss = 0;
    await this.until('the nodes return', () => machines.every(({ node }) => node));
    const { acknowledged } = this.history;
    await this.until('writes resume', () => this.history.acknowledged > acknowledged + 1);
    this.busy = false;
    await this.until('no client is left waiting', () => machines.every(({ waiting }) => waiting.size === 0));
    for (const machine of machines) {
      const { length } = this.history.reads.filter(({ isFinal }) => isFinal);
      const readLast = (node) => tolerating(node, () => this.history.read(machine.name, () => look(node), true));
      await this.until(`${machine.name} answers`, async () => {
        await this.on(machine, readLast);
        return this.history.reads.filter(({ isFinal }) => isFinal).length > length;
      });
    }
  }

  /** Stops every node at once, and starts a new cluster on nothing but the storage, as the manual says. */
  async loseZooKeeper() {
    const { machines, objects } = this;
    this.busy = false;
    for (const machine of machines) this.kill(machine, () => new FakeDisk(this.random.next));
    await this.clock.sleep(100);
    this.zooKeeper = new FakeZooKeeper(this.clock, this.random, this.lease);
    for (const key of objects.keys()) if (key.startsWith('owners/')) objects.delete(key);
    for (const machine of machines) this.boot(machine);
    await this.until('the new cluster starts', () => machines.every(({ node }) => node));
  }

  async until(goal, isReached) {
    const deadline = this.clock.now + RECOVERY_MS;
    while (!(await isReached())) {
      if (this.clock.now > deadline) throw new Error(`waited in vain until ${goal}`);
      await this.clock.sleep(100);
    }
  }

  on({ node, process }, work) {
    const { clock } = this;
    return new Promise((resolve, reject) => {
      const back = (settle) => (result) => clock.after(0, () => settle(result), clock.world);
      clock.after(0, () => work(node).then(back(resolve), back(reject)), process);
    });
  }

  private async injectFault(only) {
    const { clock, random, network, zooKeeper, machines, leader } = this;
    const victim = leader && random.next() < 0.6 ? leader : random.pick(machines);
    const others = machines.filter((machine) => machine !== victim).map(({ name }) => name);
    const meanwhile = () => clock.sleep(random.below(2 * this.lease));
    const restart = async (victims, diskAfter) => {
      for (const machine of victims) this.kill(machine, diskAfter);
      await meanwhile();
      for (const machine of victims) this.boot(machine);
    };
    const during = async (set, members) => {
      for (const member of members) set.add(member);
      await meanwhile();
      set.clear();
    };
    const faults = {
      kill: () => restart([victim], (disk) => disk.afterKill()),
      'power cut': () => restart(machines, (disk) => disk.afterPowerLoss()),
      wipe: () => (this.wiped ? undefined : ((this.wiped = true), restart([victim], () => new FakeDisk(random.next)))),
      freeze: () => ((victim.process.state = 'frozen'), meanwhile().then(() => clock.thaw(victim.process))),
      isolate: () =>
        during(
          network.cuts,
          others.flatMap((name) => [`${name} ${victim.name}`, `${victim.name} ${name}`]),
        ),
      deafen: () =>
        during(
          network.cuts,
          others.map((name) => `${name} ${victim.name}`),
        ),
      reset: () => network.reset(victim.name),
      async 'reset and kill'() {
        network.reset(random.pick(machines).name);
        await clock.sleep(random.below(300));
        await faults.kill();
      },
      'lose ZooKeeper': () => during(zooKeeper.cut, [victim.name]),
      'stop ZooKeeper': () => during(zooKeeper.cut, [victim.name, ...others]),
    };
    await faults[random.pick(only ?? Object.keys(faults))]();
  }

  kill(machine, diskAfter = (disk) => disk.afterKill()) {
    machine.process.state = 'dead';
    this.network.reset(machine.name);
    Object.assign(machine, { node: undefined, disk: diskAfter(machine.disk) });
  }

  boot(machine) {
    const { clock, random } = this;
    const process = (machine.process = new Process(machine.name));
    machine.disk.pause = () => clock.sleep(random.between(0, 2));
    const options = {
      dataDir: '/data',
      fileSystem: machine.disk,
      objectStore: this.storage(),
      network: this.network.for(process),
      openKeeper: () => this.zooKeeper.open(process),
      newId: () => random.below(2 ** 32).toString(16) + random.below(2 ** 32).toString(16),
      logger: { info() {}, warn: ({ err }) => err && !(err instanceof SqlError) && this.faults.push(err.stack) },
      nodeId: machine.name,
      ...{ pool: inlinePool, builtIn: [], memory: MEMORY, keys: KEYS, roles: ROLES, replicas: 3, lease: this.lease },
    };
    const start = async () => {
      try {
        machine.node = await ClusterNode.start(options);
        this.drive(machine);
      } catch (error) {
        // Its supervisor starts it again.
        if (['57P03', '72000'].includes(error.code)) clock.after(200, start);
        else this.faults.push(error.stack);
      }
    };
    clock.after(random.below(50), start, process);
  }

  private drive(machine) {
    const { clock, random, history } = this;
    const { name, node } = machine;
    const waiting = (machine.waiting = new Set());
    const repeat = async (pause, work) => {
      for (;;) {
        await clock.sleep(random.below(pause));
        if (!this.busy) continue;
        waiting.add(work);
        await tolerating(node, work).catch((error) => this.faults.push(error.stack));
        waiting.delete(work);
      }
    };
    void repeat(500, () => write(node, history, random, clock));
    void repeat(500, () => write(node, history, random, clock));
    void repeat(1000, () => history.read(name, () => look(node)));
    void repeat(12_000, () => tidy(node, random));
  }

  private storage() {
    const { objects } = this;
    const slowly =
      (work) =>
      (...args) =>
        this.clock.sleep(this.random.between(0.5, 15)).then(() => work(...args));
    return {
      put: slowly((key, bytes) => {
        if (this.isStorageFull) throw new SqlError('53100', 'No space left on device');
        objects.set(key, Buffer.from(bytes));
      }),
      get: slowly((key, { offset = 0, length = Infinity } = {}) =>
        objects.has(key) ? new Uint8Array(objects.get(key).subarray(offset, offset + length)) : undefined,
      ),
      delete: slowly((key) => void objects.delete(key)),
      list: slowly((prefix) => [...objects.keys()].filter((key) => key.startsWith(prefix)).sort()),
      address: (key) => `/storage/${key}`,
    };
  }
}

/** The same seed gives the same history. `only` names the kinds of fault to choose from. */
export async function simulate(seed, only = undefined) {
  const world = new World(seed, SHORT_LEASE);
  await world.clock.run(() => world.live(only)).catch((error) => world.faults.push(error.stack));
  return { history: world.history, faults: [...world.faults, ...world.history.faults()], endedAt: world.clock.now };
}

/** Runs `script` on a cluster that has the default lease and no clients of its own. */
export async function play(seed, script) {
  const world = new World(seed, DEFAULT_LEASE);
  await world.clock.run(() => world.start().then(() => script(world)));
  if (world.faults.length > 0) throw new Error(world.faults.join('\n'));
}
