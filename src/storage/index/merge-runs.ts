/** Merges runs of any size in steps of a bounded one. Each step takes the pages whose keys may be the least. */
import type { Pool } from '../../runtime/pool.ts';
import { allEnded } from '../../runtime/promises.ts';
import type { Pace } from '../zones/merge/pace.ts';
import { mergeStep, type MergeInput, type StepResult } from './merge-step.ts';
import { extentOf, type Directory, type RunFile } from './run-file.ts';
import type { BuiltRun } from './run-format.ts';
import { PAGE_ENTRIES } from './run-page.ts';

/** What a step holds for each entry, beside its key. */
const ENTRY_BYTES = 40;

interface MergeSource extends Pick<MergeInput, 'renumbering'> {
  readonly files: readonly RunFile[];
}

class Cursor {
  /** No key of the pages to come is below it. It is undefined when there are none. */
  floor: Uint8Array | undefined;
  private file = 0;
  private page = 0;
  private directory: Directory | undefined;
  private taken: { readonly file: RunFile; readonly directory: Directory; readonly pages: number[] }[] = [];

  constructor(private readonly source: MergeSource) {
    this.floor = Buffer.from(source.files[0].meta.first, 'base64');
  }

  /** Adds the next page to those that `read` gives, and returns about how much memory its entries will take. */
  async take(): Promise<number> {
    const file = this.source.files[this.file];
    const directory = (this.directory ??= await file.readDirectory());
    const { offsets, data, length } = directory.lastKeys;
    const page = this.page++;
    if (this.taken.at(-1)?.file !== file) this.taken.push({ file, directory, pages: [] });
    this.taken.at(-1)!.pages.push(page);
    const lastKey = data.subarray(offsets[page], offsets[page + 1]);
    if (this.page === length) [this.file, this.page, this.directory] = [this.file + 1, 0, undefined];
    this.floor = this.file < this.source.files.length ? lastKey : undefined;
    return extentOf(directory, page).length + PAGE_ENTRIES * (ENTRY_BYTES + lastKey.length);
  }

  async read(): Promise<MergeInput> {
    const reads = this.taken.splice(0).map(({ file, directory, pages }) => file.readPages(directory, pages));
    return { pages: (await allEnded(reads)).flat(), renumbering: this.source.renumbering };
  }
}

function lowest(cursors: readonly Cursor[]): Cursor | undefined {
  let least: Cursor | undefined;
  for (const cursor of cursors)
    if (cursor.floor && (!least || Buffer.compare(cursor.floor, least.floor!) < 0)) least = cursor;
  return least;
}

/** Yields each step's file, if it has one. The files are in key order. */
export async function* mergeRuns(
  sources: readonly MergeSource[],
  pool: Pool,
  pace: Pace,
  stepBytes: number,
): AsyncGenerator<BuiltRun | undefined> {
  const cursors = sources.map((source) => new Cursor(source));
  let last: StepResult | undefined;
  for (let next = lowest(cursors); next;) {
    for (let bytes = 0; next && bytes < stepBytes; next = lowest(cursors)) bytes += await next.take();
    const inputs = await allEnded(cursors.map((cursor) => cursor.read()));
    const step = { inputs, carried: last?.carried, limit: next && new Uint8Array(next.floor!) };
    await pace.step(async () => (last = await pool.run(mergeStep, step)));
    yield last!.file;
  }
}
