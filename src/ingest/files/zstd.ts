/** The decoder does not verify zstd's checksums, so frames are followed here, and fed to it a block at a time. */
import { Decompress } from 'fzstd';

const MAGIC = 0xfd2fb528;
/** With any value in its lowest four bits, this starts a frame that holds no data. */
const SKIPPABLE_MAGIC = 0x184d2a50;
const [SINGLE_SEGMENT, HAS_CHECKSUM] = [0x20, 0x04];
const REPEAT_BLOCK = 1;

export async function* unzstd(packed: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const hash = await (await import('hash-wasm')).createXXHash64();
  const chunks = packed[Symbol.asyncIterator]();
  let rest: Buffer = Buffer.alloc(0);
  const has = async (length: number): Promise<boolean> => {
    while (rest.length < length) {
      const { done, value } = await chunks.next();
      if (done) return false;
      rest = Buffer.concat([rest, value]);
    }
    return true;
  };
  const take = async (length: number): Promise<Buffer> => {
    if (!(await has(length))) throw new Error('unexpected end');
    const taken = rest.subarray(0, length);
    rest = rest.subarray(length);
    return taken;
  };

  async function* frame(magic: Buffer): AsyncIterable<Buffer> {
    const ready: Buffer[] = [];
    const decoder = new Decompress((bytes) => {
      hash.update(bytes);
      ready.push(Buffer.from(bytes));
    });
    hash.init();
    const [flags] = await take(1);
    const single = flags & SINGLE_SEGMENT ? 1 : 0;
    // The window, the dictionary's id and the size of the content follow.
    const fields = await take(1 - single + [0, 1, 2, 4][flags & 3] + [single, 2, 4, 8][flags >> 6]);
    let start = [magic, Buffer.of(flags), fields];
    for (let isLast = false; !isLast; start = []) {
      const header = await take(3);
      const bits = header.readUIntLE(0, 3);
      const block = await take(((bits >> 1) & 3) === REPEAT_BLOCK ? 1 : bits >> 3);
      isLast = (bits & 1) === 1;
      const checksum = await take(isLast && flags & HAS_CHECKSUM ? 4 : 0);
      decoder.push(Buffer.concat([...start, header, block, checksum]), isLast);
      if (checksum.length > 0 && parseInt(hash.digest().slice(-8), 16) !== checksum.readUInt32LE())
        throw new Error('its checksum is wrong');
      yield* ready.splice(0).filter((bytes) => bytes.length > 0);
    }
  }

  try {
    while (await has(1)) {
      const magic = await take(4);
      if (magic.readUInt32LE() === MAGIC) yield* frame(magic);
      else if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC >>> 4) await take((await take(4)).readUInt32LE());
      else throw new Error('something else follows its last frame');
    }
  } finally {
    await chunks.return?.();
  }
}
