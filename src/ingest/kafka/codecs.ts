/** The compressions that kafkajs lacks. */
import { decompress as unzstd } from 'fzstd';
import kafkajs from 'kafkajs';
import lz4 from 'lz4js';
import snappy from 'snappyjs';
import { asBuffer } from '../../types/vector.ts';

/** Java's clients cut Snappy data into blocks, each after its length, behind a header of their own. */
const FRAMED_SNAPPY = Buffer.from('\x82SNAPPY\0', 'latin1');
const FRAMED_HEADER_BYTES = 16;

export function unsnappy(data: Buffer): Buffer {
  if (!data.subarray(0, FRAMED_SNAPPY.length).equals(FRAMED_SNAPPY)) return snappy.uncompress(data);
  const blocks: Buffer[] = [];
  for (let at = FRAMED_HEADER_BYTES; at < data.length; at += 4 + data.readUInt32BE(at))
    blocks.push(snappy.uncompress(data.subarray(at + 4, at + 4 + data.readUInt32BE(at))));
  return Buffer.concat(blocks);
}

export function registerCodecs(): void {
  const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;
  const reading = (unpack: (data: Buffer) => Uint8Array) => () => ({
    decompress: async (data: Buffer) => asBuffer(unpack(data)),
  });
  codecs[types.Snappy] = reading(unsnappy);
  codecs[types.LZ4] = reading((data) => lz4.decompress(data));
  codecs[types.ZSTD] = reading((data) => unzstd(data));
}
