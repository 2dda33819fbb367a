import { copyBytes } from '../types/byte-ranges.ts';
import { sharedArray } from '../types/shared.ts';
import { asBuffer } from '../types/vector.ts';

/** Chunks differ a little in size. */
const HEADROOM = 9 / 8;

/**
 * The shared memory in which chunks of COPY data go to the workers, used again and again. Transferring a buffer would
 * detach it, which slows the main thread for good (see `Workers` in pool.ts).
 */
export class CopyBuffers {
  private readonly spare: ArrayBufferLike[] = [];

  lend(bytes: Uint8Array): Uint8Array {
    let buffer = this.spare.pop();
    if (!buffer || buffer.byteLength < bytes.length)
      buffer = sharedArray(Uint8Array, Math.ceil(HEADROOM * bytes.length)).buffer;
    const copy = new Uint8Array(buffer, 0, bytes.length);
    copyBytes(bytes, asBuffer(copy), 0);
    return copy;
  }

  takeBack({ buffer }: Uint8Array): void {
    this.spare.push(buffer);
  }
}
