import { Progress } from '../progress.ts';

const UNITS = ['bytes', 'kB', 'MB', 'GB', 'TB'];
/** Where there is no terminal, as in a log, a line is written this often. */
const LINE_EVERY_MS = 5000;

export function sizeText(bytes: number): string {
  const unit = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), UNITS.length - 1);
  return `${(bytes / 1000 ** unit).toFixed(unit > 0 ? 1 : 0)} ${UNITS[unit]}`;
}

export function filesText(files: readonly { readonly bytes: number }[]): string {
  return `${files.length} ${files.length === 1 ? 'file' : 'files'} (${sizeText(totalBytes(files))})`;
}

export function totalBytes(files: readonly { readonly bytes: number }[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

export interface Meter {
  done: number;
  total: number;
}

/** Shows on stderr how many bytes `work` has done. */
export async function metered<Result>(verb: string, work: (meter: Meter) => Promise<Result>): Promise<Result> {
  const meter = { done: 0, total: 0 };
  const describe = (): string =>
    `${verb} ${sizeText(meter.done)} of ${sizeText(meter.total)} (${Math.floor((100 * meter.done) / (meter.total || 1))}%)`;
  const progress = new Progress();
  progress.follow(describe);
  const lines = setInterval(() => process.stderr.isTTY || process.stderr.write(`${describe()}\n`), LINE_EVERY_MS);
  try {
    return await work(meter);
  } finally {
    clearInterval(lines);
    progress.stop();
  }
}
