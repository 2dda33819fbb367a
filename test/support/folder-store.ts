import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';
import { nodeFileSystem } from '../../src/storage/file-system.ts';
import { FolderStore } from '../../src/storage/object-store.ts';

/** An object store in a folder that goes when the test ends. */
export function temporaryStore() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'varve-objects-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return new FolderStore(nodeFileSystem, folder);
}

export function flipBit(file, bit) {
  const bytes = fs.readFileSync(file);
  bytes[bit >> 3] ^= 1 << (bit & 7);
  fs.writeFileSync(file, bytes);
}
