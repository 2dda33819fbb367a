// Runs the COPY decoders without a server.
import { countPlainLines } from '../../src/runtime/line-kernels.ts';
import { decodeCopy } from '../../src/formats/copy/decode.ts';
import { resolveCopyOptions } from '../../src/formats/copy/options.ts';
import { CopySplitter } from '../../src/formats/copy/splitter.ts';
import { DEFAULT_FORMAT } from '../../src/types/format-context.ts';
import { rowsOf } from '../../src/types/vector.ts';

/** A table `t` with columns c1, c2… */
export function copyTarget(types, given = {}, direction = 'from') {
  const columns = types.map((type, at) => ({ name: `c${at + 1}`, type }));
  const options = Object.entries(given).map(([name, value]) => ({ name, value }));
  const names = columns.map(({ name }) => name);
  return { table: 't', columns, options: resolveCopyOptions(options, direction, names) };
}

/** The chunks of `data`, which arrives `step` bytes at a time. */
export function splitAll(data, target, step = 65_536, countLines = countPlainLines) {
  const bytes = Buffer.from(data);
  const splitter = new CopySplitter(target, { countLines, keep: (chunk) => new Uint8Array(chunk) });
  const chunks = [];
  for (let at = 0; at < bytes.length; at += step) chunks.push(...splitter.push(bytes.subarray(at, at + step)));
  return [...chunks, ...splitter.finish()];
}

export function decodeAll(data, target, step = 65_536, format = DEFAULT_FORMAT) {
  const types = target.columns.map(({ type }) => type);
  return splitAll(data, target, step).flatMap((chunk) => rowsOf(decodeCopy(chunk, target, format), types));
}

/** The bodies of protocol messages that lie end to end. */
export function bodiesOf(messages) {
  const bodies = [];
  for (let at = 0; at < messages.length; at += 1 + messages.readInt32BE(at + 1)) {
    bodies.push(messages.subarray(at + 5, at + 1 + messages.readInt32BE(at + 1)));
  }
  return bodies;
}
