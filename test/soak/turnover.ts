// Counts the files that a server makes and removes. Level figures prove nothing about work that never happened.
import fs from 'node:fs';
import path from 'node:path';

export class Turnover {
  seen = { log: new Set(), 'pre-shared': new Set(), shared: new Set() };

  constructor(dataDir, client) {
    this.logFolder = path.join(dataDir, 'log');
    this.client = client;
  }

  /** A file that comes and goes between two looks is missed, so the counts are lower bounds. */
  async look() {
    for (const name of fs.readdirSync(this.logFolder)) this.seen.log.add(path.join(this.logFolder, name));
    for (const [zone, file] of await this.client.rows(`SELECT zone, path FROM varve.segments WHERE zone <> 'log'`))
      this.seen[zone].add(file);
  }

  counts() {
    const { log, 'pre-shared': flushed, shared: compacted } = this.seen;
    const removed = (files) => [...files].filter((file) => !fs.existsSync(file)).length;
    return {
      'log files removed': removed(log),
      'segments flushed': flushed.size,
      'segments compacted': compacted.size,
      'segments removed': removed(flushed) + removed(compacted),
    };
  }
}
