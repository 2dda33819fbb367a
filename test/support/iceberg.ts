// Reads a published table with icebird, which knows only `fetch`, and so is given one that reads files.
import fs from 'node:fs';
import { icebergManifests, icebergRead } from 'icebird';
import { vi } from 'vitest';

const readLocal = async (path) => fs.readFileSync(path);

/** Makes `fetch` answer `file://` URIs with what `read` gives for their paths. */
export function serveFileUris(read = readLocal) {
  const original = fetch;
  vi.stubGlobal('fetch', async (url, init) => {
    if (!String(url).startsWith('file://')) return original(url, init);
    const bytes = await read(String(url).slice('file://'.length));
    const [, start, end] = /bytes=(\d+)-(\d*)/.exec(new Headers(init?.headers).get('range') ?? '') ?? [];
    if (start === undefined) return new Response(bytes);
    return new Response(bytes.subarray(Number(start), end ? Number(end) + 1 : undefined), { status: 206 });
  });
}

/** The live entries of the current snapshot, each as its `data_file`. */
export async function filesOf(metadata) {
  const entries = (await icebergManifests(metadata)).flatMap((manifest) => manifest.entries);
  return entries.filter(({ status }) => status !== 2).map((entry) => entry.data_file);
}

/** The rows of the current snapshot as arrays, ordered by their first column. */
export async function icebergRows(metadata) {
  // icebird takes an empty table for an error.
  if ((await filesOf(metadata)).length === 0) return [];
  const rows = await icebergRead({ tableUrl: metadata.location, metadata });
  return rows.map((row) => Object.values(row).map((value) => value ?? null)).sort((a, b) => a[0] - b[0]);
}
