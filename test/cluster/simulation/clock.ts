// Virtual time. While it runs it takes the place of the global timers, and each timer belongs to a process that can be
// frozen or killed. Promises settle between timers, so a seed fixes the order of everything.
import { setImmediate } from 'node:timers/promises';

export class Process {
  state: 'running' | 'frozen' | 'dead' = 'running';
  /** The timers that came due while it was frozen. */
  overdue = [];

  constructor(readonly name) {}
}

export class Clock {
  now = 0;
  readonly world = new Process('world');
  current = this.world;
  /** Latest first. */
  private timers = [];

  /** Runs `callback` in the process after so many milliseconds. */
  after(delay, callback, process = this.current) {
    const timer = { callback, process, cancelled: false, unref: () => timer };
    this.enqueue(timer, delay);
    return timer;
  }

  sleep(delay) {
    return new Promise((resolve) => this.after(delay, resolve));
  }

  thaw(process) {
    if (process.state !== 'frozen') return;
    process.state = 'running';
    for (const timer of process.overdue.splice(0)) this.enqueue(timer, 0);
  }

  async run(main) {
    const real = { setTimeout, setInterval, clearTimeout, clearInterval };
    const cancel = (timer) => timer && (timer.cancelled = true);
    Object.assign(globalThis, {
      setTimeout: (callback, delay) => this.after(delay, callback),
      setInterval: (callback, period) => Object.assign(this.after(period, callback), { period }),
      clearTimeout: cancel,
      clearInterval: cancel,
    });
    performance.now = () => this.now;
    try {
      let ended = false;
      const result = main();
      const end = () => (ended = true);
      result.then(end, end);
      for (await setImmediate(); !ended;) if (this.step()) await setImmediate();
      return await result;
    } finally {
      Object.assign(globalThis, real);
      delete performance.now;
    }
  }

  private enqueue(timer, delay) {
    timer.at = this.now + Math.max(delay, 0);
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
  }

  private step() {
    const timer = this.timers.pop();
    this.now = timer.at;
    if (timer.process.state === 'frozen') timer.process.overdue.push(timer);
    if (timer.cancelled || timer.process.state !== 'running') return false;
    if (timer.period) this.enqueue(timer, timer.period);
    this.current = timer.process;
    timer.callback();
    return true;
  }
}
