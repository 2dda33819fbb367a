// What Linux reports of a server's processes.
import fs from 'node:fs';

/** A thread may end while it is being read. */
const read = (file) => (fs.existsSync(file) ? fs.readFileSync(file, 'utf8') : '');

/** The processor time of a process's present threads, and of its children's. */
export function cpuSeconds(pid) {
  let seconds = 0;
  for (const thread of fs.existsSync(`/proc/${pid}`) ? fs.readdirSync(`/proc/${pid}/task`) : []) {
    const folder = `/proc/${pid}/task/${thread}`;
    seconds += Number(read(`${folder}/schedstat`).split(' ')[0]) / 1e9;
    for (const child of read(`${folder}/children`).match(/\d+/g) ?? []) seconds += cpuSeconds(child);
  }
  return seconds;
}

export function peakResidentBytes(pid) {
  return 1024 * Number(/^VmHWM:\s+(\d+)/m.exec(read(`/proc/${pid}/status`))[1]);
}
